package vmspec

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// RestoringHotplug is the annotation that lists, with commas, the volumes which a restore or clone under way
// makes plain ones although they were hotpluggable. Whichever task comes next can then repair them.
const RestoringHotplug = "virtgo.kubevirt/restoring-hotpluggable-volumes"

// isRestored reports whether the name of a volume's disk shows that a restore made it. By default KubeVirt
// names those restore-<UID of the restore>-<volume> (pkg/storage/snapshot/restore.go). The UID need not be the
// last restore's: one that restores in place keeps the names that an earlier one gave.
func isRestored(vm, volume object.Object) bool {
	const uidLength = 36
	uid, hasPrefix := strings.CutPrefix(PVCOf(volume), "restore-")
	uid, hasSuffix := strings.CutSuffix(uid, "-"+volumes.nameOf(volume))
	return virt.WasRestored(vm) && hasPrefix && hasSuffix && len(uid) == uidLength
}

func (w Wanted) knowsRestored(vm, volume object.Object) bool {
	return isRestored(vm, volume) || slices.Contains(w.restoredPVCs, PVCOf(volume))
}

// onRestoredDisks points the task's volumes and templates at the disks that a restore has put in their
// place. As written they would bring back the old disks, or import fresh ones. It also returns those volumes' names.
func (w Wanted) onRestoredDisks(stored object.Object) (Wanted, []string) {
	if !virt.WasRestored(stored) {
		return w, nil
	}
	w = w.editable()

	var kept []string
	for _, volume := range w.given(volumes) {
		name := volumes.nameOf(volume)
		restored := volumes.find(stored, name)
		original, current := PVCOf(volume), PVCOf(restored)
		if !w.knowsRestored(stored, restored) || original == "" || original == current {
			continue
		}
		for _, template := range w.given(templates) {
			if template.Name() == original {
				template.Set(current, "metadata", "name")
			}
		}
		pointAt(volume, restored)
		kept = append(kept, name)
	}
	return w, kept
}

// pointAt gives volume the disk of restored, and leaves its other settings.
func pointAt(volume, restored object.Object) {
	hotpluggable := Hotpluggable(volume)
	for source, key := range pvcKeys() {
		switch {
		case restored[source] == nil:
			// A restore turns a DataVolume that has no template into a plain PVC.
			delete(volume, source)
		case volume[source] == nil:
			volume.Set(restored[source], source)
			if hotpluggable {
				volume.Set(true, source, "hotpluggable")
			}
		default:
			volume.Set(PVCOf(restored), source, key)
		}
	}
}

// Displaced names the PVCs of a restored VM that the task would swap for others, unless a restore made them.
// Only the PVCs themselves can tell that. A VM that was never restored has none.
func (w Wanted) Displaced(stored object.Object) []string {
	if !virt.WasRestored(stored) {
		return nil
	}
	var pvcs []string
	for _, volume := range w.given(volumes) {
		current := volumes.find(stored, volumes.nameOf(volume))
		if PVCOf(volume) != "" && PVCOf(current) != "" && PVCOf(current) != PVCOf(volume) && !w.knowsRestored(stored, current) {
			pvcs = append(pvcs, PVCOf(current))
		}
	}
	return pvcs
}

// KeepingRestored returns w with the knowledge that a restore made these of the [Wanted.Displaced] PVCs.
func (w Wanted) KeepingRestored(pvcs []string) Wanted {
	w.restoredPVCs = slices.Concat(w.restoredPVCs, pvcs)
	return w
}

// RepairHotplug makes the volumes that [RestoringHotplug] lists hotpluggable again, and reports whether any had to be.
// Otherwise they could not be unplugged, and the VM's own task would drop them.
func RepairHotplug(vm object.Object) (repaired bool) {
	for name := range strings.SplitSeq(vm.Annotation(RestoringHotplug), ",") {
		volume := volumes.find(vm, name)
		if pvc := volume.Map("persistentVolumeClaim"); pvc != nil && isRestored(vm, volume) && !Hotpluggable(volume) {
			pvc["hotpluggable"], repaired = true, true
		}
	}
	vm.Remove("metadata", "annotations", RestoringHotplug)
	return repaired
}

// withHotplugRepaired finishes what a restore task that was cut off has left. Until KubeVirt has written the VM, the annotation stays.
func withHotplugRepaired(stored object.Object) object.Object {
	if stored.Annotation(RestoringHotplug) != "" {
		if repaired := stored.Clone(); RepairHotplug(repaired) {
			return repaired
		}
	}
	return stored
}

// KeepingRestored is [Wanted.KeepingRestored] for a whole request.
func (r Request) KeepingRestored(pvcs []string) *Request {
	r.wanted = r.wanted.KeepingRestored(pvcs)
	return &r
}
