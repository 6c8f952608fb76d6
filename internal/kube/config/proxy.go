package config

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// ProxyError is a proxy's refusal to open a tunnel to the server.
type ProxyError struct {
	Proxy      string
	StatusCode int
}

func (e *ProxyError) Error() string {
	message := fmt.Sprintf("the proxy %s answered %d %s", e.Proxy, e.StatusCode, http.StatusText(e.StatusCode))
	if e.StatusCode == http.StatusProxyAuthRequired {
		message += ": check proxy_headers.proxy_basic_auth"
	}
	return message
}

// proxyFunc returns the proxy for a URL, or nil for a direct connection.
type proxyFunc func(*url.URL) (*url.URL, error)

// setProxy always sets Config.Proxy. That also stops client-go from sharing the transport, which we adjust.
func (c *Connection) setProxy(s *settings, p *profile) error {
	choose, err := c.chooseProxy(s, p)
	if err != nil {
		return err
	}
	headers := s.proxyHeaders
	for _, pair := range []string{headers.ProxyBasicAuth, headers.BasicAuth} {
		if pair != "" {
			_, password, _ := strings.Cut(pair, ":")
			c.addSecrets(pair, password, basicToken(pair))
		}
	}
	c.Config.Proxy = func(request *http.Request) (*url.URL, error) {
		proxy, err := choose(request.URL)
		if proxy == nil || headers.ProxyBasicAuth == "" {
			return proxy, err
		}
		// In the URL, these credentials also reach WebSocket dialers and SOCKS proxies.
		withUser := *proxy
		username, password, _ := strings.Cut(headers.ProxyBasicAuth, ":")
		withUser.User = url.UserPassword(username, password)
		return &withUser, nil
	}

	proxy, err := choose(p.server)
	if proxy == nil {
		return err
	}
	c.Proxy = proxy.Scheme + "://" + proxy.Host
	password, _ := proxy.User.Password()
	c.addSecrets(password)
	c.tunnelHeader = tunnelHeader(headers)
	c.Config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		if transport := baseTransport(next); transport != nil {
			transport.ProxyConnectHeader = c.tunnelHeader
			transport.OnProxyConnectResponse = checkTunnel
		}
		return next
	})
	return nil
}

func (c *Connection) chooseProxy(s *settings, p *profile) (proxyFunc, error) {
	named := s.proxy
	if !named.isSet() {
		named = setting{strings.TrimSpace(p.cluster.ProxyURL), "the cluster's proxy-url"}
	}
	if !named.isSet() {
		ambient := httpproxy.FromEnvironment()
		ambient.NoProxy += "," + s.noProxy.value
		return ambient.ProxyFunc(), nil
	}
	proxy, err := parseURL(named, "http", "https", "socks5", "socks5h")
	if err != nil {
		return nil, err
	}
	password, _ := proxy.User.Password()
	c.addSecrets(password)
	// httpproxy is asked only whether no_proxy matches.
	const anyProxy = "http://proxy"
	match := (&httpproxy.Config{HTTPProxy: anyProxy, HTTPSProxy: anyProxy, NoProxy: s.noProxy.value}).ProxyFunc()
	return func(target *url.URL) (*url.URL, error) {
		if isLoopback(target.Hostname()) {
			if listsLoopback(s.noProxy.value, target) {
				return nil, nil
			}
		} else if through, err := match(target); through == nil {
			return nil, err
		}
		return proxy, nil
	}, nil
}

// listsLoopback stands in for httpproxy, which never proxies loopback. A proxy that was named must be used there too:
// the server may be on the proxy's own loopback, as with `ssh -D`.
func listsLoopback(noProxy string, target *url.URL) bool {
	host := strings.ToLower(target.Hostname())
	address, _ := netip.ParseAddr(host)
	for _, entry := range nonBlank(strings.Split(strings.ToLower(noProxy), ",")) {
		if entry == "*" || strings.Trim(entry, "[]") == host || entry == net.JoinHostPort(host, target.Port()) {
			return true
		}
		if network, err := netip.ParsePrefix(entry); err == nil && network.Contains(address) {
			return true
		}
	}
	return false
}

func tunnelHeader(headers ProxyHeaders) http.Header {
	header := http.Header{}
	if headers.BasicAuth != "" {
		header.Set("Authorization", "Basic "+basicToken(headers.BasicAuth))
	}
	if headers.UserAgent != "" {
		header.Set("User-Agent", headers.UserAgent)
	}
	return header
}

// checkTunnel replaces net/http's error, which is a bare status text that names no proxy.
func checkTunnel(_ context.Context, proxy *url.URL, _ *http.Request, response *http.Response) error {
	if response.StatusCode == http.StatusOK {
		return nil
	}
	return &ProxyError{Proxy: proxy.Scheme + "://" + proxy.Host, StatusCode: response.StatusCode}
}

// baseTransport returns the transport under client-go's wrappers, or nil if there is none.
func baseTransport(roundTripper http.RoundTripper) *http.Transport {
	for {
		switch layer := roundTripper.(type) {
		case *http.Transport:
			return layer
		case utilnet.RoundTripperWrapper:
			roundTripper = layer.WrappedRoundTripper()
		default:
			return nil
		}
	}
}

// Route makes a transport to another server of the cluster choose its proxy as requests to the API server do.
func (c *Connection) Route(transport *http.Transport) {
	transport.Proxy, transport.OnProxyConnectResponse = c.Config.Proxy, checkTunnel
}
