package connection

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// credentialCache holds a plugin's credential, and renews it when it expires or the server refuses it.
type credentialCache struct {
	plugin *plugin

	mutex   sync.Mutex
	current *credential
}

// get returns a credential that has not expired and is not the refused one.
func (c *credentialCache) get(ctx context.Context, refused *credential) (*credential, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	expiry := c.current.status.ExpirationTimestamp
	if c.current != refused && (expiry.IsZero() || time.Now().Before(expiry.Time)) {
		return c.current, nil
	}
	renewed, err := c.plugin.run(ctx)
	if err != nil {
		return nil, &CredentialError{err}
	}
	c.current = renewed
	return renewed, nil
}

func (c *credentialCache) wrap(next http.RoundTripper) http.RoundTripper {
	t := &pluginTransport{cache: c, next: next, base: baseTransport(next)}
	c.mutex.Lock()
	first := c.current.certificate
	c.mutex.Unlock()
	if first != nil && t.base != nil && t.base.TLSClientConfig != nil {
		t.certificate.Store(first)
		t.base.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return t.certificate.Load(), nil
		}
	}
	return t
}

// pluginTransport authenticates each request with the cache's credential.
type pluginTransport struct {
	cache       *credentialCache
	next        http.RoundTripper
	base        *http.Transport
	certificate atomic.Pointer[tls.Certificate]
}

func (t *pluginTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// RoundTrip sends a request again after a 401, which is safe because the server did not act on it.
func (t *pluginTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	used, err := t.cache.get(request.Context(), nil)
	if err != nil {
		return nil, err
	}
	response, err := t.send(request.Clone(request.Context()), used)
	hasBody := request.Body != nil && request.Body != http.NoBody
	if err != nil || response.StatusCode != http.StatusUnauthorized || hasBody && request.GetBody == nil {
		return response, err
	}
	_ = response.Body.Close()

	renewed, err := t.cache.get(request.Context(), used)
	if err != nil {
		return nil, err
	}
	again := request.Clone(request.Context())
	if hasBody {
		if again.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	return t.send(again, renewed)
}

func (t *pluginTransport) send(request *http.Request, with *credential) (*http.Response, error) {
	if with.status.Token != "" {
		request.Header.Set("Authorization", "Bearer "+with.status.Token)
	}
	if with.certificate != nil && t.certificate.Swap(with.certificate) != with.certificate && t.base != nil {
		// A connection keeps the certificate of its handshake.
		t.base.CloseIdleConnections()
	}
	return t.next.RoundTrip(request)
}
