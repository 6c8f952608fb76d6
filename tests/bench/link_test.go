package bench

import (
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/harness"
)

// distant returns a kubeconfig that reaches the sandbox over a link with this
// round-trip time. It delays TCP, so the TCP and TLS handshakes pay for it too.
func distant(b *testing.B, h *harness.Harness, roundTrip time.Duration) *clientcmdapi.Config {
	b.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = listener.Close() })
	server := strings.TrimSuffix(strings.TrimPrefix(h.Config.Host, "https://"), "/")

	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				time.Sleep(roundTrip)
				far, err := net.Dial("tcp", server)
				if err != nil {
					_ = near.Close()
					return
				}
				go relay(far, near, roundTrip/2)
				relay(near, far, roundTrip/2)
			}()
		}
	}()

	config, err := clientcmd.LoadFromFile(h.Kubeconfig)
	require.NoError(b, err)
	for _, cluster := range config.Clusters {
		cluster.Server = "https://" + listener.Addr().String()
	}
	return config
}

// withSlowPlugin returns the kubeconfig with a credential plugin that takes 0.5 s, as those of cloud providers do, for an administrator's token.
func withSlowPlugin(b *testing.B, h *harness.Harness, config *clientcmdapi.Config) *clientcmdapi.Config {
	b.Helper()
	const version = "client.authentication.k8s.io/v1"
	account := h.ServiceAccount()
	h.Create(harness.Args{
		"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRoleBinding", "metadata": harness.Args{"name": h.Namespace},
		"roleRef":  harness.Args{"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "cluster-admin"},
		"subjects": []any{harness.Args{"kind": "User", "name": account.Name}},
	})
	answer := h.WriteFile("credential.json", fmt.Sprintf(`{"apiVersion":%q,"kind":"ExecCredential","status":{"token":%q}}`, version, account.Token))
	config = config.DeepCopy()
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: version, Command: "sh", Args: []string{"-c", `sleep 0.5; cat "$0"`, answer}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
		}}
	}
	return config
}

// relay delivers what arrives a fixed time later, without limiting how much is on its way.
func relay(to, from net.Conn, delay time.Duration) {
	type packet struct {
		due  time.Time
		data []byte
	}
	onTheWay := make(chan packet, 1024)
	go func() {
		defer close(onTheWay)
		for {
			buffer := make([]byte, 32<<10)
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			onTheWay <- packet{time.Now().Add(delay), buffer[:n]}
		}
	}()
	for p := range onTheWay {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // a broken link shows as a failed task
	}
	_ = to.Close()
}
