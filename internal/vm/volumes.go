package vm

import (
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/object"
)

// Volumes returns a VM's volumes. They share their contents with it.
func Volumes(vm object.Object) []object.Object { return volumes.items(vm) }

// Volume returns the volume of that name, or nil.
func Volume(vm object.Object, name string) object.Object { return volumes.find(vm, name) }

// Disk returns the disk of that name, or nil.
func Disk(vm object.Object, name string) object.Object { return disks.find(vm, name) }

// claimKeys maps each source of a persistent volume to its key for the claim's name. A DataVolume's claim has its name.
func claimKeys() map[string]string {
	return map[string]string{"dataVolume": "name", "persistentVolumeClaim": "claimName"}
}

// ClaimOf returns the name of the claim behind a volume, or "" if it is not persistent.
func ClaimOf(volume object.Object) string {
	for source, key := range claimKeys() {
		if name := volume.String(source, key); name != "" {
			return name
		}
	}
	return ""
}

// TemplatedDisks returns the names of the DataVolumes that KubeVirt makes for a VM, and deletes with it.
func TemplatedDisks(vm object.Object) []string { return templates.names(templates.items(vm)) }

// IsTemplated reports whether a claim comes from one of a VM's dataVolumeTemplates.
func IsTemplated(vm object.Object, claim string) bool { return templates.find(vm, claim) != nil }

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

// RestoredClaims returns the names of the plain claims that a restore made for a VM, which may own them.
func RestoredClaims(vm object.Object) []string {
	var claims []string
	for _, volume := range volumes.items(vm) {
		if isRestored(vm, volume) && !IsTemplated(vm, ClaimOf(volume)) {
			claims = append(claims, ClaimOf(volume))
		}
	}
	return claims
}

// KeptVolumes names every volume that stays although the task says otherwise. The list is never nil.
func (m Merged) KeptVolumes() []string {
	return append(append([]string{}, m.HotPlugged...), m.Restored...)
}

// Warnings returns what a user has to know about the disks of a VM that was before, and is now after.
func (m Merged) Warnings(before, after object.Object) []string {
	var warnings, claims []string
	for _, name := range m.Restored {
		warnings = append(warnings, fmt.Sprintf("%s: the volume %s stays on %s, which a snapshot restore gave it; name that disk in the task, "+
			"or rename the volume to use another", after.Title(), name, ClaimOf(volumes.find(after, name))))
	}
	for _, volume := range volumes.items(after) {
		claims = append(claims, ClaimOf(volume))
	}
	for _, volume := range volumes.items(before) {
		if claim := ClaimOf(volume); claim != "" && !slices.Contains(claims, claim) {
			warning := fmt.Sprintf("%s no longer has the persistent disk %s (volume %s); this task does not delete its data",
				after.Title(), claim, volumes.nameOf(volume))
			if IsTemplated(before, claim) {
				warning += ", but deleting the machine will, since it still owns the DataVolume"
			}
			warnings = append(warnings, warning)
		}
	}
	for _, template := range templates.items(after) {
		if old := templates.find(before, template.Name()); old != nil && !object.Equal(old["spec"], template["spec"]) {
			warnings = append(warnings, fmt.Sprintf("%s: the template of the DataVolume %s has changed, but KubeVirt leaves a disk that exists as it is",
				after.Title(), template.Name()))
		}
	}
	return warnings
}
