package vmspec

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// lastRestore is the annotation that KubeVirt puts on a VM which it has restored from a snapshot.
const lastRestore = "restore.kubevirt.io/lastRestoreUID"

// isRestored reports whether a volume of vm is on a disk that a restore made. KubeVirt names those
// restore-<UID of the restore>-<volume> (pkg/storage/snapshot/restore.go). The UID need not be the
// last restore's: one that restores in place keeps the names that an earlier one gave.
func isRestored(vm, volume object.Object) bool {
	const uidLength = 36
	uid, hasPrefix := strings.CutPrefix(PVCOf(volume), "restore-")
	uid, hasSuffix := strings.CutSuffix(uid, "-"+volumes.nameOf(volume))
	return vm.Annotation(lastRestore) != "" && hasPrefix && hasSuffix && len(uid) == uidLength
}

// onRestoredDisks points the task's volumes and templates at the disks that a restore has put in their
// place. As written they would bring back the old disks, or import fresh ones. It also returns those volumes' names.
func (w Wanted) onRestoredDisks(stored object.Object) (Wanted, []string) {
	if stored.Annotation(lastRestore) == "" {
		return w, nil
	}
	w.patch, w.additions = w.patch.Clone(), slices.Clone(w.additions)
	for i := range w.additions {
		w.additions[i].item = w.additions[i].item.Clone()
	}

	var kept []string
	for _, volume := range w.given(volumes) {
		name := volumes.nameOf(volume)
		restored := volumes.find(stored, name)
		original, current := PVCOf(volume), PVCOf(restored)
		if !isRestored(stored, restored) || original == "" || original == current {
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
	for source, key := range pvcKeys() {
		switch {
		case restored[source] == nil:
			// A restore turns a DataVolume that has no template into a plain PVC.
			delete(volume, source)
		case volume[source] == nil:
			volume.Set(restored[source], source)
		default:
			volume.Set(PVCOf(restored), source, key)
		}
	}
}
