package bench

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"virtgo.kubevirt/tests/harness"
)

// distant returns a kubeconfig that reaches the sandbox over a link with this
// round-trip time. It delays TCP, so the TCP and TLS handshakes pay for it too.
func distant(b *testing.B, h *harness.Harness, roundTrip time.Duration) harness.Option {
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
	return harness.Kubeconfig(h.WriteKubeconfig(config))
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
