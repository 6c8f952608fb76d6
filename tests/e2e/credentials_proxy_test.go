package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/harness"
)

// connectProxy is an HTTP proxy whose tunnels all lead to the sandbox, whatever host they ask for.
type connectProxy struct {
	url, sandbox string
	// login is the user:password that it asks for, if any.
	login string

	mutex   sync.Mutex
	headers []http.Header
	tunnels []net.Conn
}

func startConnectProxy(t *testing.T, h *harness.Harness, login string) *connectProxy {
	p := &connectProxy{sandbox: strings.TrimPrefix(h.Config.Host, "https://"), login: login}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	return p
}

func connectProxyLogin(login string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(login))
}

func (p *connectProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if p.login != "" && r.Header.Get("Proxy-Authorization") != connectProxyLogin(p.login) {
		w.WriteHeader(http.StatusProxyAuthRequired)
		return
	}
	server, err := (&net.Dialer{}).DialContext(context.WithoutCancel(r.Context()), "tcp", p.sandbox)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	p.mutex.Lock()
	p.headers, p.tunnels = append(p.headers, r.Header), append(p.tunnels, client)
	p.mutex.Unlock()

	_, _ = fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	_, _ = io.Copy(server, client)
}

// opened returns the headers of each tunnel so far.
func (p *connectProxy) opened() []http.Header {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.headers)
}

func (p *connectProxy) cutTunnels() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, tunnel := range p.tunnels {
		_ = tunnel.Close()
	}
}

func TestCredentialsThroughAProxy(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	proxy, decoy := startConnectProxy(t, r.Harness, ""), startConnectProxy(t, r.Harness, "")
	kubeconfig := func(server, proxyURL string) string {
		config := r.KubeconfigFor(&clientcmdapi.AuthInfo{Token: r.reader.Token})
		cluster := config.Clusters["test"]
		cluster.Server, cluster.ProxyURL, cluster.TLSServerName = server, proxyURL, "localhost"
		return r.WriteKubeconfig(config)
	}
	type args = harness.Args
	type env = credentialsEnv
	direct, proxied, decoyed := r.reader.Kubeconfig, kubeconfig(r.Config.Host, proxy.url), kubeconfig(r.Config.Host, decoy.url)

	for name, test := range map[string]struct {
		args args
		env  env
		used bool
	}{
		"proxy":             {args{"kubeconfig": decoyed, "proxy": proxy.url}, env{"K8S_AUTH_PROXY": decoy.url}, true},
		"K8S_AUTH_PROXY":    {args{"kubeconfig": decoyed}, env{"K8S_AUTH_PROXY": proxy.url}, true},
		"proxy-url":         {args{"kubeconfig": proxied}, env{"HTTPS_PROXY": decoy.url}, true},
		"HTTPS_PROXY":       {args{"kubeconfig": kubeconfig("https://sandbox.invalid", "")}, env{"HTTPS_PROXY": proxy.url}, true},
		"no_proxy":          {args{"kubeconfig": direct, "proxy": proxy.url, "no_proxy": "a.invalid,127.0.0.0/8"}, nil, false},
		"no_proxy of other": {args{"kubeconfig": direct, "proxy": proxy.url, "no_proxy": "a.invalid"}, nil, true},
		"K8S_AUTH_NO_PROXY": {args{"kubeconfig": proxied}, env{"K8S_AUTH_NO_PROXY": "127.0.0.1"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			before := len(proxy.opened())
			r.admits(t, credentialsCase{test.args, test.env})
			assert.Equal(t, test.used, len(proxy.opened()) > before)
			assert.Empty(t, decoy.opened())
		})
	}
}

func TestCredentialsForAProxy(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	const login, other = "me:proxy-password", "me:other-password"
	proxy := startConnectProxy(t, r.Harness, login)
	reader := harness.As(r.reader)
	variables := credentialsEnv{
		"K8S_AUTH_PROXY": proxy.url, "K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH": login,
		"K8S_AUTH_PROXY_HEADERS_BASIC_AUTH": other, "K8S_AUTH_PROXY_HEADERS_USER_AGENT": "agent",
	}

	r.admits(t, credentialsCase{env: variables}, reader)
	r.admits(t, credentialsCase{args: harness.Args{
		"proxy": proxy.url, "proxy_headers": harness.Args{"proxy_basic_auth": login, "basic_auth": other, "user_agent": "agent"},
	}}, reader).Hides("proxy-password", "other-password")
	require.Len(t, proxy.opened(), 2)
	for _, header := range proxy.opened() {
		assert.Equal(t, connectProxyLogin(other), header.Get("Authorization"))
		assert.Equal(t, "agent", header.Get("User-Agent"))
	}

	r.admits(t, credentialsCase{args: harness.Args{"proxy": strings.Replace(proxy.url, "//", "//"+login+"@", 1)}}, reader).Hides("proxy-password")
	r.list(t, credentialsCase{harness.Args{"proxy_headers": harness.Args{"user_agent": "agent"}}, variables}, reader).
		Failed(proxy.url, "407", "proxy_basic_auth")
}
