package client

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wording"
)

// errNotKubernetes marks a successful answer that is no Kubernetes object.
var errNotKubernetes = errors.New("the answer is not Kubernetes JSON")

// explain words a failed attempt. ctx is the caller's, without the request timeout.
func (c *Client) explain(ctx context.Context, call Call, seen *exchange, err error) *Error {
	failure := &Error{Step: call.Step, RetryAfter: seen.retryAfter}
	refusal, refused := errors.AsType[*apierrors.StatusError](err)
	switch {
	case ctx.Err() != nil:
		failure.Cause, failure.lasting = "the task was interrupted", true
	case refused:
		c.explainRefusal(failure, call, refusal)
	default:
		failure.Cause, failure.lasting = c.explainSilence(seen, err)
	}
	failure.Cause = seen.scrub(failure.Cause)
	return failure
}

func (c *Client) explainRefusal(failure *Error, call Call, refusal *apierrors.StatusError) {
	status := refusal.Status()
	failure.Code = int(status.Code)
	message := elideQuotedObjects(status.Message)
	answer, foreign := apierrors.StatusCause(refusal, metav1.CauseTypeUnexpectedServerResponse)
	if foreign {
		message = fmt.Sprintf("%s answered %d %s%s", c.server(), failure.Code, http.StatusText(failure.Code), describeBody(answer.Message))
	} else {
		failure.Status = status
	}

	failure.Cause = message
	switch {
	case failure.Code == http.StatusUnauthorized:
		failure.Cause = fmt.Sprintf("%s rejected the credentials (401 Unauthorized): they are missing, wrong or expired (%s)", c.server(), c.credentials())
	case failure.Code == http.StatusForbidden && (foreign || wording.NotAllowed.In(message)):
		failure.Cause = fmt.Sprintf("%s (403 Forbidden; %s)", message, c.credentials())
	case failure.Code == http.StatusNotFound && isUnknownPath(status, foreign, answer.Message):
		failure.apiMissing = true
		failure.Cause = fmt.Sprintf("%s does not serve that kind in %s%s", c.server(), call.APIVersion, c.installationHint(call.APIVersion))
	case failure.Code == http.StatusNotFound && status.Details != nil && status.Details.Kind == object.Namespaces.Plural && call.creates:
		failure.Cause += "; check the namespace's name, or create it first"
	case foreign && failure.Code < http.StatusInternalServerError:
		failure.Cause += c.addressHint()
	}
}

// isUnknownPath tells the API server's two answers for a path that it does not
// route from a missing object, which it names, and from another server's 404 page.
func isUnknownPath(status metav1.Status, foreign bool, body string) bool {
	if foreign {
		return strings.TrimSpace(body) == string(wording.UnroutedPath)
	}
	return (status.Details == nil || status.Details.Name == "") && wording.UnservedKind.In(status.Message)
}

func (c *Client) explainSilence(seen *exchange, err error) (cause string, lasting bool) {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the wrapper only repeats the URL
	}
	settings := " (settings from " + c.connection.Source + ")"
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	lookup, unresolved := errors.AsType[*net.DNSError](err)
	credentials, noCredentials := errors.AsType[*config.CredentialError](err)
	proxy, proxyRefused := errors.AsType[*config.ProxyError](err)
	if c.connection.Proxy != "" {
		settings = " (through the proxy " + c.connection.Proxy + "; settings from " + c.connection.Source + ")"
	}
	switch {
	case noCredentials:
		return credentials.Error() + settings, true
	case proxyRefused:
		return proxy.Error() + settings, proxy.StatusCode < http.StatusInternalServerError
	case errors.Is(err, errNotKubernetes):
		return fmt.Sprintf("%s answered, but %v%s", c.server(), err, c.addressHint()), true
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Sprintf("%s did not answer within %s (request_timeout)%s", c.server(), c.connection.RequestTimeout, settings), false
	case untrusted:
		return fmt.Sprintf("the certificate of %s is not trusted: %v; give the cluster's CA in ca_cert or the kubeconfig%s", c.server(), err, settings), true
	case seen.code != 0 || seen.sent.Load():
		return fmt.Sprintf("the connection to %s broke: %v%s", c.server(), err, settings), false
	default:
		lasting = unresolved && lookup.IsNotFound || errors.Is(err, http.ErrSchemeMismatch)
		return fmt.Sprintf("%s cannot be reached: %v%s", c.server(), err, settings), lasting
	}
}

// server is the API server's address without any user and password.
func (c *Client) server() string {
	address := c.rest.Get().URL()
	return address.Scheme + "://" + address.Host
}

func (c *Client) credentials() string {
	if c.connection.Identity == "" {
		return "credentials from " + c.connection.Source
	}
	return "credentials of " + c.connection.Identity + " from " + c.connection.Source
}

func (c *Client) addressHint() string {
	return "; check that this is the address of the API server, not of a console or proxy (settings from " + c.connection.Source + ")"
}

func (c *Client) installationHint(apiVersion string) (hint string) {
	group, matched := object.Resource{APIVersion: apiVersion}.Group(), ""
	for suffix, advice := range c.extensions.Advice {
		if (suffix == apiVersion || strings.HasSuffix(group, suffix)) && len(suffix) > len(matched) {
			matched, hint = suffix, "; "+advice
		}
	}
	return hint
}

// describeBody tells what a server said outside the Kubernetes format.
func describeBody(body string) string {
	body = strings.TrimSpace(body)
	switch {
	case body == "" || body == "unknown": // client-go's word for a body that is not text
		return ""
	case strings.HasPrefix(body, "<"):
		return " with an HTML page"
	default:
		return ": " + body
	}
}

// longestQuotedValue is the most that a message may quote before the value is taken for a whole object.
const longestQuotedValue = 256

// elideQuotedObjects cuts the objects that the server quotes whole in some
// refusals: they bury the reason and can hold secrets.
func elideQuotedObjects(message string) string {
	const marker = string(wording.InvalidValue)
	var kept strings.Builder
	for {
		before, after, found := strings.Cut(message, marker)
		kept.WriteString(before)
		if !found {
			return kept.String()
		}
		kept.WriteString(marker)
		message = after

		var value json.RawMessage
		if json.NewDecoder(strings.NewReader(after)).Decode(&value) == nil && len(value) > longestQuotedValue {
			kept.WriteString("(too long to show)")
			message = after[len(value):]
		}
	}
}
