package ownership

import (
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// NewTemplates names the DataVolume templates that a write adds to a VM. before is nil for a new VM.
func NewTemplates(before, after object.Object) []string {
	had := templatesOf(before)
	return slices.DeleteFunc(templatesOf(after), func(name string) bool { return slices.Contains(had, name) })
}

// Collision refuses a write that gives a VM the template of another VM's disk. KubeVirt would run both on that one disk.
func (g *Graph) Collision(before, after object.Object) error {
	isOther := func(vm object.Object) bool { return vm != nil && !vm.Deleting() && !Same(vm, after) }
	for _, name := range NewTemplates(before, after) {
		other, how := g.Owner(name), "owns"
		if at := slices.IndexFunc(g.templates[name], isOther); at >= 0 {
			other, how = g.templates[name][at], "declares"
		}
		if isOther(other) {
			return fmt.Errorf("%s cannot declare the DataVolume %s, because %s %s it too, and both would write to one disk; "+
				"give each VM's DataVolume a name of its own", after.Title(), name, other.Title(), how)
		}
	}
	return nil
}

// Adoption returns a warning if a VM's new template has the name of a DataVolume that no VM owns. KubeVirt gives it to the VM.
func (g *Graph) Adoption(vm object.Object, template string) string {
	volume := g.Get(virt.DataVolumes, template)
	if volume == nil || volume.Deleting() || volume.Owner(virt.VMs.Kind) != nil {
		return ""
	}
	warning := fmt.Sprintf("%s takes over the DataVolume %s, which exists: its data stays, but it is now deleted with the VM; "+
		"a volume without a template leaves a disk independent", vm.Title(), template)
	if uses := g.Uses(template).Without(func(user object.Object) bool { return Same(user, vm) }); len(uses) > 0 {
		warning += fmt.Sprintf(" (%s too)", uses)
	}
	return warning
}

// Reattached returns the volumes that a write puts on other disks than before, if the VM has ever been restored.
func Reattached(before, after object.Object) []object.Object {
	if !virt.WasRestored(before) {
		return nil
	}
	had := Mounted(volumesOf(before))
	return slices.DeleteFunc(volumesOf(after), func(volume object.Object) bool {
		return diskOf(volume) == "" || slices.Contains(had, diskOf(volume))
	})
}

// Superseded returns a warning if a restore has replaced the disk of a volume, and no VM has the replacement.
// It needs the PVCs and VMs. With the snapshots' contents it also knows a volume that has been renamed since.
func (g *Graph) Superseded(vm, volume object.Object) string {
	disk := diskOf(volume)
	old := g.Get(object.PVCs, disk)
	var newest object.Object
	for _, pvc := range g.All(object.PVCs) {
		restore := pvc.Annotation(virt.RestoreName)
		ours := pvc.Label(virt.RestoreSource) == vm.Name() || virt.RestoredBy(vm, restore)
		idle := !slices.Contains(Mounted(volumesOf(vm)), pvc.Name()) &&
			len(g.Uses(pvc.Name()).Without(func(user object.Object) bool { return Same(user, vm) })) == 0
		newer := pvc.CreationTimestamp() >= max(old.CreationTimestamp(), newest.CreationTimestamp())
		if restore != "" && ours && idle && !pvc.Deleting() && newer && g.replaces(pvc, volume) {
			newest = pvc
		}
	}
	if newest == nil {
		return ""
	}
	return fmt.Sprintf("%s: %s does not have the restored data; the restore %s put that on %s, which is not attached",
		vm.Title(), disk, newest.Annotation(virt.RestoreName), newest.Name())
}

// replaces reports whether a restored PVC was made from the disk of a volume.
func (g *Graph) replaces(restored, volume object.Object) bool {
	source := restored.String("spec", "dataSource", "name")
	for _, content := range g.All(virt.SnapshotContents) {
		for _, backup := range content.Items("spec", "volumeBackups") {
			if backup.String("volumeSnapshotName") == source && backup.Map("persistentVolumeClaim").Name() == diskOf(volume) {
				return true
			}
		}
	}
	// KubeVirt names it restore-<UID of the restore>-<volume>.
	const prefixLength = len("restore--") + 36
	name := restored.Name()
	return len(name) > prefixLength && strings.HasPrefix(name, "restore-") &&
		(name[prefixLength:] == volume.String("name") || name[prefixLength:] == diskOf(volume))
}
