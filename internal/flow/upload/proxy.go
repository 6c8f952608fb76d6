package upload

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/textfile"
	"virtgo.kubevirt/internal/virt"
)

// uploadPath answers once the image has arrived. Its sibling keeps the connection
// silent during the conversion too, which is longer than most ingresses bear.
const uploadPath = "/v1beta1/upload-async"

// ProxyOptions say where CDI's upload proxy is, and how to trust it.
type ProxyOptions struct {
	// URL or host name of CDI's upload proxy. The default is the one that CDI publishes in the CDIConfig `config`.
	Host string `option:"upload_host"`
	// The authorities that the upload proxy's certificate is checked against: the path of a PEM file, or PEM text.
	// The default is the system's, and the one that CDI publishes. The API server's `ca_cert` has no bearing on it.
	CACert string `option:"upload_host_ca_cert" only:"upload_host_validate_certs=true"`
	// Whether to verify the upload proxy's certificate.
	ValidateCerts bool `option:"upload_host_validate_certs" aliases:"upload_host_verify_ssl" default:"true"`
}

// Proxy is CDI's upload proxy.
type Proxy struct {
	// address is its URL, without the path of an upload.
	address  string
	trust    *tls.Config
	settings *config.Connection
}

// FindProxy works out the proxy's address and authorities. It does not contact it.
func FindProxy(ctx context.Context, client *client.Client, opts ProxyOptions) (*Proxy, error) {
	host, origin := strings.TrimSpace(opts.Host), "upload_host"
	var publishedCA string
	if host == "" || opts.ValidateCerts && opts.CACert == "" {
		config, err := client.Get(ctx, virt.CDIConfigs.Named("", "config"))
		publishedCA = config.String("status", "uploadProxyCA")
		if host == "" {
			if err != nil {
				return nil, fmt.Errorf("upload_host is not given, and the upload proxy cannot be looked up: %w", err)
			}
			host, origin = config.String("status", "uploadProxyURL"), "status.uploadProxyURL of the CDIConfig"
		}
	}
	if host == "" {
		return nil, errors.New("CDI publishes no address for its upload proxy: give upload_host, " +
			"or expose the Service cdi-uploadproxy through an Ingress or a Route")
	}
	address, err := parseAddress(host)
	if err != nil {
		return nil, fmt.Errorf("%s %w", origin, err)
	}
	trust := &tls.Config{InsecureSkipVerify: !opts.ValidateCerts}
	if opts.ValidateCerts {
		if trust.RootCAs, err = authorities(opts.CACert, publishedCA); err != nil {
			return nil, err
		}
	}
	return &Proxy{address: address, trust: trust, settings: client.Connection()}, nil
}

// client makes the client for one attempt. more tells its connection when it may hold data back.
func (p *Proxy) client(more *atomic.Bool) *http.Client {
	dialer := &net.Dialer{Timeout: p.settings.RequestTimeout}
	// With its own TLS settings a transport speaks HTTP/1.1, whose speed no flow-control window limits.
	transport := &http.Transport{
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &batchingConn{Conn: conn, buffer: bufio.NewWriterSize(conn, batchSize), more: more}, nil
		},
		TLSClientConfig:       p.trust,
		TLSHandshakeTimeout:   p.settings.RequestTimeout,
		ExpectContinueTimeout: time.Second,
		DisableKeepAlives:     true,
	}
	p.settings.Route(transport)
	return &http.Client{
		Transport: transport,
		// The token and the image are for this address alone.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// parseAddress takes a bare host, as CDI publishes for an Ingress or a Route, and a URL with or without an upload's path.
func parseAddress(host string) (string, error) {
	if !strings.Contains(host, "://") {
		host = "https://" + host
	}
	parsed, err := url.Parse(host)
	switch {
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "https" && parsed.Scheme != "http" || parsed.RawQuery != "":
		return "", errors.New("must be a host name or a URL such as https://cdi-uploadproxy.example.com")
	case parsed.User != nil:
		return "", errors.New("must not hold a user or a password: the upload proxy takes only CDI's own tokens")
	}
	prefix := strings.TrimRight(parsed.EscapedPath(), "/")
	for _, version := range []string{"/v1beta1/upload", "/v1alpha1/upload"} {
		prefix, _, _ = strings.Cut(prefix, version)
	}
	return parsed.Scheme + "://" + parsed.Host + prefix, nil
}

// authorities returns nil for the system's alone.
func authorities(given, published string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if given == "" {
		if published == "" {
			return nil, nil
		}
		if system, err := x509.SystemCertPool(); err == nil {
			pool = system
		}
		pool.AppendCertsFromPEM([]byte(published))
		return pool, nil
	}
	bundle, err := []byte(given), error(nil)
	if !strings.Contains(given, "-----BEGIN") {
		bundle, err = textfile.Read(textfile.ExpandPath(given))
	}
	if err == nil {
		bundle, err = textfile.Decode(bundle)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read upload_host_ca_cert: %w", err)
	}
	if !pool.AppendCertsFromPEM(bundle) {
		return nil, errors.New("upload_host_ca_cert holds no PEM certificate")
	}
	return pool, nil
}
