package export

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/exports"
)

// Route is the way that a disk takes.
type Route string

// The routes.
const (
	External    Route = "external"
	PortForward Route = "port_forward"
)

const (
	// externalTries gives an Ingress the second or so that it needs to learn of a new server.
	externalTries = 5
	dialPatience  = 10 * time.Second
)

// passingError is a fault after which another attempt may succeed.
type passingError struct{ error }

func (e passingError) Unwrap() error { return e.error }

// connection sends requests for one disk to its server.
type connection struct {
	route     Route
	link      exports.Link
	token     string
	transport *http.Transport
}

// connect takes the external link while that works, since it spares the API server the load.
func (j *job) connect(served server) (*connection, error) {
	c := &connection{route: External, link: exports.LinkTo(j.export, "external", j.source.pvc), token: served.token}
	c.transport = &http.Transport{DisableCompression: true, DisableKeepAlives: true}
	authorities := x509.NewCertPool()
	if len(c.link.URLs) > 0 && j.externalFailures < externalTries {
		if system, err := x509.SystemCertPool(); err == nil {
			authorities = system
		}
		c.transport.Proxy, c.transport.DialContext, c.transport.TLSHandshakeTimeout = http.ProxyFromEnvironment, dialBuffered, dialPatience
	} else {
		c.route, c.link = PortForward, exports.InternalLink(j.export, served.pod, j.source.pvc)
		c.transport.DialContext = func(ctx context.Context, _, _ string) (net.Conn, error) {
			return j.Client.Forward(ctx, object.Pods.Named(j.ref.Namespace, served.pod.Name()), exports.Port)
		}
	}
	authorities.AppendCertsFromPEM([]byte(c.link.Authority))
	c.transport.TLSClientConfig = &tls.Config{RootCAs: authorities, MinVersion: tls.VersionTLS12}
	if !strings.HasPrefix(c.link.URLs[j.opts.Format], "https://") {
		return nil, noImage(j.source.pvc)
	}
	return c, nil
}

// noteFailure gives the external link up if it has never worked, and then lets the task go on.
func (j *job) noteFailure(c *connection, err error) error {
	if c.route != External || j.out.Route == External {
		return err
	}
	if refusal, answered := errors.AsType[refusalError](err); answered && refusal.code >= http.StatusInternalServerError {
		j.externalFailures++
	} else {
		j.externalFailures = externalTries
	}
	if j.externalFailures >= externalTries {
		j.Warnf("the export's external link does not work, so the disk goes through the API server: %v", err)
	}
	return passingError{err}
}

// refusalError is an answer without the disk.
type refusalError struct {
	code int
	said string
}

func (e refusalError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the export server answered %d %s: %s", e.code, http.StatusText(e.code), e.said), ": ")
}

// ask requests the disk from an offset on. It follows no redirect, which would hand the token to another host.
func (c *connection) ask(ctx context.Context, method string, format exports.Format, offset int64) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.link.URLs[format], nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(exports.TokenHeader, c.token)
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, classify(request.URL, err)
	}
	isPage := strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
	if code := response.StatusCode; code == http.StatusOK && !isPage || code == http.StatusPartialContent {
		return response, nil
	}
	defer response.Body.Close()
	refusal := refusalError{code: response.StatusCode, said: "an HTML page"}
	if !isPage {
		const longest = 300
		said, _ := io.ReadAll(io.LimitReader(response.Body, longest)) // The status is enough to go by.
		refusal.said = strings.TrimSpace(string(said))
	}
	if refusal.code >= http.StatusInternalServerError || refusal.code == http.StatusTooManyRequests {
		return nil, passingError{refusal}
	}
	return nil, refusal
}

func classify(address *url.URL, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch failure, forwarding := errors.AsType[*client.Error](err); {
	case forwarding && (failure.Passing() || client.IsNotFound(err)):
		return passingError{err}
	case forwarding:
		return err
	case untrusted:
		return fmt.Errorf("the certificate of %s is not trusted: %w", address.Host, err)
	default:
		return passingError{fmt.Errorf("%s cannot be reached: %w", address.Host, err)}
	}
}

// bufferedConn spares a system call for each TLS record.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(buffer []byte) (int, error) { return c.reader.Read(buffer) }

func dialBuffered(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialPatience}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bufferedConn{conn, bufio.NewReaderSize(conn, chunkSize)}, nil
}
