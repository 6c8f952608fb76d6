package schema

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

const noCloudPath = "spec.template.spec.volumes.cloudInitNoCloud"

func TestTextThatTheGuestWouldMisreadWarnsWithoutBeingQuoted(t *testing.T) {
	encoded := func(text string) string { return "userDataBase64: " + base64.StdEncoding.EncodeToString([]byte(text)) }
	for source, want := range map[string]string{
		`userData: "#!/bin/sh\r\necho hunter2\r\n"`:                    "userData is a script with Windows line ends",
		encoded("#!/bin/sh\r\necho hunter2\r\n"):                       "userDataBase64 is a script with Windows line ends",
		`userData: {write_files: [{content: "#!/bin/sh\r\nhunter2"}]}`: "write_files[0].content is a script with Windows line ends",
		`userData: "#cloud-config\na: b\npassword: hunter2: x\n"`:      "is not valid YAML, at or after line 3",
		`userData: "#cloud-config\npassword: *hunter2\n"`:              "is not valid YAML",
		`userData: "#cloud-config\npassword hunter2\n"`:                "is not a YAML mapping",
		`networkData: "a: [hunter2"`:                                   "networkData is not valid YAML",
		`userData: {runcmd: [{echo hunter2: b}]}`:                      "runcmd[0] was read as a mapping",
		`userData: {runcmd: [[chmod, 420, a]]}`:                        "runcmd[0][1] was read as a number",
		`userData: {password: 7654321}`:                                "password was read as a number",
		`userData: {keyboard: {layout: false}}`:                        "layout was read as true or false",
		`userData: {write_files: [{permissions: 644}]}`:                "permissions was read as a number",
		`userData: {app: {version: 1.1}}`:                              "version was read as a number",

		`userData: "#ps1\r\necho a\r\n"`:                                       "",
		`userData: "#cloud-config\r\na: b\r\na: c\r\n"`:                        "",
		`userData: "#cloud-config\n"`:                                          "",
		`userData: "## template: jinja\n#cloud-config\na: {{ b }}: c\n"`:       "",
		`networkData: "auto eth0\niface eth0 inet dhcp\n"`:                     "",
		`userData: {ssh_pwauth: true, write_files: [{permissions: 420}]}`:      "",
		`userData: {ignition: {version: 3.4.0}, passwd: {users: [{name: 1}]}}`: "",
		encoded("\x1f\x8b\x08"):                                                "",
	} {
		var typer Typer
		typer.Value("source", VirtualMachine, noCloudPath, map[string]any(objecttest.Parse(t, source)))
		require.NoError(t, typer.Err(), source)
		warnings := strings.Join(typer.Warnings(), "\n")
		assert.Contains(t, warnings, want, source)
		assert.Equal(t, want == "", warnings == "", "%s: %s", source, warnings)
		assert.NotContains(t, warnings, "hunter2")
		assert.NotContains(t, warnings, "7654321")
	}
}

func TestAMACAddressThatYAMLReadAsANumberIsRestored(t *testing.T) {
	const unquoted = int64(((((52*60+54)*60+0)*60+12)*60+34)*60 + 56)
	var typer Typer
	text := typer.Value("data", VirtualMachine, noCloudPath+".networkData", map[string]any{"match": map[string]any{"macaddress": unquoted}})
	assert.Equal(t, "match:\n  macaddress: \"52:54:00:12:34:56\"\n", text)
	assert.Empty(t, typer.Warnings())
}
