// Package portsim simulates KubeVirt's portforward subresource. No guest exists, so
// an annotation leads each of a guest's ports to a port on this machine's loopback.
package portsim

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "kubevirt.io/api/core/v1"
	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/actions"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// Ports is an annotation of a VMI or else of its namespace, such as "22=40022,80=unroutable,81=hold":
// a loopback port, no route, and no answer. Every other port refuses connections.
const Ports = "sandbox.virtgo.kubevirt/ports"

const keepAliveTimeout = time.Minute

type server struct {
	*actions.Server
	live client.Client
}

// Install adds the subresource to VMs and VMIs.
func Install(_ context.Context, h *host.Host) error {
	s := server{actions.NewServer(h), h.Live}
	s.Advertise(metav1.APIResource{Name: actions.VMIs + "/portforward", Namespaced: true})
	for _, resource := range []string{actions.VMs, actions.VMIs} {
		path := "namespaces/{namespace}/" + resource + "/{name}/portforward/{port}"
		s.Handle(http.MethodGet, path, s.forward)
		s.Handle(http.MethodGet, path+"/tcp", s.forward)
	}
	return nil
}

// forward dials before it upgrades, as virt-api does, so a failure to connect is an ordinary Status.
func (s server) forward(w http.ResponseWriter, r *http.Request) {
	guest, err := s.dial(r.Context(), client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}, r.PathValue("port"))
	if err != nil {
		if refusal, ok := errors.AsType[actions.RefusalError](err); ok {
			err = refusal.StatusError
		}
		host.WriteError(w, err)
		return
	}
	defer guest.Close()
	socket, err := kubevirtclient.NewUpgrader().Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	defer socket.Close()
	join(socket, guest)
}

func (s server) dial(ctx context.Context, key client.ObjectKey, port string) (net.Conn, error) {
	vmi, err := s.VMI(ctx, key)
	switch {
	case err != nil:
		return nil, err
	case vmi.Is(v1.VirtualMachineInstancePaused):
		return nil, actions.Conflict(actions.VMIs, key.Name, "VMI is paused")
	case !slices.ContainsFunc(vmi.Spec.Networks, func(network v1.Network) bool { return network.Pod != nil }):
		return nil, actions.BadRequest("VMI %s is not connected to the pod network", key.Name)
	case len(vmi.Status.Interfaces) == 0:
		return nil, actions.BadRequest("no network interfaces are present")
	}
	target, err := s.target(ctx, vmi, port)
	if err != nil {
		return nil, err
	}
	cause := "connection refused"
	if number, err := strconv.ParseUint(target, 10, 16); err == nil {
		if guest, err := new(net.Dialer).DialContext(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", number)); err == nil {
			return guest, nil
		}
	}
	switch target {
	case "unroutable":
		cause = "no route to host"
	case "hold":
		select {
		case <-ctx.Done():
		case <-time.After(2 * time.Minute):
		}
		cause = "connection timed out"
	}
	return nil, apierrors.NewInternalError(fmt.Errorf("dialing VM: dial tcp %s: connect: %s", net.JoinHostPort(vmi.Status.Interfaces[0].IP, port), cause))
}

func (s server) target(ctx context.Context, vmi *virt.VMI, port string) (string, error) {
	ports, found := vmi.Annotations[Ports]
	if !found {
		var namespace corev1.Namespace
		if err := s.live.Get(ctx, client.ObjectKey{Name: vmi.Namespace}, &namespace); err != nil {
			return "", err
		}
		ports = namespace.Annotations[Ports]
	}
	for pair := range strings.SplitSeq(ports, ",") {
		if target, found := strings.CutPrefix(strings.TrimSpace(pair), port+"="); found {
			return target, nil
		}
	}
	return "", nil
}

// join ends with the first direction that does, and sends no close frame. It pings
// each second, and drops a client that has not answered for a minute.
func join(socket *websocket.Conn, guest net.Conn) {
	alive := func(string) error { return socket.SetReadDeadline(time.Now().Add(keepAliveTimeout)) }
	socket.SetPongHandler(alive)
	ended := make(chan error, 2)
	if alive("") != nil {
		return
	}
	go func() { _, err := kubevirtclient.CopyTo(socket, guest); ended <- err }()
	go func() { _, err := kubevirtclient.CopyFrom(guest, socket); ended <- err }()
	pings := time.NewTicker(time.Second)
	defer pings.Stop()
	for {
		select {
		case <-ended:
			return
		case <-pings.C:
			if socket.WriteControl(websocket.PingMessage, []byte("keep alive"), time.Now().Add(keepAliveTimeout)) != nil {
				return
			}
		}
	}
}
