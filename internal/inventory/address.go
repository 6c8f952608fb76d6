package inventory

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/tunnel"
	"virtgo.kubevirt/internal/virt/status"
)

const (
	portSSH        = 22
	portWinRMHTTP  = 5985
	portWinRMHTTPS = 5986
)

// reach sets the variables that say how to connect to a VMI.
func (b *builder) reach(host *Host, vmi *vm) {
	nic := b.chooseInterface(vmi)
	addresses := vmi.addressesOn(nic)
	addressed := len(addresses) > 0 || nic.String("ipAddress") != ""

	connection, given := b.connections[host.Name]
	isDefault := !given && isWindows(vmi)
	if isDefault {
		connection = b.WindowsConnection
	}
	ports := guestPorts(connection)
	tunneled := b.SSHTunnel && slices.Contains(ports, portSSH) && statusField[string](vmi, "phase") == "Running"
	if !addressed && !tunneled {
		return
	}
	if isDefault {
		host.Vars["ansible_connection"], b.connections[host.Name] = connection, connection
	}

	var address string
	var port, guestPort int
	switch meta := &vmi.Metadata; {
	case addressed && b.usesSecondaryDNS():
		address = b.qualify(b.NetworkName + "." + meta.Name + "." + meta.Namespace + ".vm")
	case b.needsServices() && !tunneled:
		address, port, guestPort = b.serviceAddress(vmi, ports)
	}
	if address == "" && len(addresses) > 0 {
		address = addresses[0]
	}
	if address != "" {
		host.Vars["ansible_host"] = address
	}
	if port != 0 {
		host.Vars["ansible_port"] = port
		setScheme(host, connection, port, guestPort)
	} else if b.UnsetAnsiblePort && (address != "" || tunneled) {
		host.Vars["ansible_port"] = nil
	}
	if tunneled {
		guest := tunnel.Guest{Namespace: vmi.Metadata.Namespace, Name: vmi.Metadata.Name, UID: vmi.ownerUID()}
		host.Tunnel = &Tunnel{Alias: guest.Alias(), SSHArgs: b.route.SSHArgs(guest)}
	}
}

// addressesOn returns the addresses at which one of a VMI's interfaces can be reached.
func (m *vm) addressesOn(nic object.Object) []string {
	var networks []any
	for _, network := range m.Spec.Networks {
		networks = append(networks, map[string]any{"pod": network.Pod})
	}
	return status.Addresses(object.Object{
		"spec": map[string]any{"networks": networks}, "status": map[string]any{"interfaces": []any{map[string]any(nic)}},
	})
}

// setScheme corrects Ansible's guess, which is HTTP for the port 5985 and HTTPS for any other.
func setScheme(host *Host, connection string, port, guestPort int) {
	if guestPort != portWinRMHTTP && (guestPort != portWinRMHTTPS || port != portWinRMHTTP) {
		return
	}
	variable, scheme := "ansible_winrm_scheme", "https"
	if strings.HasSuffix(connection, "psrp") {
		variable = "ansible_psrp_protocol"
	}
	if guestPort == portWinRMHTTP {
		scheme = "http"
	}
	host.Vars[variable] = scheme
}

// chooseInterface returns nil if the VMI has no such interface.
func (b *builder) chooseInterface(vmi *vm) object.Object {
	for _, nic := range statusField[[]object.Object](vmi, "interfaces") {
		name := nic.String("name")
		if name != "" {
			b.networks[name] = true
		}
		if b.NetworkName == "" || b.NetworkName == name {
			return nic
		}
	}
	return nil
}

func isWindows(vmi *vm) bool {
	if id := statusField[struct {
		ID *string `json:"id"`
	}](vmi, "guestOSInfo").ID; id != nil {
		return *id == "mswindows"
	}
	for _, key := range []string{"kubevirt.io/cluster-preference-name", "kubevirt.io/preference-name", "vm.kubevirt.io/os"} {
		if value, found := vmi.Metadata.Annotations[key]; found {
			return strings.HasPrefix(value, "windows")
		}
	}
	return false
}

// guestPorts are those that a connection plugin talks to, the preferred one first.
func guestPorts(connection string) []int {
	switch connection[strings.LastIndex(connection, ".")+1:] {
	case "", "ssh", "smart":
		return []int{portSSH}
	case "winrm", "psrp":
		return []int{portWinRMHTTPS, portWinRMHTTP}
	default:
		return nil
	}
}

func (b *builder) qualify(name string) string {
	if b.domain == "" {
		return name
	}
	return name + "." + b.domain
}
