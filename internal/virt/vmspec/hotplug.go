package vmspec

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// DeclaredVolumes is the annotation that lists, with commas, the hotpluggable volumes which a task
// declared. Nothing else tells them from those that were hot-plugged later.
const DeclaredVolumes = "virtgo.kubevirt/declared-hotpluggable-volumes"

// keepHotPlugged puts back the volumes, with their disks, that were plugged in outside the task, and
// records those that the task declares. It returns the names of the volumes put back.
func (w Wanted) keepHotPlugged(vm, stored object.Object) []string {
	recorded := declaredIn(stored)
	given := volumes.names(w.given(volumes))

	var foreign, kept []string
	for _, volume := range volumes.items(stored) {
		name := volumes.nameOf(volume)
		omitted := volumes.find(vm, name) == nil
		switch {
		case !Hotpluggable(volume) || slices.Contains(given, name):
		case !slices.Contains(recorded, name):
			foreign = append(foreign, name)
			if omitted {
				kept = append(kept, name)
			}
		// A CD-ROM drive outlasts its medium.
		case omitted && disks.find(vm, name)["cdrom"] == nil && !slices.Contains(disks.names(w.given(disks)), name):
			disks.remove(vm, name)
		}
	}
	volumes.putBack(vm, stored, foreign)
	disks.putBack(vm, stored, foreign)

	var declared []string
	for _, volume := range volumes.items(vm) {
		if name := volumes.nameOf(volume); Hotpluggable(volume) && (slices.Contains(given, name) || slices.Contains(recorded, name)) {
			declared = append(declared, name)
		}
	}
	declare(vm, declared)
	return kept
}

func declaredIn(vm object.Object) []string {
	return strings.FieldsFunc(vm.Annotation(DeclaredVolumes), func(r rune) bool { return r == ',' })
}

func declare(vm object.Object, names []string) {
	if len(names) == 0 {
		vm.Remove("metadata", "annotations", DeclaredVolumes)
		return
	}
	slices.Sort(names)
	vm.Set(strings.Join(names, ","), "metadata", "annotations", DeclaredVolumes)
}

// Declares reports whether the VM's own task has declared a hotpluggable volume of that name.
func Declares(vm object.Object, name string) bool { return slices.Contains(declaredIn(vm), name) }

// Undeclare makes a volume one that the VM's own task keeps although it does not list it.
func Undeclare(vm object.Object, name string) {
	declare(vm, slices.DeleteFunc(declaredIn(vm), func(other string) bool { return other == name }))
}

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

// Hotpluggable reports whether a volume can be plugged into a running guest.
func Hotpluggable(volume object.Object) bool {
	for source := range volume {
		if volume.Bool(source, "hotpluggable") {
			return true
		}
	}
	return false
}
