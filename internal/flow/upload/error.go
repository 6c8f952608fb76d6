package upload

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"html"
	"net"
	"net/http"
	"net/url"
	"strings"

	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/virt"
)

// Error is an attempt that the upload proxy did not accept.
type Error struct {
	address    string
	sent, size int64
	// Either the proxy answered, with code and answer, or cause says why not.
	code   int
	answer string
	cause  error
}

// remedy is what to do after a failed attempt.
type remedy int

const (
	giveUp remedy = iota
	// retryOnce is for a stream error, which is as likely the image's fault as the network's.
	retryOnce
	// retryFew is for what is sent in vain each time.
	retryFew
	// retryWhileStarting is for an upload server that is not there yet.
	retryWhileStarting
	// retryWhileBusy is for a server that is taken up with another upload, which may be long.
	retryWhileBusy
	// readPhase is for a server that has had its image, perhaps from an earlier attempt.
	readPhase
)

func (e *Error) remedy() remedy {
	switch e.code {
	case 0:
		if e.lasting() {
			return giveUp
		}
		return retryFew
	case http.StatusUnauthorized, http.StatusRequestTimeout, http.StatusTooManyRequests, http.StatusGatewayTimeout:
		return retryFew
	case http.StatusConflict:
		return readPhase
	case http.StatusInternalServerError:
		return retryOnce
	case http.StatusBadGateway:
		return retryWhileStarting
	case http.StatusServiceUnavailable:
		switch {
		case e.answer == "":
			return retryWhileBusy
		case virt.UploadFinished.In(e.answer):
			return readPhase
		case virt.NoUploadTarget.In(e.answer):
			return giveUp
		}
		return retryWhileStarting
	}
	return giveUp
}

func (e *Error) lasting() bool {
	if refusal, refused := errors.AsType[*config.ProxyError](e.cause); refused {
		return refusal.StatusCode < http.StatusInternalServerError
	}
	_, unreadable := errors.AsType[readError](e.cause)
	_, stalled := errors.AsType[stallError](e.cause)
	lookup, unresolved := errors.AsType[*net.DNSError](e.cause)
	return unreadable || stalled && !e.unanswered() || e.untrusted() || unresolved && lookup.IsNotFound || errors.Is(e.cause, http.ErrSchemeMismatch)
}

func (e *Error) untrusted() bool {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](e.cause)
	return untrusted
}

// unanswered reports whether the whole image went out and the upload server's verdict on it was lost.
func (e *Error) unanswered() bool {
	return e.sent == e.size && (e.code == 0 || e.code == http.StatusBadGateway || e.code == http.StatusGatewayTimeout)
}

func (e *Error) isPage() bool { return strings.HasPrefix(e.answer, "<") }

func (e *Error) Error() string {
	proxy := "the upload proxy " + e.address
	cause := e.cause
	if wrapper, ok := errors.AsType[*url.Error](cause); ok {
		cause = wrapper.Err // the wrapper only repeats the URL
	}
	if unreadable, ok := errors.AsType[readError](cause); ok {
		return unreadable.Error()
	}
	_, refused := errors.AsType[*config.ProxyError](cause)
	switch {
	case refused:
		return fmt.Sprintf("%s cannot be reached: %v; list its host in no_proxy to reach it directly", proxy, cause)
	case e.untrusted():
		return fmt.Sprintf("the certificate of %s is not trusted: %v; give its authority in upload_host_ca_cert "+
			"(CDI's own is in the ConfigMap cdi-uploadproxy-signer-bundle of CDI's namespace)", proxy, cause)
	case e.code == 0 && e.sent == 0:
		return fmt.Sprintf("%s cannot be reached: %v; check upload_host", proxy, cause)
	case e.code == 0:
		return fmt.Sprintf("the transfer to %s broke off after %d of %d bytes: %v; running the task again starts it afresh", proxy, e.sent, e.size, cause)
	}
	text := fmt.Sprintf("%s answered %d %s", proxy, e.code, http.StatusText(e.code))
	if e.isPage() {
		text += " with an HTML page"
	} else if e.answer != "" {
		text += ": " + html.UnescapeString(e.answer)
	}
	return text + e.advice()
}

func (e *Error) advice() string {
	switch {
	case e.remedy() == retryWhileBusy:
		return "; another upload into this volume is running"
	case virt.UploadTooLarge.In(e.answer):
		return "; remove the volume with kubevirt_pvc and state: absent, and upload with a larger size"
	case e.code == http.StatusUnauthorized:
		return "; it refuses fresh tokens, so check that it belongs to this cluster and that the clocks are right"
	case e.code == http.StatusRequestEntityTooLarge:
		return "; an Ingress in front of it limits the size of requests"
	case e.code < http.StatusBadRequest, e.code == http.StatusNotFound, e.code == http.StatusMethodNotAllowed:
		return "; check that upload_host is the address of CDI's upload proxy"
	}
	return ""
}

// ResultKeys describes the request under community.kubevirt's names.
func (e *Error) ResultKeys() map[string]any {
	keys := map[string]any{
		"req_method": http.MethodPost, "req_url": e.address + uploadPath,
		"req_reason": cmp.Or(http.StatusText(e.code), "no answer"),
	}
	if e.code != 0 {
		keys["req_status_code"] = e.code
	}
	return keys
}
