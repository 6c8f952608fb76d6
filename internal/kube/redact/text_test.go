package redact

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
)

func TestText(t *testing.T) {
	source := object.Object{"kind": "Secret", "stringData": map[string]any{
		"script": "#cloud-config\npassword: 'hunter2'\nssh_pwauth: true\nchpasswd:\n  list: |\n    root:swordfish\nhostname: web1\n",
	}}
	body := strings.Repeat("b3BlbnNzaC1r", 5) + "\n"
	for text, want := range map[string]string{
		"login hunter2 or swordfish on web1 is true":                                    "login ******** or ******** on web1 is true",
		"get https://me:pass@a.invalid/b":                                               "get https://********@a.invalid/b",
		"cmdline: ro rd.luks.passphrase=abc\nnext":                                      "cmdline: ro rd.luks.passphrase=********\nnext",
		"Password: \nLogin incorrect":                                                   "Password: \nLogin incorrect",
		"Set the following 'random' passwords\n\nubuntu:Zx81\nroot:Qw12\n\ndone":        "Set the following 'random' passwords\n\nubuntu:********\nroot:********\n\ndone",
		"a\n-----BEGIN RSA PRIVATE KEY-----\n" + body + "-----END RSA PRIVATE KEY-----": "a\n********",
		"a\n-----BEGIN PRIVATE KEY-----\n" + body:                                       "a\n********",
		body + "Zm9v\n-----END PRIVATE KEY-----\nb":                                     "********\nb",
	} {
		assert.Equal(t, want, Rules{}.Text(text, source))
	}
}
