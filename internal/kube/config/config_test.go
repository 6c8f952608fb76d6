package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/tests/sandbox/pki"
)

// machine is an empty home folder and environment. Its pod folder stands in for the service account's.
type machine struct {
	t    *testing.T
	home string
}

type variables = map[string]string

func newMachine(t *testing.T) *machine {
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "K8S_") || strings.HasPrefix(name, "KUBE") || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			t.Setenv(name, "")
		}
	}
	m := &machine{t: t, home: t.TempDir()}
	t.Setenv("HOME", m.home)
	t.Chdir(m.home)
	return m
}

func (m *machine) write(name, content string) string {
	path := filepath.Join(m.home, name)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(m.t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func (m *machine) setenv(values variables) {
	for name, value := range values {
		m.t.Setenv(name, value)
	}
}

func (m *machine) resolve(opts Options) (*Connection, error) {
	return resolve(opts, nil, filepath.Join(m.home, "pod"))
}

func (m *machine) connect(opts Options) *Connection {
	m.t.Helper()
	c, err := m.resolve(opts)
	require.NoError(m.t, err)
	return c
}

func newCA(t *testing.T) *pki.CA {
	ca, err := pki.NewCA("test")
	require.NoError(t, err)
	return ca
}

func newPair(t *testing.T, ca *pki.CA, user string) pki.Pair {
	pair, err := ca.Client(user)
	require.NoError(t, err)
	return pair
}

// kubeconfigOf has one context. cluster and user are the insides of YAML flow mappings.
func kubeconfigOf(name, cluster, user string) string {
	return fmt.Sprintf(`current-context: %[1]s
contexts: [{name: %[1]s, context: {cluster: %[1]s, user: %[1]s}}]
clusters: [{name: %[1]s, cluster: {%[2]s}}]
users: [{name: %[1]s, user: {%[3]s}}]
`, name, cluster, user)
}

// named is a kubeconfig whose host and token tell its name.
func named(name string) string {
	return kubeconfigOf(name, "server: 'https://"+name+"'", "token: "+name+"-token")
}

func TestPrecedence(t *testing.T) {
	const port = "KUBERNETES_SERVICE_PORT"
	pod := func(more ...string) variables {
		values := variables{"KUBERNETES_SERVICE_HOST": "fd00::1", port: "443"}
		for i := 0; i < len(more); i += 2 {
			values[more[i]] = more[i+1]
		}
		return values
	}
	for name, test := range map[string]struct {
		opts                Options
		env                 variables
		host, token, source string
	}{
		"the default file": {Options{}, nil, "home", "home", "kubeconfig HOME/.kube/config, context home"},
		"KUBECONFIG":       {Options{}, variables{"KUBECONFIG": "a"}, "a", "a", "kubeconfig a, context a"},
		"a pod outranks KUBECONFIG": {
			Options{}, pod("KUBECONFIG", "a"), "[fd00::1]:443", "pod", "the pod's service account",
		},
		"half a pod is none":      {Options{}, pod(port, ""), "home", "home", ""},
		"a context outranks pods": {Options{Context: "a"}, pod("KUBECONFIG", "a:b"), "a", "a", "kubeconfig a:b, context a"},
		"so does the variable":    {Options{}, pod("K8S_AUTH_KUBECONFIG", "b"), "b", "b", ""},
		"the task outranks it":    {Options{Kubeconfig: "a"}, variables{"K8S_AUTH_KUBECONFIG": "b"}, "a", "a", ""},
		"whole credentials read no file": {
			Options{Kubeconfig: "broken", Host: "https://x/"}, variables{"K8S_AUTH_API_KEY": "Bearer x-token\n"},
			"x", "x", "option host and K8S_AUTH_API_KEY",
		},
		"a host alone gets the file's token": {
			Options{Host: "x:6443"}, nil, "x:6443", "home", "kubeconfig HOME/.kube/config, context home, with option host",
		},
		"a token alone goes to the pod's host": {
			Options{APIKey: "x-token"}, pod(), "[fd00::1]:443", "x", "the pod's service account, with option api_key",
		},
		"empty variables are unset":     {Options{}, variables{"K8S_AUTH_HOST": "", "K8S_AUTH_KUBECONFIG": ""}, "home", "home", ""},
		"the last current-context wins": {Options{Kubeconfig: "a:missing:~/b"}, nil, "b", "b", "kubeconfig a:HOME/b, context b"},
		"the first entry wins":          {Options{Kubeconfig: []any{"a", "other-a"}}, nil, "a", "a", ""},
		"text":                          {Options{Kubeconfig: named("x")}, nil, "x", "x", "the kubeconfig option, context x"},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			for path, content := range (variables{
				".kube/config": named("home"), "a": named("a"), "b": named("b"), "broken": "{",
				"other-a": kubeconfigOf("a", "server: other", "token: other"), "pod/token": "pod-token\n", "pod/ca.crt": string(newCA(t).Cert),
			}) {
				m.write(path, content)
			}
			m.setenv(test.env)
			c := m.connect(test.opts)
			assert.Equal(t, "https://"+test.host, c.Config.Host)
			assert.Equal(t, test.token+"-token", c.Config.BearerToken)
			assert.Equal(t, test.token == "pod", c.Config.BearerTokenFile != "", "only a pod's token is read again")
			assert.Contains(t, c.Secrets, c.Config.BearerToken)
			assert.Zero(t, c.Config.Timeout)
			if test.source != "" {
				assert.Equal(t, strings.ReplaceAll(test.source, "HOME", m.home), c.Source)
			}
		})
	}
}

func TestErrorsNameTheCauseAndNoSecret(t *testing.T) {
	const secret = "s3cr3t-value"
	token := func(user string) Options { return Options{Kubeconfig: kubeconfigOf("a", "server: a", user)} }
	for want, opts := range map[string]Options{
		"no cluster is configured":                             {},
		"no cluster is configured: no kubeconfig file at":      {APIKey: secret},
		"no kubeconfig file at x or y (from the kubeconfig":    {Kubeconfig: "x:y", Host: "h"},
		"cannot read kubeconfig empty: it is empty":            {Kubeconfig: "empty"},
		"cannot read kubeconfig .: is a directory":             {Kubeconfig: "."},
		"the list of kubeconfig files is empty":                {Kubeconfig: []any{}},
		"item 1 is not one":                                    {Kubeconfig: []any{map[string]any{"token": secret}}},
		"must be a path, a list of paths or a mapping":         {Kubeconfig: true},
		"looks like a file's content":                          {Kubeconfig: strings.Repeat(secret, 40)},
		`no context "b" (from option context); contexts: a`:    {Kubeconfig: named("a"), Context: "b"},
		"has no current-context":                               {Kubeconfig: strings.Replace(named("a"), "current-context: a", "", 1)},
		`has no cluster "z"`:                                   {Kubeconfig: strings.Replace(named("a"), "cluster: a,", "cluster: z,", 1)},
		"the cluster has no server":                            {Kubeconfig: kubeconfigOf("a", "", "")},
		"option host is not a valid URL":                       {Host: "https://u:" + secret + "%@h"},
		"is not a valid URL: write it as https":                {Host: "https://u:12/" + secret + "@h"},
		`option proxy has the scheme "ftp"`:                    {Host: "h", Proxy: "ftp://u:" + secret + "@p"},
		"option api_key holds a line break":                    {Host: "h", APIKey: secret + "\n" + secret},
		"cannot read x.crt (option ca_cert): no such file":     {Host: "h", CACert: "x.crt"},
		"empty (option ca_cert) holds no PEM certificate":      {Host: "h", CACert: "empty"},
		"where its path is needed> (option client_key)":        {Host: "h", ClientCert: "empty", ClientKey: "-----BEGIN " + secret},
		"has no key: set client_key":                           {Host: "h", ClientCert: "empty"},
		"has no certificate: set client_cert":                  {Host: "h", ClientKey: "empty"},
		"impersonate_groups needs impersonate_user":            {Host: "h", ImpersonateGroups: []string{"g"}},
		"request_timeout must be a positive number of seconds": {Host: "h", RequestTimeout: -1},
		"cannot read the token file x":                         token("tokenFile: x"),
		"was redacted":                                         token("token: REDACTED"),
		"line 4: client-key-data is not base64":                token("client-key-data: " + secret),
		"not valid YAML: unknown anchor":                       token("token: *" + secret),
		"line 4: a key is not text":                            token("token: {{ " + secret + " }}"),
		"not a valid kubeconfig":                               token("token: [" + secret + "]"),
		"duplicate name":                                       token("extensions: [{name: e, extension: " + secret + "}, {name: e, extension: x}]"),
		`the auth-provider "gcp" holds no token`:               token("auth-provider: {name: gcp}"),
		`its kind is "Secret"`:                                 {Kubeconfig: "kind: Secret\ndata: " + secret},
		"encrypted with Ansible Vault":                         {Kubeconfig: "$ANSIBLE_VAULT;1.1;AES256\n6162"},
	} {
		t.Run(want, func(t *testing.T) {
			m := newMachine(t)
			m.write("empty", "")
			_, err := m.resolve(opts)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), secret)
		})
	}
}

func TestBooleanVariables(t *testing.T) {
	for value, verifies := range map[string]bool{"False": false, "NO": false, "0": false, "True": true, "off": true, "": true} {
		m := newMachine(t)
		m.setenv(variables{"K8S_AUTH_VERIFY_SSL": value})
		c := m.connect(Options{Host: "h"})
		assert.Equal(t, verifies, !c.Config.Insecure, value)
		assert.Equal(t, value == "off", len(c.Warnings) == 1, value)
	}
}

func TestVerification(t *testing.T) {
	m := newMachine(t)
	ca := newCA(t)
	file := m.write("conf/ca.crt", string(ca.Cert))
	secure := m.write("conf/secure", kubeconfigOf("a", "server: a, certificate-authority: ca.crt, tls-server-name: b", ""))
	insecure := kubeconfigOf("a", "server: a, insecure-skip-tls-verify: true", "")

	assert.Equal(t, rest.TLSClientConfig{CAData: ca.Cert, ServerName: "b"}, m.connect(Options{Kubeconfig: secure}).Config.TLSClientConfig)
	assert.Equal(t, rest.TLSClientConfig{Insecure: true, ServerName: "b"},
		m.connect(Options{Kubeconfig: secure, ValidateCerts: new(false)}).Config.TLSClientConfig)
	assert.Equal(t, rest.TLSClientConfig{CAData: ca.Cert},
		m.connect(Options{Kubeconfig: insecure, CACert: file, ValidateCerts: new(true)}).Config.TLSClientConfig)

	c := m.connect(Options{Kubeconfig: insecure, CACert: file})
	assert.True(t, c.Config.Insecure)
	assert.Contains(t, strings.Join(c.Warnings, ""), "option ca_cert is ignored")
}

func TestOneSourceOfAuthorization(t *testing.T) {
	const failing = "exec: {command: 'false'}"
	for name, test := range map[string]struct {
		server, user string
		opts         Options
		want         string
	}{
		"a provider before a token":  {"a", "auth-provider: {name: oidc, config: {id-token: p}}, token: t", Options{}, "p"},
		"a provider without a token": {"a", "auth-provider: {name: gcp}, token: t", Options{}, "t"},
		"a token before the rest":    {"a", "token: t, tokenFile: missing, username: u, " + failing, Options{}, "t"},
		"api_key before a plugin":    {"a", failing, Options{APIKey: "k"}, "k"},
		"basic options over a token": {"a", "token: t", Options{Username: "u", Password: "p"}, "u:p"},
		"a password laid over":       {"a", "username: u, password: old", Options{Password: "p"}, "u:p"},
		"a password of digits":       {"a", "username: u, password: 0123", Options{}, "u:0123"},
		"credentials in the URL":     {"'http://u:p%40@localhost:1'", "", Options{}, "u:p@"},
		"credentials in the host":    {"a", "token: t", Options{Host: "http://u:p@localhost:1"}, "u:p"},
		"a token over plain HTTP":    {"'http://localhost:1'", "token: t", Options{}, "t"},
	} {
		t.Run(name, func(t *testing.T) {
			test.opts.Kubeconfig = kubeconfigOf("a", "server: "+test.server, test.user)
			c := newMachine(t).connect(test.opts)
			sent := c.Config.BearerToken
			if c.Config.Username != "" {
				sent += c.Config.Username + ":" + c.Config.Password
			}
			assert.Equal(t, test.want, sent)
			assert.NotContains(t, c.Config.Host, "@")
			assert.Empty(t, c.Warnings)
		})
	}
}

func TestWarnsOfUnencryptedCredentials(t *testing.T) {
	m := newMachine(t)
	assert.Equal(t, []string{"credentials are sent unencrypted to http://a"}, m.connect(Options{Host: "http://a", APIKey: "k"}).Warnings)
	assert.Empty(t, m.connect(Options{Host: "http://a"}).Warnings)
}

func TestImpersonationReplacesTheKubeconfigs(t *testing.T) {
	m := newMachine(t)
	kubeconfig := kubeconfigOf("a", "server: a", "as: alice, as-groups: [admins]")
	assert.Equal(t, []string{"admins"}, m.connect(Options{Kubeconfig: kubeconfig}).Config.Impersonate.Groups)

	c := m.connect(Options{Kubeconfig: kubeconfig, ImpersonateUser: "bob"})
	assert.Equal(t, rest.ImpersonationConfig{UserName: "bob"}, c.Config.Impersonate)
	assert.Equal(t, "bob", c.Identity)

	m.setenv(variables{"K8S_AUTH_IMPERSONATE_GROUPS": "x, y,"})
	assert.Equal(t, rest.ImpersonationConfig{UserName: "alice", Groups: []string{"x", "y"}},
		m.connect(Options{Kubeconfig: kubeconfig}).Config.Impersonate)
}

func TestRequestTimeout(t *testing.T) {
	m := newMachine(t)
	for seconds, want := range map[float64]time.Duration{0: 30 * time.Second, 0.5: 500 * time.Millisecond, 1e30: 8760 * time.Hour} {
		assert.Equal(t, want, m.connect(Options{Host: "h", RequestTimeout: seconds}).RequestTimeout)
	}
}

func TestSecretsInsideOptions(t *testing.T) {
	opts := Options{Host: "https://u:in%2Fhost@h", Proxy: "u:in-proxy@p:3128", Kubeconfig: map[string]any{
		"clusters": []any{map[string]any{"name": "plain", "cluster": map[string]any{"server": "http://u:in-server@h"}}},
		"users": []any{map[string]any{"user": map[string]any{"token": "in-token", "exec": map[string]any{
			"args": []any{"--client-secret=in-flag", "--token-cache-dir", "plain", "--password", "in-argument"},
			"env":  []any{map[string]any{"name": "AWS_SESSION_TOKEN", "value": "in-variable"}, map[string]any{"name": "REGION", "value": "plain"}},
		}}}},
	}}
	assert.ElementsMatch(t,
		[]string{"in%2Fhost", "in/host", "in-proxy", "in-server", "in-token", "in-flag", "in-argument", "in-variable"}, opts.Secrets())
}

func TestAPlaceholderPasswordIsNotMasked(t *testing.T) {
	m := newMachine(t)
	c := m.connect(Options{Kubeconfig: m.write("k", kubeconfigOf("a", "server: 'http://owner@localhost:8888'", "username: owner, password: unused"))})
	assert.Equal(t, []string{basicToken("owner:unused")}, c.Secrets)
	assert.Empty(t, c.Identity)
}
