package vmspec

import (
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// Volumes returns a VM's volumes. They share their contents with it.
func Volumes(vm object.Object) []object.Object { return volumes.items(vm) }

// Volume returns the volume of that name, or nil.
func Volume(vm object.Object, name string) object.Object { return volumes.find(vm, name) }

// Disk returns the disk of that name, or nil.
func Disk(vm object.Object, name string) object.Object { return disks.find(vm, name) }

// pvcKeys maps each source of a persistent volume to its key for the PVC's name. A DataVolume's PVC has its name.
func pvcKeys() map[string]string {
	return map[string]string{"dataVolume": "name", "persistentVolumeClaim": "claimName"}
}

// PVCOf returns the name of the PVC behind a volume, or "" if it is not persistent.
func PVCOf(volume object.Object) string {
	for source, key := range pvcKeys() {
		if name := volume.String(source, key); name != "" {
			return name
		}
	}
	return ""
}

// TemplatedDisks returns the names of the DataVolumes that KubeVirt makes for a VM, and deletes with it.
func TemplatedDisks(vm object.Object) []string { return templates.names(templates.items(vm)) }

// IsTemplated reports whether a PVC comes from one of a VM's dataVolumeTemplates.
func IsTemplated(vm object.Object, pvc string) bool { return templates.find(vm, pvc) != nil }

// DataVolumes returns the names of the DataVolumes that a VM needs before it can start.
func DataVolumes(vm object.Object) []string {
	var names []string
	for _, volume := range volumes.items(vm) {
		if name := volume.String("dataVolume", "name"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// RestoredPVCs returns the names of the plain PVCs that a restore made for a VM, which may own them.
func RestoredPVCs(vm object.Object) []string {
	var pvcs []string
	for _, volume := range volumes.items(vm) {
		if isRestored(vm, volume) && !IsTemplated(vm, PVCOf(volume)) {
			pvcs = append(pvcs, PVCOf(volume))
		}
	}
	return pvcs
}

// KeptVolumes names every volume that stays although the task says otherwise. The list is never nil.
func (m Merged) KeptVolumes() []string {
	return append([]string{}, slices.Concat(m.HotPlugged, m.Restored, m.Moved)...)
}

// Warnings returns what a user has to know about a VM that was before, and is now after.
func (m Merged) Warnings(before, after object.Object) []string {
	var warnings, pvcs []string
	for _, note := range m.notes {
		warnings = append(warnings, after.Title()+": "+note)
	}
	for _, name := range m.Moved {
		warnings = append(warnings, movedWarning(after, name))
	}
	for _, name := range m.Restored {
		warnings = append(warnings, fmt.Sprintf("%s: the volume %s stays on %s, which a snapshot restore gave it; name that disk in the task, "+
			"or rename the volume to use another", after.Title(), name, PVCOf(volumes.find(after, name))))
	}
	for _, volume := range volumes.items(after) {
		pvcs = append(pvcs, PVCOf(volume))
	}
	for _, volume := range volumes.items(before) {
		if pvc := PVCOf(volume); pvc != "" && !slices.Contains(pvcs, pvc) && !slices.Contains(m.Released, pvc) {
			warning := fmt.Sprintf("%s no longer has the persistent disk %s (volume %s); this task does not delete its data",
				after.Title(), pvc, volumes.nameOf(volume))
			if IsTemplated(before, pvc) {
				warning += ", but deleting the VM will, since it still owns the DataVolume"
			}
			warnings = append(warnings, warning)
		}
	}
	for _, template := range templates.items(after) {
		if old := templates.find(before, template.Name()); old != nil && !object.Equal(old["spec"], template["spec"]) {
			warnings = append(warnings, fmt.Sprintf("%s: the template of the DataVolume %s has changed, but KubeVirt leaves a disk that exists as it is; "+
				"kubevirt_vm_disk grows or moves it", after.Title(), template.Name()))
		}
	}
	return warnings
}
