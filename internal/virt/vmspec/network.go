package vmspec

import (
	"cmp"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
)

// Binding is how KubeVirt connects a guest that names no network to the pod network.
type Binding string

// The bindings that KubeVirt gives by default.
const (
	Bridge     Binding = "bridge"
	Masquerade Binding = "masquerade"
	// Unconnected is that of a guest which gets no pod network after all, as a preference can say.
	Unconnected Binding = "none"
)

// podNetworkName is what KubeVirt calls the pod network that it adds.
const podNetworkName = "default"

// BindingOf returns the binding that KubeVirt has given the VMI of a VM that names no network, or "" if the VMI does not tell.
func BindingOf(vmi object.Object) Binding {
	switch nics := vmi.Items("spec", "domain", "devices", "interfaces"); {
	case vmi != nil && len(nics) == 0:
		return Unconnected
	case len(nics) != 1 || nics[0].String("name") != podNetworkName:
		return ""
	case nics[0][string(Masquerade)] != nil:
		return Masquerade
	default:
		return Bridge
	}
}

// DefaultBinding returns the binding that the KubeVirt resource sets for the cluster.
func DefaultBinding(kubevirt object.Object) Binding {
	return cmp.Or(Binding(kubevirt.String("spec", "configuration", "network", "defaultNetworkInterface")), Bridge)
}

// WithBinding tells what is wanted how the VM's default pod network is connected. See [Merged.NeedsBinding].
func (w Wanted) WithBinding(binding Binding) Wanted {
	w.binding = binding
	return w
}

func autoattachPath() []string { return inVMISpec("domain.devices.autoattachPodInterface") }

// hasDefaultNetwork reports whether KubeVirt adds the pod network, which it does only to a VM that names no network.
func hasDefaultNetwork(vm object.Object) bool {
	return vm != nil && len(interfaces.items(vm)) == 0 && len(networks.items(vm)) == 0 && vm.Get(autoattachPath()...) != false
}

// isPrimary reports whether a network is the pod network, or takes its place.
func isPrimary(network object.Object) bool {
	return network["pod"] != nil || network.Bool("multus", "default")
}

// spellPodNetwork writes out the pod network that a VM has by default, before the interfaces option takes it away by
// naming another. It reports whether that took the binding.
func (w Wanted) spellPodNetwork(vm, before object.Object) bool {
	added := w.given(interfaces)
	if len(added) == 0 || !hasDefaultNetwork(before) || !hasDefaultNetwork(vm) || w.replaces(networks) || w.replaces(interfaces) ||
		w.drops(interfaces, podNetworkName) || slices.ContainsFunc(w.given(networks), func(network object.Object) bool {
		return isPrimary(network) != (networks.nameOf(network) == podNetworkName) || network.Bool("multus", "default")
	}) {
		return false
	}
	if w.binding != Unconnected {
		interfaces.merge(vm, object.Object{"name": podNetworkName, string(cmp.Or(w.binding, Masquerade)): map[string]any{}})
		networks.merge(vm, object.Object{"name": podNetworkName, "pod": map[string]any{}})
	}
	return true
}

// losesPodNetwork reports whether lists that replace the stored ones leave out the pod network that the VM had by default.
func (w Wanted) losesPodNetwork(vm, stored object.Object) bool {
	named := networks.items(vm)
	return hasDefaultNetwork(stored) && len(named) > 0 && !slices.ContainsFunc(named, isPrimary) &&
		w.binding != Unconnected && !w.drops(interfaces, podNetworkName)
}

func isUnplugged(nic object.Object) bool {
	return nic.String("state") == string(kubevirtv1.InterfaceStateAbsent)
}

// removeInterface leaves the removal to KubeVirt where that unplugs it from the running guest. Its own
// state absent is only for a secondary network with a bridge, and it refuses any other.
func removeInterface(vm, stored object.Object, name string) {
	nic := interfaces.find(vm, name)
	switch {
	case nic == nil && networks.find(vm, name) == nil && (name != podNetworkName || !hasDefaultNetwork(vm)):
		return
	case stored.Bool("status", "created") && nic[string(Bridge)] != nil && networks.find(vm, name) != nil && !isPrimary(networks.find(vm, name)):
		nic["state"] = string(kubevirtv1.InterfaceStateAbsent)
	default:
		interfaces.remove(vm, name)
		networks.remove(vm, name)
	}
	// KubeVirt would put the pod network in the place of the last interface.
	if !slices.ContainsFunc(interfaces.items(vm), func(other object.Object) bool { return !isUnplugged(other) }) {
		vm.Set(false, autoattachPath()...)
	}
}

// dropUnplugged leaves out the interfaces with state absent that the VM no longer has.
// KubeVirt removes one once it is unplugged, so every later run would add it again.
func dropUnplugged(vm, stored object.Object) {
	for _, nic := range interfaces.items(vm) {
		if name := interfaces.nameOf(nic); isUnplugged(nic) && interfaces.find(stored, name) == nil {
			interfaces.remove(vm, name)
			networks.remove(vm, name)
		}
	}
}
