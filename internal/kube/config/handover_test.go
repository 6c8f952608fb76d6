package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHandover(t *testing.T) {
	home := t.TempDir()
	file := filepath.Join(home, "config")
	require.NoError(t, os.WriteFile(file, []byte("current-context: lab\nclusters: []\n"), 0o600))
	needs := func(names ...string) Handover { return Handover{Needs: names, Unmet: names} }
	token := []string{"K8S_AUTH_API_KEY"}

	for name, test := range map[string]struct {
		opts Options
		env  map[string]string
		all  bool
		want Handover
	}{
		"a relative path and its context": {opts: Options{Kubeconfig: "config"}, want: Handover{Options: Options{Kubeconfig: file, Context: "lab"}}},
		"another container's home":        {opts: Options{Kubeconfig: []any{"~/config"}}, want: Handover{Options: Options{Kubeconfig: "~/config", Context: "lab"}}},
		"variables are looked up later":   {env: map[string]string{"K8S_AUTH_HOST": "h", "K8S_AUTH_API_KEY": "t", "K8S_AUTH_SSL_CA_CERT": "/tmp/ca"}},
		"a task's variables":              {env: map[string]string{"K8S_AUTH_KUBECONFIG": "~/config"}, all: true, want: Handover{Options: Options{Kubeconfig: file, Context: "lab"}}},
		"a task's default":                {env: map[string]string{"KUBECONFIG": file}, all: true, want: Handover{Options: Options{Kubeconfig: file, Context: "lab"}}},
		"a host never goes without its token": {
			opts: Options{Host: "h"}, env: map[string]string{"K8S_AUTH_API_KEY": "t"}, want: Handover{Options: Options{Host: "h"}, Needs: token},
		},
		"another token": {opts: Options{APIKey: "mine"}, env: map[string]string{"K8S_AUTH_API_KEY": "t"}, want: needs(token...)},
		"a mapping":     {opts: Options{Kubeconfig: map[string]any{"users": "secret"}}, want: needs("K8S_AUTH_KUBECONFIG")},
		"text":          {opts: Options{Kubeconfig: "users:\n- secret"}, want: needs("K8S_AUTH_KUBECONFIG")},
		"every other secret": {
			opts: Options{Host: "u:p@h", Proxy: "u:p@x", Password: "p", ClientKey: "-----BEGIN", ProxyHeaders: &ProxyHeaders{ProxyBasicAuth: "u:p"}},
			want: needs("K8S_AUTH_HOST", "K8S_AUTH_CLIENT_KEY", "K8S_AUTH_PROXY", "K8S_AUTH_PASSWORD", "K8S_AUTH_PROXY_HEADERS_PROXY_BASIC_AUTH"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, pair := range os.Environ() {
				if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, variablePrefix) || strings.HasPrefix(name, "KUBE") {
					t.Setenv(name, "")
				}
			}
			t.Setenv("HOME", home)
			t.Chdir(home)
			for name, value := range test.env {
				t.Setenv(name, value)
			}
			assert.Equal(t, test.want, handOver(test.opts, test.all))
		})
	}
}

func TestHandoverKeepsTheContextThatWasUsed(t *testing.T) {
	opts := Options{Kubeconfig: filepath.Join(t.TempDir(), "config")}
	use := func(context string) {
		require.NoError(t, os.WriteFile(opts.Kubeconfig.(string), []byte(`{current-context: `+context+`,
  clusters: [{name: c, cluster: {server: "https://cluster.invalid"}}],
  contexts: [{name: lab, context: {cluster: c}}, {name: production, context: {cluster: c}}]}`), 0o600))
	}
	use("lab")
	used, err := Resolve(opts, nil)
	require.NoError(t, err)
	use("production")
	assert.Equal(t, "lab", used.HandOverAll(opts).Options.Context)
}
