package config

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestChoiceOfProxy(t *testing.T) {
	const remote, local = "api.example.com:6443", "127.0.0.1:6443"
	ambient := variables{"HTTPS_PROXY": "http://ambient"}
	excluded := variables{"HTTPS_PROXY": "http://ambient", "NO_PROXY": ".example.com"}
	for name, test := range map[string]struct {
		server, proxyURL string
		opts             Options
		env              variables
		want             string
	}{
		"none":                       {remote, "", Options{}, nil, ""},
		"HTTPS_PROXY":                {remote, "", Options{}, ambient, "http://ambient"},
		"NO_PROXY":                   {remote, "", Options{}, excluded, ""},
		"no_proxy with HTTPS_PROXY":  {remote, "", Options{NoProxy: "example.com"}, ambient, ""},
		"HTTPS_PROXY skips loopback": {local, "", Options{}, ambient, ""},
		"proxy-url":                  {remote, "socks5://file:1080", Options{}, excluded, "socks5://file:1080"},
		"the option":                 {remote, "http://file", Options{Proxy: "u:p@task:3128"}, ambient, "http://task:3128"},
		"the variable":               {remote, "http://file", Options{}, variables{"K8S_AUTH_PROXY": "http://v"}, "http://v"},
		"a domain":                   {remote, "http://file", Options{NoProxy: "a, .example.com"}, nil, ""},
		"another domain":             {remote, "http://file", Options{NoProxy: "ample.com"}, nil, "http://file"},
		"a range":                    {"10.1.2.3", "http://file", Options{NoProxy: "10.0.0.0/8"}, nil, ""},
		"named, for loopback":        {local, "http://file", Options{NoProxy: "127.0.0.1:1"}, nil, "http://file"},
		"loopback by address":        {local, "http://file", Options{NoProxy: "127.0.0.1"}, nil, ""},
		"loopback by range":          {local, "http://file", Options{NoProxy: "127.0.0.0/8"}, nil, ""},
		"everything":                 {local, "http://file", Options{NoProxy: "*"}, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.setenv(test.env)
			test.opts.Kubeconfig = kubeconfigOf("a", "server: '"+test.server+"', proxy-url: '"+test.proxyURL+"'", "")
			c := m.connect(test.opts)
			assert.Equal(t, test.want, c.Proxy)

			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.Config.Host, nil)
			require.NoError(t, err)
			proxy, err := c.Config.Proxy(request)
			require.NoError(t, err)
			assert.Equal(t, test.want == "", proxy == nil)
		})
	}
}
