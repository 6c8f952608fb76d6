package vmspec

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// A disk that was moved to another storage class is named <its first name>-moved-<8 hexadecimal digits>.
// That is a stored format: it is how a task that still has the first name finds the disk.
const (
	movedInfix  = "-moved-"
	movedDigits = 8
)

// MovedName names the copy of a PVC. The same facts give the same name, so that a task which is run again finds its copy.
func MovedName(pvc string, facts ...any) string {
	sum := sha256.Sum256(fmt.Appendln(nil, facts...))
	return fmt.Sprintf("%s%s%x", stem(pvc), movedInfix, sum[:movedDigits/2])
}

// IsMoved reports whether a move has made the PVC.
func IsMoved(pvc string) bool { return firstName(pvc) != pvc }

// MovedFrom reports whether a PVC is the copy, after any number of moves, of another.
func MovedFrom(pvc, other string) bool {
	return IsMoved(pvc) && pvc != other && stem(pvc) == stem(other)
}

func firstName(pvc string) string {
	at := len(pvc) - movedDigits - len(movedInfix)
	if at > 0 && strings.HasPrefix(pvc[at:], movedInfix) && strings.Trim(pvc[len(pvc)-movedDigits:], "0123456789abcdef") == "" {
		return pvc[:at]
	}
	return pvc
}

func stem(pvc string) string {
	name := firstName(pvc)
	return strings.TrimRight(name[:min(len(name), validation.DNS1123SubdomainMaxLength-len(movedInfix)-movedDigits)], ".")
}

// Replaces reports whether a restore or a move has put the disk of a volume in place of the PVC of that name.
func Replaces(vm, volume object.Object, pvc string) bool {
	name := volumes.nameOf(volume)
	unmoved := object.Object{"name": name, "dataVolume": map[string]any{"name": firstName(PVCOf(volume))}}
	return MovedFrom(PVCOf(volume), pvc) || isRestored(vm, unmoved)
}

// wasMovingFrom reports whether a PVC is the source of a VM's last storage migration.
func wasMovingFrom(vm object.Object, pvc string) bool {
	return slices.ContainsFunc(vm.Items("status", "volumeUpdateState", "volumeMigrationState", "migratedVolumes"), func(volume object.Object) bool {
		return volume.String("sourcePVCInfo", "claimName") == pvc
	})
}

// onMovedDisks points the task's volumes and templates at the disks that they have been moved to. As written
// they would bring back the old disks, whose data ends at the move. It also returns those volumes' names.
func (w Wanted) onMovedDisks(stored object.Object) (Wanted, []string) {
	if !slices.ContainsFunc(volumes.items(stored), func(volume object.Object) bool { return IsMoved(PVCOf(volume)) }) {
		return w, nil
	}
	w = w.editable()

	var kept []string
	for _, volume := range w.given(volumes) {
		moved := volumes.find(stored, volumes.nameOf(volume))
		original, current := PVCOf(volume), PVCOf(moved)
		if original == "" || original == current || !IsMoved(current) || !Replaces(stored, moved, original) ||
			virt.AwaitsRecovery(stored) && wasMovingFrom(stored, original) {
			continue
		}
		for _, template := range w.given(templates) {
			if template.Name() == original {
				retarget(template, current, pvcSpecOf(templates.find(stored, current)))
			}
		}
		pointAt(volume, moved)
		kept = append(kept, volumes.nameOf(volume))
	}
	return w, kept
}

// Repoint puts a volume, and its template if it has one, on another PVC. The volume keeps its kind and its settings.
func Repoint(vm object.Object, name string, pvc object.Object) {
	volume := volumes.find(vm, name)
	if template := templates.find(vm, PVCOf(volume)); template != nil {
		retarget(template, pvc.Name(), pvc.Map("spec"))
	}
	for source, key := range pvcKeys() {
		if volume[source] != nil {
			volume.Set(pvc.Name(), source, key)
		}
	}
}

// retarget gives a template the name and class of another disk. Its source stays, since KubeVirt adopts a disk that exists.
func retarget(template object.Object, name string, like object.Object) {
	template.Set(name, "metadata", "name")
	if spec, class := pvcSpecOf(template), like.String("storageClassName"); spec != nil && class != "" {
		spec["storageClassName"] = class
	}
}

func pvcSpecOf(template object.Object) object.Object {
	if spec := template.Map("spec", "storage"); spec != nil {
		return spec
	}
	return template.Map("spec", "pvc")
}

func movedWarning(vm object.Object, name string) string {
	return fmt.Sprintf("%s: the volume %s stays on %s, to which it has been moved; name that disk in the task, or rename the volume to use another",
		vm.Title(), name, PVCOf(volumes.find(vm, name)))
}
