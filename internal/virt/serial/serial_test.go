package serial

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestClean(t *testing.T) {
	for raw, want := range map[string]string{
		"[\x1b[0;32m  OK  \x1b[0m] up\r\n": "[  OK  ] up\n",
		"\x1b]0;title\x07$ ":               "$ ",
		"\x1b]3008;start=1\x1b\\$ ":        "$ ",
		"\x1bc\x1b(B\x1b[?7l\x1b[2JBIOS":   "BIOS",
		"a\x00\x07\x08\x7f\u009b\u202eb":   "ab",
		"grün\t\xff\xc3":                   "grün\t",
		"cut \x1b[0;3":                     "cut ",
	} {
		assert.Equal(t, want, Clean(raw), "%q", raw)
	}
	rapid.Check(t, func(t *rapid.T) {
		clean := Clean(string(rapid.SliceOf(rapid.Byte()).Draw(t, "raw")))
		assert.True(t, utf8.ValidString(clean))
		assert.False(t, strings.ContainsFunc(clean, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }))
	})
}

func TestHideEchoes(t *testing.T) {
	for _, c := range []struct{ name, text, input, want string }{
		{"whole", "$ correct horse\nok", "correct horse", "$ ********\nok"},
		{"wrapped by the terminal", "$ correct h \norse\n", "correct horse", "$ ********\n"},
		{"redrawn with a letter twice", "$ correctthorses\n", "correcthorses", "$ ********\n"},
		{"cut short", "PIN: cor", "correct horse", "PIN: ********"},
		{"each line", "> one1\n> two2\n", "one1\ntwo2", "> ********\n> ********\n"},
		{"short, as a word only", "ready? y\nyes, ready", "y", "ready? ********\nyes, ready"},
		{"inside a word", "PIN1234\n", "1234", "PIN********\n"},
		{"Enter alone", "login: ", "", "login: "},
	} {
		assert.Equal(t, c.want, HideEchoes(c.text, []string{c.input}), c.name)
	}
	rapid.Check(t, func(t *rapid.T) {
		input := rapid.StringMatching(`[a-z0-9]{4,20}`).Draw(t, "input")
		wrap := rapid.IntRange(0, len(input)).Draw(t, "wrap")
		assert.Equal(t, "PROMPT********\nEND", HideEchoes("PROMPT"+strings.TrimSpace(input[:wrap]+" \n"+input[wrap:])+"\nEND", []string{input}))
	})
}

func TestLogPod(t *testing.T) {
	vmi := objecttest.Parse(t, "status: {nodeName: a}")
	pod := func(name, node, phase, list string) object.Object {
		return objecttest.Parse(t, "{metadata: {name: "+name+"}, spec: {nodeName: "+node+", "+list+": [{name: guest-console-log}]}, status: {phase: "+phase+"}}")
	}
	for _, list := range []string{"containers", "initContainers"} {
		picked, err := LogPod(vmi, []object.Object{pod("earlier", "a", "Succeeded", list), pod("current", "a", "Running", list), pod("target", "b", "Running", list)})
		require.NoError(t, err)
		assert.Equal(t, "current", picked.Name())
	}
	_, err := LogPod(vmi, []object.Object{pod("silent", "a", "Running", "volumes")})
	assert.ErrorContains(t, err, "logSerialConsole")
	_, err = LogPod(objecttest.Parse(t, "spec: {domain: {devices: {autoattachSerialConsole: false}}}"), nil)
	assert.ErrorContains(t, err, "autoattachSerialConsole")
}
