package service

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// Port is one port of a Service, as an option and in the result.
type Port struct {
	// The Service's port.
	Port int `option:"port,required" json:"port"`
	// The guest's port. The default is `port`.
	TargetPort int `option:"target_port" json:"target_port"`
	// The port on every node, for the types `NodePort` and `LoadBalancer`. If not given, the cluster assigns one, which then stays.
	NodePort int `option:"node_port" json:"node_port,omitzero"`
	// The protocol.
	Protocol string `option:"protocol" default:"TCP" choices:"TCP,UDP,SCTP" json:"protocol"`
	// Name of the port. A new one is named like `tcp-22` by default.
	Name string `option:"name" json:"name"`
}

func (p Port) target() int { return cmp.Or(p.TargetPort, p.Port) }

// mergePorts returns the wanted ports, with what the cluster and others gave those that are already there.
func mergePorts(wanted []Port, stored []object.Object) []object.Object {
	merged := make([]object.Object, len(wanted))
	for i, port := range wanted {
		entry := object.Merge(nil, counterpart(port, wanted, stored))
		if port.Name != "" || entry["name"] == nil && (len(entry) == 0 || len(wanted) > 1) {
			entry["name"] = cmp.Or(port.Name, fmt.Sprintf("%s-%d", strings.ToLower(port.Protocol), port.Port))
		}
		entry["port"], entry["targetPort"], entry["protocol"] = int64(port.Port), int64(port.target()), port.Protocol
		takenOver := slices.ContainsFunc(wanted, func(other Port) bool {
			return other.Protocol == port.Protocol && int64(other.NodePort) == entry.Int("nodePort")
		})
		if port.NodePort != 0 {
			entry["nodePort"] = int64(port.NodePort)
		} else if takenOver {
			delete(entry, "nodePort")
		}
		merged[i] = entry
	}
	return merged
}

// counterpart finds the stored port with the same number, or else the one of that name if no other wanted port is it.
func counterpart(port Port, wanted []Port, stored []object.Object) object.Object {
	same := func(port Port, entry object.Object) bool {
		return int64(port.Port) == entry.Int("port") && port.Protocol == entry.String("protocol")
	}
	var renumbered object.Object
	for _, entry := range stored {
		if same(port, entry) {
			return entry
		}
		if port.Name != "" && port.Name == entry.String("name") && !slices.ContainsFunc(wanted, func(other Port) bool { return same(other, entry) }) {
			renumbered = entry
		}
	}
	return renumbered
}

func portsOf(service object.Object) []Port {
	ports := []Port{}
	for _, entry := range service.Items("spec", "ports") {
		ports = append(ports, Port{
			Port: int(entry.Int("port")), TargetPort: int(entry.Int("targetPort")), NodePort: int(entry.Int("nodePort")),
			Protocol: entry.String("protocol"), Name: entry.String("name"),
		})
	}
	return ports
}

// unreachable says why traffic to the ports would not get from the pod to the guest, or returns "".
func unreachable(vm object.Object, ports []Port) string {
	spec := vm.Map("spec", "template", "spec")
	networks := spec.Items("networks")
	onPod := slices.IndexFunc(networks, func(network object.Object) bool { return network["pod"] != nil || network.Bool("multus", "default") })
	if onPod < 0 && (networks != nil || spec.Get("domain", "devices", "autoattachPodInterface") == false) {
		return "it is not on the pod network"
	}
	for _, nic := range spec.Items("domain", "devices", "interfaces") {
		open := nic.Items("ports")
		if onPod < 0 || nic.String("name") != networks[onPod].String("name") || nic["masquerade"] == nil || open == nil || nic["portRanges"] != nil {
			continue
		}
		for _, port := range ports {
			if !slices.ContainsFunc(open, func(o object.Object) bool {
				return o.Int("port") == int64(port.target()) && strings.EqualFold(cmp.Or(o.String("protocol"), "TCP"), port.Protocol)
			}) {
				return fmt.Sprintf("its interface %s lets in only the ports that it lists, and %s %d is not one", nic.String("name"), port.Protocol, port.target())
			}
		}
	}
	return ""
}
