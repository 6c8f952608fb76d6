package vmspec

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// The states of an item.
const (
	present = "present"
	absent  = "absent"
)

// removal is an item of disks, interfaces or datavolumes with state absent.
type removal struct {
	option string
	list   namedList
	name   string
}

// takeState removes our state from an item, and reports whether it is absent. An interface keeps the states that are KubeVirt's.
func (b *builder) takeState(option string, list namedList, item map[string]any) bool {
	switch state := item["state"]; {
	case state == present || state == absent:
		delete(item, "state")
		return state == absent
	case list == interfaces:
	case state == nil:
		delete(item, "state")
	default:
		b.fail("%s.state must be present or absent", option)
	}
	return false
}

// checkRemovals refuses a task that both gives and removes one thing. A definition is overridden, as by any option.
func (b *builder) checkRemovals() {
	for _, gone := range b.wanted.removals {
		for _, next := range b.wanted.additions {
			if gone.covers(next.list, next.item) {
				b.fail("%s removes %s, which %s gives", gone.option, gone.name, next.option)
				break
			}
		}
		for _, list := range []namedList{templates, volumes, disks} {
			if slices.ContainsFunc(list.items(b.explicit), func(item object.Object) bool { return gone.covers(list, item) }) {
				b.fail("%s removes %s, which %s gives", gone.option, gone.name, optionPath(string(list)))
				break
			}
		}
	}
}

func (r removal) covers(list namedList, item object.Object) bool {
	if r.list == templates && list == volumes {
		return PVCOf(item) == r.name
	}
	return (list == r.list || r.list == disks && list == volumes) && list.nameOf(item) == r.name
}

// drops reports whether the task removes that item.
func (w Wanted) drops(list namedList, name string) bool {
	return slices.ContainsFunc(w.removals, func(gone removal) bool { return gone.list == list && gone.name == name })
}

// removeItems takes out of vm what the task wants absent, and notes the PVCs that the stored VM loses by it.
func (w Wanted) removeItems(vm, stored object.Object, merged *Merged) {
	var left []string
	for _, gone := range w.removals {
		if gone.list == interfaces {
			noteOtherCase(gone, stored, merged)
			removeInterface(vm, stored, gone.name)
			continue
		}
		for _, volume := range volumes.items(vm) {
			name := volumes.nameOf(volume)
			switch {
			case gone.covers(volumes, volume), gone.list == templates && name == VolumeName(gone.name) && Replaces(vm, volume, gone.name):
				detach(vm, name)
				left = append(left, PVCOf(volume))
			case gone.list == disks && PVCOf(volume) == gone.name && disks.find(stored, gone.name) == nil:
				merged.notef("%s removes nothing: %s is the PVC of the disk %s, so give that name", gone.option, gone.name, name)
			case gone.list == templates && (name == gone.name || MovedFrom(PVCOf(volume), gone.name)) && !attaches(stored, gone.name) &&
				!slices.Contains(volumes.names(w.given(volumes)), name):
				merged.notef("%s removes nothing: the volume %s is not on a DataVolume of that name; if that volume is meant, add {name: %[2]s, state: absent} to disks",
					gone.option, name)
			}
		}
		if gone.list == disks {
			detach(vm, gone.name)
			left = append(left, PVCOf(volumes.find(stored, gone.name)))
		} else {
			left = append(left, gone.name)
		}
	}
	for _, pvc := range left {
		if pvc == "" || attaches(vm, pvc) {
			continue
		}
		templates.remove(vm, pvc)
		if attaches(stored, pvc) && !slices.Contains(merged.Released, pvc) {
			merged.Released = append(merged.Released, pvc)
		}
	}
	merged.HotPlugged = slices.DeleteFunc(merged.HotPlugged, func(name string) bool { return volumes.find(vm, name) == nil })
}

// noteOtherCase is for interfaces, whose names may have capitals, so that no rule for names finds the mistake.
func noteOtherCase(gone removal, stored object.Object, merged *Merged) {
	names := interfaces.names(interfaces.items(stored))
	if at := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, gone.name) }); at >= 0 && !slices.Contains(names, gone.name) {
		merged.notef("%s removes nothing: there is no interface %s; did you mean %s?", gone.option, gone.name, names[at])
	}
}

func detach(vm object.Object, name string) {
	Unplug(vm, name)
	filesystems.remove(vm, name)
	Undeclare(vm, name)
}

func attaches(vm object.Object, pvc string) bool {
	return slices.ContainsFunc(volumes.items(vm), func(volume object.Object) bool { return PVCOf(volume) == pvc })
}
