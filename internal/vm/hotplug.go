package vm

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/object"
)

// DeclaredVolumes is the annotation that lists, with commas, the hotpluggable volumes which a task
// declared. Nothing else tells them from those that were hot-plugged later.
const DeclaredVolumes = "virtgo.kubevirt/declared-hotpluggable-volumes"

// keepHotPlugged puts back the volumes, with their disks, that were plugged in outside the task, and
// records those that the task declares. It returns the names of the volumes put back.
func (w Wanted) keepHotPlugged(vm, stored object.Object) []string {
	recorded := strings.FieldsFunc(stored.Annotation(DeclaredVolumes), func(r rune) bool { return r == ',' })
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
		case omitted && !slices.Contains(disks.names(w.given(disks)), name):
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
	slices.Sort(declared)
	if declared != nil {
		vm.Set(strings.Join(declared, ","), "metadata", "annotations", DeclaredVolumes)
	} else {
		vm.Remove("metadata", "annotations", DeclaredVolumes)
	}
	return kept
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
