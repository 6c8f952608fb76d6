package config

import (
	"context"
	"crypto/tls"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	clientauth "k8s.io/client-go/pkg/apis/clientauthentication/v1"
	"k8s.io/client-go/util/connrotation"
)

// CredentialError is a failure to renew credentials in the middle of a task. The request was not carried out.
type CredentialError struct{ cause error }

func (e *CredentialError) Error() string { return e.cause.Error() }

func (e *CredentialError) Unwrap() error { return e.cause }

// credential is one answer of a plugin or an identity provider.
type credential struct {
	status      clientauth.ExecCredentialStatus
	certificate *tls.Certificate
}

func (c *credential) expired() bool {
	expiry := c.status.ExpirationTimestamp
	return !expiry.IsZero() && !time.Now().Before(expiry.Time)
}

func (c *credential) equals(other *credential) bool {
	return other != nil && c.status.Token == other.status.Token && c.status.ClientCertificateData == other.status.ClientCertificateData
}

// credentialKey finds, in a request's context, the credential that it is sent with.
type credentialKey struct{}

type credentialSource func(context.Context) (*credential, error)

// useRenewable asks for the first credential at once, so that a failure is not mistaken for the server's.
func (c *Connection) useRenewable(source credentialSource) error {
	first, err := source(context.Background())
	if err != nil {
		return err
	}
	if first.certificate != nil {
		c.Config.CertData, c.Config.KeyData = []byte(first.status.ClientCertificateData), []byte(first.status.ClientKeyData)
		c.Identity = first.certificate.Leaf.Subject.CommonName
		c.addSecrets(first.status.ClientKeyData)
	}
	c.noteToken(first.status.Token)
	c.Config.Wrap((&credentialCache{source: source, current: first}).wrap)
	return nil
}

// credentialCache holds a credential, and renews it when it expires or the server refuses it.
type credentialCache struct {
	source credentialSource

	mutex   sync.Mutex
	current *credential
}

// get returns a credential that has not expired and is not the refused one.
func (c *credentialCache) get(ctx context.Context, refused *credential) (*credential, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.current != refused && !c.current.expired() {
		return c.current, nil
	}
	renewed, err := c.source(ctx)
	if err != nil {
		return nil, &CredentialError{err}
	}
	c.current = renewed
	return renewed, nil
}

func (c *credentialCache) wrap(next http.RoundTripper) http.RoundTripper {
	t := &renewingTransport{cache: c, next: next, disconnect: func() {}}
	c.mutex.Lock()
	first := c.current.certificate
	c.mutex.Unlock()
	t.certificate.Store(first)

	if base := baseTransport(next); first != nil && base != nil && base.TLSClientConfig != nil {
		base.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return t.certificate.Load(), nil
		}
		dialer := connrotation.NewDialer(base.DialContext)
		base.DialContext = dialer.DialContext
		t.disconnect = func() {
			base.CloseIdleConnections()
			dialer.CloseAll()
		}
	}
	return t
}

// renewingTransport authenticates each request with the cache's credential.
type renewingTransport struct {
	cache       *credentialCache
	next        http.RoundTripper
	certificate atomic.Pointer[tls.Certificate]
	// disconnect closes every connection, since each keeps the certificate of its handshake.
	disconnect func()
}

func (t *renewingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }

// RoundTrip sends a request again after a 401, which is safe because the server did not act on it.
func (t *renewingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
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

func (t *renewingTransport) send(request *http.Request, with *credential) (*http.Response, error) {
	if with.status.Token != "" {
		request.Header.Set("Authorization", "Bearer "+with.status.Token)
	}
	if with.certificate != nil {
		if previous := t.certificate.Swap(with.certificate); previous != nil && !previous.Leaf.Equal(with.certificate.Leaf) {
			t.disconnect()
		}
	}
	return t.next.RoundTrip(request.WithContext(context.WithValue(request.Context(), credentialKey{}, with)))
}
