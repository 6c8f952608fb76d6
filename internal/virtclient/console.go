package virtclient

import (
	"context"
	"net"
	"time"

	"github.com/gorilla/websocket"
	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"
	kubevirtsubresources "kubevirt.io/client-go/subresources"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// pingEvery keeps a load balancer from cutting the connection to a guest that is silent. KubeVirt sends no pings.
const pingEvery = 20 * time.Second

// Console connects to a VMI's serial console. KubeVirt then disconnects whoever had it.
func (c Client) Console(ctx context.Context, vmi object.Ref) (net.Conn, error) {
	call := client.Call{Step: "connect to the serial console of " + vmi.String(), APIVersion: subresources}
	socket, err := c.api.Socket(ctx, call, below(vmi, "console"), nil, kubevirtsubresources.PlainStreamProtocolName)
	if err != nil {
		return nil, err
	}
	go keepAlive(socket, time.Tick(pingEvery))
	return kubevirtclient.NewWebsocketStreamer(socket, nil).AsConn(), nil
}

// keepAlive pings until the socket is closed.
func keepAlive(socket *websocket.Conn, ticks <-chan time.Time) {
	for range ticks {
		if socket.WriteControl(websocket.PingMessage, nil, time.Time{}) != nil {
			return
		}
	}
}

// Screenshot returns an image of a VMI's screen.
func (c Client) Screenshot(ctx context.Context, vmi object.Ref) ([]byte, error) {
	call := client.Call{Step: "take a screenshot of " + vmi.String(), APIVersion: subresources}
	return c.api.ReadBytes(ctx, call, below(vmi, "vnc/screenshot"), nil)
}

// below is the path of a subresource of a VM or VMI.
func below(ref object.Ref, subresource string) string {
	return ref.At(subresources).Named(ref.Namespace, ref.Name).Path() + "/" + subresource
}
