package e2e

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// The tests with a real sshd are in the folder collection.

// greeter stands for a guest's sshd, as far as its first line.
func greeter(t *testing.T) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprint(connection, "SSH-2.0-the-guest\r\n")
			go func() {
				_, _ = connection.Read(make([]byte, 1)) // The client's own first line.
				connection.Close()
			}()
		}
	}()
	return listener.Addr().(*net.TCPAddr).Port
}

func TestTunnelGivesSSHTheCause(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	ports := fmt.Sprintf(`annotations: {sandbox.virtgo.kubevirt/ports: "22=%d,80=unroutable,81=hold"}`, greeter(t))
	for _, name := range []string{"web", "paused", "gone"} {
		plantGuest(h, name, ports, `interfaces: [{name: default, ipAddress: 10.0.0.1}]`, true)
	}
	h.PatchStatus(harness.VMI, "paused", `conditions: [{type: Paused, status: "True"}]`)

	// ssh runs as under Ansible: ControlPersist makes it discard the command's standard error.
	tunnel := func(config, name string, options ...harness.Option) func(port int, options ...harness.Option) *harness.Output {
		listed := askInventory(h, "{namespaces: [$NS], ssh_tunnel: true, host_format: '{name}', "+config+"}", options...).OK()
		args := strings.Replace(listed.Text("hosts[name="+name+"].tunnel.ssh_args"), "=virtgo_kubevirt ", "="+harness.Executable(t)+" ", 1)
		return func(port int, options ...harness.Option) *harness.Output {
			flags := "-o ControlMaster=auto -o ControlPersist=1 -o ControlPath=socket"
			if port == 22 {
				flags += " -v"
			}
			command := fmt.Sprintf("ssh -F %s -o IdentityFile=none -o UserKnownHostsFile=none %s %s -p %d guest true", os.DevNull, flags, args, port)
			return h.Command([]string{"sh", "-c", command}, append([]harness.Option{harness.Env("ANSIBLE_TIMEOUT", "100")}, options...)...)
		}
	}
	const reached = "remote software version the-guest"
	account := h.LeastPrivileged("inventory")
	ssh := tunnel("", "web")
	ssh(22, harness.As(account)).Shows(reached)
	ssh(23).Failed("port 23 of "+h.Namespace+"/web", "the guest refused the connection", "10.0.0.1:23")
	ssh(80).Failed("no route to the guest")
	ssh(81, harness.Env("ANSIBLE_TIMEOUT", "1")).Failed("no answer within 800ms", "NetworkPolicy")
	ssh(23, harness.As(h.ServiceAccount())).Failed("403", "virtualmachineinstances/portforward")
	ssh(23, harness.NoCredentials).Failed("no cluster is configured")
	tunnel("", "paused")(23).Failed("VMI is paused")

	gone := tunnel("", "gone", harness.Through(h.Proxy()))
	gone(22, harness.As(account)).Shows(reached)
	stopped := tunnel("", "gone")
	h.Patch(harness.VMI, "gone", `metadata: {finalizers: null}`)
	h.Delete(harness.VMI, "gone")
	h.WaitGone(harness.VMI, "gone")
	stopped(23).Failed("the VM is not running")
	plantGuest(h, "gone", ports, `interfaces: [{name: default, ipAddress: 10.0.0.1}]`, true)
	gone(23).Failed("it was found at", "where that VM is not running")

	// The administrator's kubeconfig is in the environment, and must not stand in for the token.
	withToken := tunnel(fmt.Sprintf("host: %q, ca_cert: %q, api_key: %q", h.Config.Host, h.CAFile(), account.Token), "web")
	withToken(23).Failed("set K8S_AUTH_API_KEY in the environment")
	withToken(23, harness.Env("K8S_AUTH_API_KEY", "an-expired-token")).Failed("401").Hides("an-expired-token")
	withToken(22, harness.Env("K8S_AUTH_API_KEY", account.Token)).Shows(reached).Hides(account.Token)

	const awkward = `it's 100% "my" $HOME; {{ x }}/config`
	h.WriteFile(awkward, harness.ReadFile(t, account.Kubeconfig))
	tunnel(fmt.Sprintf("kubeconfig: %q", awkward), "web")(22, harness.NoCredentials).Shows(reached)
}
