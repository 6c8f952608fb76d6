package vmspec

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// pciTopology fixes the guest's device addresses. KubeVirt adds it, and copies it back from a running VMI.
const pciTopology = "kubevirt.io/pci-topology-version"

// keepIdentity puts back what the cluster gave a VM, and what its guest, DHCP leases and licences know it by.
func (w Wanted) keepIdentity(vm, stored object.Object) {
	keep := func(path ...string) {
		if value := stored.Get(path...); value != nil && vm.Get(path...) == nil {
			vm.Set(value, path...)
		}
	}
	// Not even null removes these two: KubeVirt would write them again, and no run would ever be the last.
	keep(inVMISpec("domain.firmware.uuid")...)
	keep("spec", "template", "metadata", "annotations", pciTopology)
	if serial := inVMISpec("domain.firmware.serial"); !removes(w.patch, serial...) {
		keep(serial...)
	}
	for _, metadata := range [][]string{{"metadata"}, {"spec", "template", "metadata"}} {
		for _, path := range [][]string{append(slices.Clip(metadata), "labels"), append(slices.Clip(metadata), "annotations")} {
			if !clears(w.patch, path...) {
				continue
			}
			for key := range stored.Map(path...) {
				if virt.ManagedKey(key) {
					keep(append(slices.Clip(path), key)...)
				}
			}
		}
	}
	w.keepMACs(vm, stored)
	vm.KeepFinalizers(stored)
}

func (w Wanted) keepMACs(vm, stored object.Object) {
	const key = "macAddress"
	nics := interfaces.items(vm)
	for _, nic := range nics {
		name := interfaces.nameOf(nic)
		assigned := interfaces.find(stored, name).String(key)
		removed := slices.ContainsFunc(w.given(interfaces), func(given object.Object) bool {
			return interfaces.nameOf(given) == name && removes(given, key)
		})
		taken := slices.ContainsFunc(nics, func(other object.Object) bool { return strings.EqualFold(other.String(key), assigned) })
		if assigned != "" && nic.String(key) == "" && !removed && !taken {
			nic[key] = assigned
		}
	}
}
