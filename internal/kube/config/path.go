package config

import (
	"net/http"
	"net/url"

	"k8s.io/client-go/rest"
)

// Path is all that decides how a connection to a server is opened, as plain data for another process. It holds secrets.
type Path struct {
	ServerName           string
	Insecure             bool
	Authority, Cert, Key []byte
	DisableCompression   bool
	// Proxy is empty for a direct connection.
	Proxy        string
	TunnelHeader http.Header
}

// PathOf returns the path that a request takes now. A plugin may have renewed the certificate since the last one.
func (c *Connection) PathOf(request *http.Request) (Path, error) {
	config := c.Config
	path := Path{
		ServerName: config.ServerName, Insecure: config.Insecure, Authority: config.CAData, Cert: config.CertData, Key: config.KeyData,
		DisableCompression: config.DisableCompression, TunnelHeader: c.tunnelHeader,
	}
	if renewed, _ := request.Context().Value(credentialKey{}).(*credential); renewed != nil && renewed.certificate != nil {
		path.Cert, path.Key = []byte(renewed.status.ClientCertificateData), []byte(renewed.status.ClientKeyData)
	}
	proxy, err := config.Proxy(request)
	if proxy != nil {
		path.Proxy = proxy.String()
	}
	return path, err
}

// Transport opens connections along the path. It adds no header to a request.
func (p Path) Transport(tuning *http.HTTP2Config) (http.RoundTripper, error) {
	var proxy *url.URL
	if p.Proxy != "" {
		var err error
		if proxy, err = url.Parse(p.Proxy); err != nil {
			return nil, err
		}
	}
	config := &rest.Config{
		TLSClientConfig:    rest.TLSClientConfig{ServerName: p.ServerName, Insecure: p.Insecure, CAData: p.Authority, CertData: p.Cert, KeyData: p.Key},
		DisableCompression: p.DisableCompression,
		Proxy:              http.ProxyURL(proxy),
	}
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		if transport := baseTransport(next); transport != nil {
			transport.ProxyConnectHeader, transport.HTTP2 = p.TunnelHeader, tuning
		}
		return next
	})
	return rest.TransportFor(config)
}
