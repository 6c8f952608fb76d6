// Package faultproxy is a reverse proxy for a Kubernetes API server that records requests and injects faults.
//
//	proxy := faultproxy.Start(t, kubeconfig)
//	proxy.Inject(faultproxy.Rule{Method: "PUT", Path: "/virtualmachines/", Times: 2}, faultproxy.Status(409))
//	... run a client on proxy.Kubeconfig ...
//	assert.Len(t, proxy.Requests().Writes(), 3)
package faultproxy

import (
	"bytes"
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/sandbox/pki"
)

// Proxy listens on loopback until the test ends. It asks nothing of its clients, and reaches the server with the
// credentials that it was started with.
type Proxy struct {
	// URL is the proxy's address.
	URL string
	// Kubeconfig is the path of a kubeconfig that leads to the proxy.
	Kubeconfig string

	t       testing.TB
	forward http.Handler

	mutex      sync.Mutex
	requests   []*Request
	injections []*Injection
}

// Protocol is what the proxy speaks to its clients.
type Protocol int

const (
	// HTTP2 is HTTP/2 over TLS, as the API server speaks it. Upgrades fall back to HTTP/1.1.
	HTTP2 Protocol = iota
	// HTTP1 is HTTP/1.1 over TLS, as behind many load balancers.
	HTTP1
	// PlainHTTP has no TLS, like the proxy of an Ansible operator.
	PlainHTTP
)

type connectionKey struct{}

// Start starts a proxy for the server of a kubeconfig file. It speaks [HTTP2] unless another protocol is given.
func Start(t testing.TB, kubeconfig string, protocol ...Protocol) *Proxy {
	t.Helper()
	p := &Proxy{t: t, forward: forwarder(t, kubeconfig)}

	ctx, stop := context.WithCancel(context.Background())
	server := httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.Config.BaseContext = func(net.Listener) context.Context { return ctx }
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connectionKey{}, conn)
	}
	authority := listen(t, server, append(protocol, HTTP2)[0])
	t.Cleanup(func() {
		stop()
		server.CloseClientConnections()
		server.Close()
		p.reportUnusedRules()
	})

	const name = "faultproxy"
	p.URL, p.Kubeconfig = server.URL, filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: p.URL, CertificateAuthorityData: authority}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name}},
		CurrentContext: name,
	}, p.Kubeconfig))
	return p
}

// listen starts the server and returns the certificate of its authority.
func listen(t testing.TB, server *httptest.Server, protocol Protocol) []byte {
	t.Helper()
	if protocol == PlainHTTP {
		server.Start()
		return nil
	}
	ca, err := pki.NewCA("faultproxy")
	require.NoError(t, err)
	pair, err := ca.Server()
	require.NoError(t, err)
	certificate, err := pair.TLS()
	require.NoError(t, err)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	if protocol == HTTP2 {
		server.EnableHTTP2, server.TLS.NextProtos = true, []string{"h2", "http/1.1"}
	}
	server.StartTLS()
	return ca.Cert
}

func forwarder(t testing.TB, kubeconfig string) http.Handler {
	t.Helper()
	file, err := (&clientcmd.ClientConfigLoadingRules{ExplicitPath: kubeconfig}).Load()
	require.NoError(t, err)
	config, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	require.NoError(t, err)
	config.NextProtos = []string{"http/1.1"} // Upgrades need it.
	config.Proxy = http.ProxyURL(nil)
	transport, err := rest.TransportFor(config)
	require.NoError(t, err)
	t.Cleanup(func() { utilnet.CloseIdleConnectionsFor(transport) })
	target, err := url.Parse(config.Host)
	require.NoError(t, err)

	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
			r.Out.Header.Del("Accept-Encoding") // Faults read the replies.
		},
		Transport:     transport,
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
		// A server that is down looks to the client as it would without the proxy: no answer.
		ErrorHandler: func(_ http.ResponseWriter, r *http.Request, _ error) { reset(r) },
	}
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	request := &Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), Header: r.Header.Clone(), Body: body}

	p.mutex.Lock()
	p.requests = append(p.requests, request)
	fault := p.faultFor(request)
	request.Faulted = fault != nil
	p.mutex.Unlock()

	if fault == nil {
		p.forward.ServeHTTP(w, r)
		return
	}
	fault(w, r, p.forward)
}

// Requests returns what has arrived so far, in order.
func (p *Proxy) Requests() Requests {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	requests := make(Requests, len(p.requests))
	for i, request := range p.requests {
		requests[i] = *request
	}
	return requests
}

// Forget drops the requests recorded so far. The rules stay.
func (p *Proxy) Forget() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.requests = nil
}
