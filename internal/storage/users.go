package storage

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
)

// uses says which of the VMs and instances own or use the volume of this name. Those that are being deleted do not count.
func (v Volume) uses(name string, vms, instances []object.Object) []string {
	var uses []string
	for _, vm := range vms {
		if vm.Deleting() {
			continue
		}
		// Only the instance shows a disk that was hot-plugged for now, or removed from the VM since its start.
		attached := slices.ContainsFunc(instances, func(instance object.Object) bool {
			return ownedBy(instance, vm) && runsOn(instance, name)
		})
		switch {
		case ownedBy(v.DataVolume, vm) || ownedBy(v.Claim, vm):
			uses = append(uses, vm.Title()+" owns it")
		case attached || mounts(vm.Items("spec", "template", "spec", "volumes"), name):
			uses = append(uses, vm.Title()+" uses it")
		}
	}
	for _, instance := range instances {
		if instance.Owner(cluster.VirtualMachines.Kind) == nil && runsOn(instance, name) {
			uses = append(uses, instance.Title()+" uses it")
		}
	}
	return uses
}

func ownedBy(o, owner object.Object) bool {
	return slices.ContainsFunc(o.Items("metadata", "ownerReferences"), func(reference object.Object) bool {
		return reference.String("uid") == owner.UID()
	})
}

func runsOn(instance object.Object, name string) bool {
	phase := kubevirtv1.VirtualMachineInstancePhase(instance.String("status", "phase"))
	ended := instance.Deleting() || phase == kubevirtv1.Succeeded || phase == kubevirtv1.Failed
	return !ended && mounts(instance.Items("spec", "volumes"), name)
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
