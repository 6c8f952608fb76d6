package snapshots

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Content is a VirtualMachineSnapshotContent.
type Content object.Object

// VM returns the VirtualMachine as it was captured.
func (c Content) VM() object.Object { return object.Object(c).Map("spec", "source", "virtualMachine") }

// Backup returns the entry for the copy of a volume's disk, or nil.
func (c Content) Backup(volume string) object.Object {
	for _, backup := range object.Object(c).Items("spec", "volumeBackups") {
		if backup.String("volumeName") == volume {
			return backup
		}
	}
	return nil
}

// Independent names the captured volumes whose disks would have outlived the VM.
func (c Content) Independent() []string {
	var names []string
	for _, volume := range vmspec.Volumes(c.VM()) {
		backup := c.Backup(volume.String("name"))
		owner := backup.Map("persistentVolumeClaim").Owner(virt.VMs.Kind)
		if backup != nil && !vmspec.IsTemplated(c.VM(), vmspec.PVCOf(volume)) && owner.String("name") != c.VM().Name() {
			names = append(names, volume.String("name"))
		}
	}
	return names
}

// Obsolete names the DataVolumes that KubeVirt deletes when it restores a VM, whoever else uses them:
// those of all its templates, but for a disk that the snapshot lists and has no copy of.
func (c Content) Obsolete(vm object.Object) []string {
	return slices.DeleteFunc(append([]string{}, vmspec.TemplatedDisks(vm)...), func(disk string) bool {
		return vmspec.IsTemplated(c.VM(), disk) && slices.ContainsFunc(vmspec.Volumes(c.VM()), func(volume object.Object) bool {
			return vmspec.PVCOf(volume) == disk && c.Backup(volume.String("name")) == nil
		})
	})
}

// Unsaved returns the volumes of a VM whose disks a restore takes from it although the snapshot has no copy of them.
// They were added since, or were left out of the snapshot and are on another disk now.
func (c Content) Unsaved(vm object.Object) []object.Object {
	return slices.DeleteFunc(vmspec.Volumes(vm), func(volume object.Object) bool {
		name, pvc := volume.String("name"), vmspec.PVCOf(volume)
		return pvc == "" || c.Backup(name) != nil || vmspec.PVCOf(vmspec.Volume(c.VM(), name)) == pvc
	})
}

// LosingHotplug names the hotpluggable volumes that a restore or clone of a VM makes plain ones.
// KubeVirt does that when it turns a DataVolume that has no template into a PVC.
func LosingHotplug(vm object.Object) []string {
	var names []string
	for _, volume := range vmspec.Volumes(vm) {
		if volume.Bool("dataVolume", "hotpluggable") && !vmspec.IsTemplated(vm, vmspec.PVCOf(volume)) {
			names = append(names, volume.String("name"))
		}
	}
	return names
}

// RestoredVolumes returns the PVC that a restore has made for each volume.
func RestoredVolumes(restore object.Object) map[string]string {
	pvcs := map[string]string{}
	for _, volume := range restore.Items("status", "restores") {
		pvcs[volume.String("volumeName")] = volume.String("persistentVolumeClaim")
	}
	return pvcs
}
