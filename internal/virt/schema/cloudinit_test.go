package schema

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const userDataPath = vmiSpec + ".volumes.cloudInitConfigDrive.userData"

func TestUserDataMappingBecomesText(t *testing.T) {
	t.Parallel()
	var typer Typer
	text := typer.Value("userData", VirtualMachine, userDataPath, map[string]any{
		"write_files": []any{map[string]any{"path": "/etc/motd", "permissions": "0644", "content": "one\ntwo\n"}},
		"ambiguous":   []any{"yes", "Off", "~", "52:54:00:12:34:56", "2024-01-02", "1_000", "=", "<<", ""},
		"plain":       []any{true, int64(1), 2.0, nil, map[string]any{}},
	})
	assert.Equal(t, `#cloud-config
ambiguous:
  - "yes"
  - "Off"
  - "~"
  - "52:54:00:12:34:56"
  - "2024-01-02"
  - "1_000"
  - "="
  - "<<"
  - ""
plain:
  - true
  - 1
  - 2.0
  - null
  - {}
write_files:
  - content: |
      one
      two
    path: /etc/motd
    permissions: "0644"
`, text)

	ignition := typer.Value("userData", VirtualMachine, userDataPath, parse(t, `{ignition: {version: 3.4.0}}`))
	assert.JSONEq(t, `{"ignition":{"version":"3.4.0"}}`, ignition.(string))
	require.NoError(t, typer.Err())
}

func randomText(random *rand.Rand) string {
	pieces := []string{
		"a", "y", "No", "null", "0", "7", "0x", "e", ".", ":", ": ", " ", " #", "-", "- ", "\n", "\n", "\r", "\t", "'", `"`, `\`,
		"é", "😀", "\u0085", "\u2028", "\x00", "{", "[", ",", "&", "*", "!", "|", ">", "%", "?", "---", "...", "/", "<<", "=", "~",
	}
	var text strings.Builder
	for range random.IntN(6) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func randomMapping(random *rand.Rand, depth int) map[string]any {
	mapping := map[string]any{}
	for range random.IntN(5) {
		values := []any{randomText(random), randomText(random), random.Int64(), 0.25, true, nil, []any{randomText(random)}}
		if depth > 0 {
			values = append(values, randomMapping(random, depth-1), []any{randomMapping(random, depth-1)})
		}
		mapping["k"+randomText(random)] = values[random.IntN(len(values))]
	}
	return mapping
}

func TestCloudInitTextReadsBackInYAML11(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		mapping := randomMapping(random, 2)
		text, err := cloudInitText(mapping, true)
		require.NoError(t, err)
		require.Equal(t, mapping, parse(t, text), text)
		again, err := cloudInitText(mapping, true)
		require.NoError(t, err)
		require.Equal(t, text, again)
	}
}

func TestUserDataHeaderWarning(t *testing.T) {
	t.Parallel()
	for text, warnings := range map[string]int{
		"#cloud-config\na: 1": 0, "\n #Cloud-Config\r\n": 0, "#!/bin/sh": 0, "## template: jinja\n#cloud-config": 0, "": 0,
		"From: x\nMIME-Version: 1.0\n": 0, `{"ignition": {}}`: 0, "#ps1_sysnative": 0,
		"password: hunter2": 1, "# cloud-config\npassword: hunter2": 1, "---\n#cloud-config": 1, "\ufeff#cloud-config": 1,
	} {
		var typer Typer
		assert.Equal(t, text, typer.Value("userData", VirtualMachine, userDataPath, text))
		assert.Len(t, typer.Warnings(), warnings, text)
		assert.NotContains(t, strings.Join(typer.Warnings(), ""), "hunter2")
	}
}

func TestErrorsNeverQuoteCloudInit(t *testing.T) {
	t.Parallel()
	for _, volumes := range []string{
		`hunter2`, `[hunter2]`, `[{cloudInitNoCloud: hunter2}]`, `[{cloudInitNoCloud: {userData: [hunter2]}}]`,
		`[{cloudInitNoCloud: {userData: 20252}}]`, `[{cloudInitNoCloud: {secretRef: hunter2}}]`,
	} {
		vm := vmWith(t, "domain: {devices: {}}, volumes: "+volumes)
		var typer Typer
		typer.Object("definition", vm)
		for _, err := range []error{typer.Err(), Validate(vm)} {
			require.Error(t, err, volumes)
			assert.NotRegexp(t, "hunter2|20252", err.Error())
		}
	}
}
