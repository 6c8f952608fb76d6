package vm

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/object"
)

// Volumes returns a VM's volumes. They share their contents with it.
func Volumes(vm object.Object) []object.Object { return volumes.items(vm) }

// Volume returns the volume of that name, or nil.
func Volume(vm object.Object, name string) object.Object { return volumes.find(vm, name) }

// Disk returns the disk of that name, or nil.
func Disk(vm object.Object, name string) object.Object { return disks.find(vm, name) }

// IsTemplated reports whether a claim comes from one of a VM's dataVolumeTemplates.
func IsTemplated(vm object.Object, claim string) bool { return templates.find(vm, claim) != nil }

// Plug adds a volume and its disk to a VM, after all others.
func Plug(vm, volume, disk object.Object) {
	volumes.merge(vm, volume)
	disks.merge(vm, disk)
}

// Unplug removes a volume and its disk from a VM.
func Unplug(vm object.Object, name string) {
	volumes.remove(vm, name)
	disks.remove(vm, name)
}

// Declares reports whether the VM's own task has declared a hotpluggable volume of that name.
func Declares(vm object.Object, name string) bool {
	return slices.Contains(strings.Split(vm.Annotation(DeclaredVolumes), ","), name)
}

// Undeclare makes a volume one that the VM's own task keeps although it does not list it.
func Undeclare(vm object.Object, name string) {
	others := slices.DeleteFunc(strings.Split(vm.Annotation(DeclaredVolumes), ","), func(other string) bool { return other == name || other == "" })
	if len(others) == 0 {
		vm.Remove("metadata", "annotations", DeclaredVolumes)
	} else {
		vm.Set(strings.Join(others, ","), "metadata", "annotations", DeclaredVolumes)
	}
}
