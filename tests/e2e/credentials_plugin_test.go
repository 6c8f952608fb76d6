package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/harness"
)

const credentialsPluginVersion = "client.authentication.k8s.io/v1"

// withPlugin uses a kubeconfig whose exec plugin is that shell script, run in the test's folder.
func (r *credentialsRig) withPlugin(script string) harness.Option {
	return harness.Kubeconfig(r.WriteKubeconfig(r.KubeconfigFor(&clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
		APIVersion: credentialsPluginVersion, Command: "sh", Args: []string{"-c", script}, InteractiveMode: clientcmdapi.IfAvailableExecInteractiveMode,
	}})))
}

// writeAnswer replaces the file in one step, since a plugin may be reading it.
func (r *credentialsRig) writeAnswer(t *testing.T, name string, status harness.Args) {
	t.Helper()
	answer, err := json.Marshal(harness.Args{"apiVersion": credentialsPluginVersion, "kind": "ExecCredential", "status": status})
	require.NoError(t, err)
	require.NoError(t, os.Rename(r.WriteFile("draft", string(answer)), filepath.Join(r.Dir, name)))
}

func TestCredentialsFromAPlugin(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	user := r.User(credentialsReadRule())
	r.writeAnswer(t, "reader", harness.Args{"token": r.reader.Token})
	r.writeAnswer(t, "stranger", harness.Args{"token": r.stranger.Token})
	r.writeAnswer(t, "revoked", harness.Args{"token": "a-revoked-token"})
	r.writeAnswer(t, "user", harness.Args{"clientCertificateData": harness.ReadFile(t, user.CertFile), "clientKeyData": harness.ReadFile(t, user.KeyFile)})
	none := credentialsCase{}

	r.admits(t, none, r.withPlugin("echo run >>runs; cat reader"))
	assert.Equal(t, "run\n", harness.ReadFile(t, filepath.Join(r.Dir, "runs")))
	r.admits(t, none, r.withPlugin("cat user"))
	r.admits(t, none, r.withPlugin("if [ -e asked ]; then cat reader; else touch asked; cat revoked; fi"))
	r.refuses(t, r.stranger.Name, none, r.withPlugin("cat stranger"))
	r.list(t, none, r.withPlugin("cat revoked")).Failed("401").Hides("a-revoked-token")
	r.list(t, none, r.withPlugin("echo 'Your session has expired' >&2; exit 7")).
		Failed("credential plugin sh", "exit status 7", "Your session has expired", "context test")
}

func TestCredentialsFromAPluginAreRenewedDuringAWait(t *testing.T) {
	t.Parallel()
	r := newCredentialsRig(t)
	const roleBinding = "rbac.authorization.k8s.io/v1/RoleBinding"
	firstRights := r.List(roleBinding)[0].Text("metadata.name")
	second := r.ServiceAccount(credentialsReadRule())
	proxy := startConnectProxy(t, r.Harness, "")

	expiry := time.Now().Add(2 * time.Second)
	r.writeAnswer(t, "answer", harness.Args{"token": r.reader.Token, "expirationTimestamp": expiry.UTC().Format(time.RFC3339)})
	task := r.Start("vmi_info", harness.Args{"name": "guarded", "wait": true, "proxy": proxy.url}, r.withPlugin("cat answer"))
	r.Eventually("the task to connect and its token to expire", func() bool { return len(proxy.opened()) > 0 && time.Now().After(expiry) })

	r.writeAnswer(t, "answer", harness.Args{"token": second.Token})
	r.Delete(roleBinding, firstRights)
	r.Eventually("the first token to lose its rights", func() bool { return r.list(t, credentialsCase{}, harness.As(r.reader)).Bool("failed") })
	proxy.cutTunnels()
	require.True(t, task.Running(), task.Stdout())

	r.PatchStatus(harness.VMI, "guarded", `{phase: Running, conditions: [{type: Ready, status: "True"}]}`)
	task.Result().Unchanged().Equal("resources[0].status.phase", "Running").Hides(r.reader.Token, second.Token)
}

func TestCredentialsPluginEndsWithTheModule(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("only Linux ends a child with its parent")
	}
	r := newCredentialsRig(t)
	task := r.Start("vmi_info", nil, r.withPlugin("echo $$ >pid; exec sleep 100"))
	var pid int
	r.Eventually("the plugin to start", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.Dir, "pid"))
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid != 0
	})
	task.Signal(syscall.SIGTERM)
	task.Result().Failed()
	r.Eventually("the plugin to end", func() bool {
		stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}
