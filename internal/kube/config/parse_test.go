package config

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

const (
	sampleAuthority = "-----BEGIN CERTIFICATE-----\nAA\n-----END CERTIFICATE-----\n"
	sample          = `apiVersion: v1
kind: Config
current-context: 2024
contexts:
- name: 2024
  context: {cluster: café, user: me}
clusters:
- name: café
  cluster:
    server: https://a:6443
    insecure-skip-tls-verify: true
    certificate-authority-data: DATA
users:
- name: me
  user:
    token: abc
`
)

func TestKubeconfigsAsPeopleSaveThem(t *testing.T) {
	encoded := base64.StdEncoding.EncodeToString([]byte(sampleAuthority))
	clean := strings.Replace(sample, "DATA", encoded, 1)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	var document any
	require.NoError(t, yaml.Unmarshal([]byte(clean), &document))
	asJSON, err := json.MarshalIndent(document, "", "\t")
	require.NoError(t, err)
	pasted, err := json.Marshal(sampleAuthority)
	require.NoError(t, err)

	for name, content := range map[string]string{
		"clean":             clean,
		"Notepad":           "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"PowerShell":        utf16,
		"JSON with tabs":    string(asJSON),
		"JSON escapes":      `{"note": "\ud83d\ude00",` + strings.ReplaceAll(string(asJSON[1:]), "/", `\/`),
		"no header":         strings.TrimPrefix(clean, "apiVersion: v1\nkind: Config\n"),
		"document markers":  "---\n" + clean + "---\n",
		"a quoted boolean":  strings.Replace(clean, "true", `"True"`, 1),
		"wrapped base64":    strings.Replace(sample, "DATA", "|\n      "+encoded[:10]+"\n      "+encoded[10:], 1),
		"pasted PEM":        strings.Replace(sample, "DATA", string(pasted), 1),
		"a repeated name":   clean + "- name: me\n  user: {token: other}\n",
		"a repeated key":    "current-context: other\n" + clean,
		"anchors and merge": "base: &base {token: abc}\n" + strings.Replace(clean, "token: abc", "<<: *base", 1),
	} {
		t.Run(name, func(t *testing.T) {
			config, err := parseKubeconfig([]byte(content))
			require.NoError(t, err)
			require.Contains(t, config.Clusters, "café")
			assert.Equal(t, "2024", config.CurrentContext)
			assert.Equal(t, "café", config.Contexts["2024"].Cluster)
			assert.True(t, config.Clusters["café"].InsecureSkipTLSVerify)
			assert.Equal(t, sampleAuthority, string(config.Clusters["café"].CertificateAuthorityData))
			assert.Equal(t, "abc", config.AuthInfos["me"].Token)
		})
	}
}

// FuzzParseKubeconfig damages a kubeconfig at one place, and looks for its token in the error.
func FuzzParseKubeconfig(f *testing.F) {
	const secret = "s3cr3t-value"
	whole := kubeconfigOf("a", "server: a", "token: "+secret)
	for at := range len(whole) {
		for _, damage := range []string{"*", "&", "!", "!!int ", "{", "[", "]", ": ", "\n", "\t", `"`, "? ", "<<: "} {
			if at%7 == 0 || at > strings.Index(whole, "user: {token") {
				f.Add(uint(at), damage)
			}
		}
	}
	f.Fuzz(func(t *testing.T, at uint, damage string) {
		at %= uint(len(whole))
		if _, err := parseKubeconfig([]byte(whole[:at] + damage + whole[at:])); err != nil {
			assert.NotContains(t, err.Error(), secret)
		}
	})
}

func TestAKubeconfigInAnotherEncodingIsRefused(t *testing.T) {
	_, err := parseKubeconfig([]byte(strings.ReplaceAll(sample, "é", "\xe9")))
	assert.ErrorContains(t, err, "save it as UTF-8")
}
