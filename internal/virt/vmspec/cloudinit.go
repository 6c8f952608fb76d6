package vmspec

import (
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

const (
	noCloud     = "cloudInitNoCloud"
	configDrive = "cloudInitConfigDrive"
	// cloudInitName is community.kubevirt's, so that the VMs which it made are recognised.
	cloudInitName = "ansiblecloudinitdisk"
)

func (b *builder) setCloudInit(source map[string]any) {
	const option = "cloud_init_nocloud"
	given := cloudInitVolume(b.explicit)
	if b.takeState(option, volumes, source) {
		if b.wanted.dropsCloudInit = true; given[noCloud] != nil {
			b.fail("%s removes the volume %s, which spec.volumes gives", option, volumes.nameOf(given))
		}
		return
	}
	volume := map[string]any{noCloud: b.typed(option, append(volumes.path(), noCloud), source)}
	if given != nil {
		b.refuseContradiction(option, volumes.path(), map[string]any(given), volume)
	}
	b.wanted.cloudInit, b.describes = volume, true
}

// mergeCloudInit reuses the volume that the VM has, since KubeVirt allows only one.
func (w Wanted) mergeCloudInit(vm, stored object.Object) error {
	existing, name := cloudInitVolume(vm), cloudInitName
	if existing != nil {
		name = volumes.nameOf(existing)
	}
	if lost := w.unnamedIn(existing.Map(configDrive)); lost != "" {
		return fmt.Errorf("its cloud-init volume %s is a %s, and cloud_init_nocloud would erase the %s on it; edit that volume "+
			"under disks, as {name: %[1]s, volume: {%[2]s: ...}}, or give its %[3]s in cloud_init_nocloud too", name, configDrive, lost)
	}
	volumes.merge(vm, layer(w.cloudInit, object.Object{"name": name}))
	// A volume that never had a disk is attached by KubeVirt.
	if disks.find(vm, name) == nil && (existing == nil || disks.find(stored, name) != nil) {
		disks.merge(vm, virtioDisk(name))
	}
	return nil
}

// unnamedIn returns the data on a config drive, userData or networkData, that cloud_init_nocloud does not give in any form.
func (w Wanted) unnamedIn(drive object.Object) string {
	for _, data := range []string{"userData", "networkData"} {
		forms := append(schema.VirtualMachine.OneOfSiblings(append(volumes.path(), noCloud), data), data)
		stored := slices.ContainsFunc(forms, func(key string) bool { return drive[key] != nil })
		if stored && !slices.ContainsFunc(forms, func(key string) bool { _, given := w.cloudInit.Map(noCloud)[key]; return given }) {
			return data
		}
	}
	return ""
}

// removeCloudInit takes the NoCloud volume out if the task says so, or has left nothing in it, which KubeVirt refuses.
func (w Wanted) removeCloudInit(vm object.Object, merged *Merged) {
	switch volume := cloudInitVolume(vm); {
	case w.dropsCloudInit && volume[configDrive] != nil:
		merged.notef("cloud_init_nocloud removes nothing, since the cloud-init volume is a %s; to remove that, add {name: %s, state: absent} to disks",
			configDrive, volumes.nameOf(volume))
	case volume[noCloud] != nil && (w.dropsCloudInit || w.cloudInit != nil && len(volume.Map(noCloud)) == 0):
		detach(vm, volumes.nameOf(volume))
	}
}

func cloudInitVolume(vm object.Object) object.Object {
	for _, volume := range volumes.items(vm) {
		if volume[noCloud] != nil || volume[configDrive] != nil {
			return volume
		}
	}
	return nil
}
