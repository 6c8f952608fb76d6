package tunnel

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/config"
)

func shellSplit(t *testing.T, line string) []string {
	t.Helper()
	output, err := exec.Command("sh", "-c", `printf '%s\0' `+line).Output()
	require.NoError(t, err)
	return strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
}

func TestEveryWordSurvivesSSHAndTheShell(t *testing.T) {
	for _, text := range []string{"plain", "two words", `it's "quoted" \`, "%h 100% %%", "$(echo x) `echo y` ~ *; #", "-oProxyCommand=x", "é{{ x }}"} {
		handover := config.Handover{Needs: []string{"A", "B"}, Options: config.Options{
			Kubeconfig: text, Context: text, Host: text, Username: text, CACert: text, ClientCert: text, ClientKey: text, Proxy: text, NoProxy: text,
			ImpersonateUser: text, ImpersonateGroups: []string{text, "b"}, ValidateCerts: new(false), PersistConfig: new(true),
		}}
		guest := Guest{Namespace: "shop", Name: "web.1", UID: text}
		args := shellSplit(t, NewRoute("/"+text, text, handover).SSHArgs(guest))
		require.Len(t, args, 4)
		assert.Regexp(t, `^HostKeyAlias=web\.1\.shop\.[\w.-]*$`, args[1])

		command := shellSplit(t, strings.NewReplacer("ProxyCommand=/", "/", "ProxyCommand='", "'", "%%", "%", "%p", "22", "%h", "wrong").Replace(args[3]))
		assert.Equal(t, []string{"/" + text, Command}, command[:2])
		parsed, err := parseRequest(command[2:])
		require.NoError(t, err)
		assert.Equal(t, &request{guest: guest, port: 22, connection: handover.Options, needs: handover.Needs, listedAt: text}, parsed)
	}
}

func TestBadCommandLinesAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"web 22": "NAMESPACE/NAME", "shop/web": "NAMESPACE/NAME", "shop/web 0": "not a port", "shop/web 22/../x": "not a port",
		"shop/../secrets 22": "not a valid name", "/web 22": "needs a namespace", "--new=1 shop/web 22": "update this one",
	} {
		_, err := parseRequest(strings.Fields(line))
		assert.ErrorContains(t, err, want, line)
	}
}
