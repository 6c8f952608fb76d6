package config

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
)

func (m *machine) withPlugin(server, script, fields string) Options {
	m.write("conf/plugin", "#!/bin/sh\n"+script)
	return Options{Kubeconfig: m.write("conf/config", kubeconfigOf("a",
		"server: '"+server+"', insecure-skip-tls-verify: true, "+
			"extensions: [{name: client.authentication.k8s.io/exec, extension: {audience: 7}}]",
		"exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: ./plugin, "+fields+"}"))}
}

func TestPluginFailures(t *testing.T) {
	const secret = "s3cr3t-value"
	for want, test := range map[string]struct{ script, fields string }{
		"failed (exit status 3): log in first, ********":   {`echo "log in first, $MY_TOKEN" >&2; exit 3`, "env: [{name: MY_TOKEN, value: " + secret + "}]"},
		"did not print an ExecCredential":                  {"echo " + secret, ""},
		"printed neither a token nor a certificate":        {`echo '{"status": {}}'`, ""},
		"printed an unusable certificate and key":          {`echo '{"status": {"clientKeyData": "` + secret + `"}}'`, ""},
		"needs a terminal":                                 {"", "interactiveMode: Always"},
		"on the host where the module runs: install it so": {"", "command: ./missing, installHint: install it so"},
	} {
		t.Run(want, func(t *testing.T) {
			m := newMachine(t)
			_, err := m.resolve(m.withPlugin("a", test.script, test.fields))
			require.ErrorContains(t, err, want)
			assert.Contains(t, err.Error(), "conf/config, context a: the credential plugin ")
			assert.NotContains(t, err.Error(), secret)
		})
	}
}

func TestPluginThatHangsIsStopped(t *testing.T) {
	m := newMachine(t)
	opts := m.withPlugin("a", "exec sleep 600", "")
	opts.RequestTimeout = 0.05
	_, err := m.resolve(opts)
	require.ErrorContains(t, err, "gave no answer in 50ms (request_timeout)")
}

func TestPluginIsToldOfTheCluster(t *testing.T) {
	m := newMachine(t)
	c := m.connect(m.withPlugin("a", `echo "$KUBERNETES_EXEC_INFO" >request; echo "{\"status\": {\"token\": \"$1\"}}"`,
		"provideClusterInfo: true, args: [from-plugin]"))
	assert.Contains(t, c.Secrets, "from-plugin")
	request, err := os.ReadFile("request")
	require.NoError(t, err)
	assert.JSONEq(t, `{"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1beta1", "spec": {"interactive": false,
		"cluster": {"server": "https://a", "insecure-skip-tls-verify": true, "config": {"audience": 7}}}}`, string(request))
}

func TestPluginIsRunAgainOnlyWhenNeeded(t *testing.T) {
	ca := newCA(t)
	token := func(name string) map[string]string { return map[string]string{"token": name} }
	certificate := func(name string) map[string]string {
		pair := newPair(t, ca, name)
		return map[string]string{"clientCertificateData": string(pair.Cert), "clientKeyData": string(pair.Key)}
	}
	expired := func(status map[string]string) map[string]string {
		status["expirationTimestamp"] = "2000-01-01T00:00:00Z"
		return status
	}
	for name, test := range map[string]struct {
		first, second map[string]string
		want          string
	}{
		"valid":               {token("first"), token("second"), "first"},
		"expired":             {expired(token("first")), token("second"), "second"},
		"refused":             {token("refused"), token("second"), "second"},
		"expired certificate": {expired(certificate("first")), certificate("second"), "second"},
		"refused certificate": {certificate("refused"), certificate("second"), "second"},
		"renewal fails":       {token("refused"), nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			answer := func(status map[string]string) {
				content, err := json.Marshal(map[string]any{"status": status})
				require.NoError(t, err)
				m.write("answer", string(content))
			}
			server := whoAmI(t)
			answer(test.first)
			client, err := rest.HTTPClientFor(m.connect(m.withPlugin(server, "cat answer", "")).Config)
			require.NoError(t, err)
			answer(test.second)

			response, err := client.Post(server, "text/plain", strings.NewReader("body"))
			if test.want == "" {
				require.ErrorAs(t, err, new(*CredentialError))
				return
			}
			require.NoError(t, err)
			reply, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			assert.Equal(t, test.want+" sent body", string(reply))
		})
	}
}

// whoAmI serves the caller's name and body, and answers 401 to the name "refused".
func whoAmI(t *testing.T) string {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if len(r.TLS.PeerCertificates) > 0 {
			name = r.TLS.PeerCertificates[0].Subject.CommonName
		}
		body, _ := io.ReadAll(r.Body)
		if name == "refused" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = fmt.Fprintf(w, "%s sent %s", name, body)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{ClientAuth: tls.RequestClientCert}
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

func TestIssuerThatHangsIsLeft(t *testing.T) {
	issuer := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-t.Context().Done() }))
	t.Cleanup(issuer.Close)
	_, err := newMachine(t).resolve(Options{RequestTimeout: 0.05, Kubeconfig: kubeconfigOf("a", "server: a",
		"auth-provider: {name: oidc, config: {client-id: c, refresh-token: r, idp-issuer-url: '"+issuer.URL+"'}}")})
	require.ErrorContains(t, err, "OpenID Connect token: the issuer gave no answer in 50ms")
}
