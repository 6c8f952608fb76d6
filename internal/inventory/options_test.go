package inventory

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func configOf(t *testing.T, file string) (c *settings, warnings []string) {
	t.Helper()
	runner := &ansible.Runner{}
	c, err := readConfig(runner, objecttest.Parse(t, file))
	require.NoError(t, err)
	return c, runner.Warnings()
}

func TestReadConfig(t *testing.T) {
	c, warnings := configOf(t, `{plugin: kubevirt, cache: true, name: top, namespace: x, colour: red,
		connections: [{name: inner, interface_name: lan, namespaces: "a, b,a,", use_service: "no", verify_ssl: false, compose: {}}]}`)
	assert.Equal(t, "inner", c.Name)
	assert.Equal(t, "lan", c.NetworkName)
	assert.Equal(t, []string{"a", "b"}, c.Namespaces)
	assert.False(t, c.UseService)
	assert.Equal(t, new(false), c.Connection.ValidateCerts)
	assert.Equal(t, []string{
		`the unknown option "colour" is ignored`,
		"compose is ignored inside connections: move it to the top of the file",
		`the unknown option "namespace" is ignored: did you mean namespaces?`,
	}, warnings)

	for file, want := range map[string]string{
		`connections: [{}, {}]`:                  "an inventory file of its own",
		`connections: {host: x}`:                 "must be a list",
		`namespaces: ["", " "]`:                  "only blank entries",
		`namespaces: ""`:                         "only blank entries",
		`connections: [x]`:                       "must be a mapping",
		`use_service: perhaps`:                   "use_service",
		`default_win_ansible_connection: telnet`: "must be one of",
		`host_format: "{{ name }}"`:              "single braces",
		`host_format: "{node}"`:                  "{node} is not known",
		`host_format: "{name"`:                   "no partner",
	} {
		_, err := readConfig(&ansible.Runner{}, objecttest.Parse(t, file))
		assert.ErrorContains(t, err, want, file)
	}
}

func TestHostFormatReadsAsPythons(t *testing.T) {
	for format, want := range map[string]string{
		"{namespace}-{name}-{uid}": "shop-web-0123456789", "vm.{name!s}": "vm.web", "{uid:.4}": "0123", "{namespace[0]}{name:s}": "sweb",
		"{name:_>5}": "__web", "{name:-^6.2}": "--we--", "{name:05}": "web00", "é{name}": "éweb",
	} {
		parsed, err := parseHostFormat(format)
		require.NoError(t, err, format)
		assert.Equal(t, want, parsed.apply(&metadata{Name: "web", Namespace: "shop", UID: "0123456789"}), format)
	}
}

func TestHostFormatKeepsAllItsText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := strings.Join(rapid.SliceOfN(rapid.SampledFrom([]string{"{name}", "{uid}", "{", "}", "-", "x", "\n"}), 1, 8).Draw(t, "pieces"), "")
		want := strings.NewReplacer("{name}", "web", "{uid}", "1").Replace(format)
		parsed, err := parseHostFormat(format)
		if strings.ContainsAny(want, "{}") || strings.TrimSpace(want) == "" {
			require.Error(t, err)
			return
		}
		require.NoError(t, err)
		assert.Equal(t, want, parsed.apply(&metadata{Name: "web", UID: "1"}))
	})
}
