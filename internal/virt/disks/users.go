package disks

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// Uses says which of the VMs and VMIs own or use the volume of this name. Those that are being deleted do not count.
func (v Volume) Uses(name string, vms, vmis []object.Object) []string {
	var uses []string
	for _, vm := range vms {
		if vm.Deleting() {
			continue
		}
		// Only the VMI shows a disk that was hot-plugged for now, or removed from the VM since its start.
		attached := slices.ContainsFunc(vmis, func(vmi object.Object) bool {
			return ownedBy(vmi, vm) && runsOn(vmi, name)
		})
		switch {
		case ownedBy(v.DataVolume, vm) || ownedBy(v.PVC, vm):
			uses = append(uses, vm.Title()+" owns it")
		case attached || mounts(vm.Items("spec", "template", "spec", "volumes"), name):
			uses = append(uses, vm.Title()+" uses it")
		}
	}
	for _, vmi := range vmis {
		if vmi.Owner(virt.VMs.Kind) == nil && runsOn(vmi, name) {
			uses = append(uses, vmi.Title()+" uses it")
		}
	}
	return uses
}

func ownedBy(o, owner object.Object) bool {
	return slices.ContainsFunc(o.Items("metadata", "ownerReferences"), func(reference object.Object) bool {
		return reference.String("uid") == owner.UID()
	})
}

func runsOn(vmi object.Object, name string) bool {
	phase := kubevirtv1.VirtualMachineInstancePhase(vmi.String("status", "phase"))
	ended := vmi.Deleting() || phase == kubevirtv1.Succeeded || phase == kubevirtv1.Failed
	return !ended && mounts(vmi.Items("spec", "volumes"), name)
}

// mounts takes the volumes of a pod or of a guest.
func mounts(volumes []object.Object, name string) bool {
	return slices.ContainsFunc(volumes, func(volume object.Object) bool {
		return slices.Contains([]string{
			volume.String("persistentVolumeClaim", "claimName"),
			volume.String("dataVolume", "name"),
			volume.String("ephemeral", "persistentVolumeClaim", "claimName"),
			volume.String("memoryDump", "claimName"),
		}, name)
	})
}
