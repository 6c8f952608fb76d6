package guestsim

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"
	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/actions"
)

// serveConsole ends the connection that the VMI had, and replays nothing.
func (s *simulator) serveConsole(w http.ResponseWriter, r *http.Request) {
	vmi, err := s.VMI(r.Context(), keyOf(r))
	switch {
	case err != nil:
	case !ptr.Deref(vmi.Spec.Domain.Devices.AutoattachSerialConsole, true):
		err = actions.BadRequest("No serial consoles are present.")
	case vmi.Status.Phase == v1.Failed:
		err = actions.Conflict(actions.VMIs, vmi.Name, "VMI is in %s status", v1.Failed)
	case !vmi.IsRunning():
		err = actions.BadRequest("VMI is not running")
	}
	if refusal, ok := errors.AsType[actions.RefusalError](err); ok {
		err = refusal.StatusError
	}
	if err != nil {
		host.WriteError(w, err)
		return
	}
	socket, err := kubevirtclient.NewUpgrader().Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	console := kubevirtclient.NewWebsocketStreamer(socket, nil).AsConn()
	defer console.Close()
	if earlier, had := s.consoles.Swap(vmi.UID, console); had {
		earlier.(net.Conn).Close()
	}
	defer s.consoles.CompareAndDelete(vmi.UID, console)
	login(console, vmi.Name)
}

// login admits anybody, to a shell that knows no command. It echoes all but the password.
func login(console io.ReadWriter, hostname string) {
	const (
		asksUser = iota
		asksPassword
		inShell
	)
	state, keys := asksUser, bufio.NewReader(console)
	for {
		typed, err := keys.ReadString('\r')
		if err != nil {
			return
		}
		switch typed = strings.TrimSuffix(typed, "\r"); {
		case state == asksPassword:
			state, typed = inShell, ""
		case state == asksUser && typed != "":
			state = asksPassword
		case state == inShell && typed == "exit":
			state = asksUser
		case state == inShell && typed != "":
			typed += "\r\n-bash: " + typed + ": command not found"
		}
		fmt.Fprint(console, typed, "\r\n", []string{hostname + " login: ", "Password: ", "\x1b[?2004h\x1b[1m$\x1b[0m "}[state])
	}
}
