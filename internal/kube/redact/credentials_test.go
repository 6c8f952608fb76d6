package redact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestCredentials(t *testing.T) {
	t.Parallel()
	for text, want := range map[string][]string{
		`{url: "https://example.com:8443/a@b?version=2"}`:                   nil,
		`{url: "docker://example.com/fedora@sha256:00"}`:                    nil,
		`{url: "docker://a-long-image-name@sha256:00"}`:                     nil,
		`{msg: "cannot reach https://api:6443 (of /me) as me@example.com"}`: nil,
		`{msg: 'Get "https://a/b?sig=z": no route, nor to http://me:pw@c'}`: {"sig=z", "me:pw"},
		`{url: "https://me:p w@example.com/a"}`:                             {"me:p w"},
		`{url: "https://[::1]/a@b"}`:                                        nil,
		`{url: "https://anonymous@example.com/a"}`:                          nil,
		`{url: "https://me:pw@example.com/a"}`:                              {"me:pw"},
		`{url: "https://me:p@w@example.com/a"}`:                             {"me:p@w", "me:p%40w"},
		`{url: "https://me:p/w@example.com/a"}`:                             {"me:p/w"},
		`{url: "https://0123456789abcdef@example.com/a"}`:                   {"0123456789abcdef"},
		`{url: "https://a/b?X-Amz-Date=1&X-Amz-Signature=f0&sig=z"}`:        {"X-Amz-Signature=f0", "sig=z"},
		`{extraHeaders: ["Accept: all", "Authorization: Bearer t"]}`:        {"Authorization: Bearer t"},
		`{storage.import.extraHeaders: "A: b,X-Api-Key: k"}`:                {"X-Api-Key: k"},
		`{copy: '{"a":"https://a/b","url":"https://me:pw@a/b"}'}`:           {"me:pw"},
	} {
		assert.Equal(t, want, Credentials(map[string]any(objecttest.Parse(t, text))), text)
	}
}

func TestAnyPasswordInAURLIsFound(t *testing.T) {
	t.Parallel()
	passwords := rapid.StringMatching(`[a-z][!#-~]{0,20}`)
	for seed := range 300 {
		password := passwords.Example(seed)
		address := "https://user:" + password + "@example.com/disk.img"
		found := Credentials(address)
		// An unescaped @ before a slash ends the password for every reader, CDI too.
		if before, _, _ := strings.Cut(password, "/"); before == password || !strings.Contains(before, "@") {
			assert.Contains(t, found, "user:"+password)
		}
		assert.NotContains(t, found, "")
	}
}
