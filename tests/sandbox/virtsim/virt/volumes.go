package virt

import (
	"slices"

	v1 "kubevirt.io/api/core/v1"
)

// ClaimName is the claim behind a volume, or empty.
func ClaimName(volume v1.Volume) string {
	switch {
	case volume.PersistentVolumeClaim != nil:
		return volume.PersistentVolumeClaim.ClaimName
	case volume.DataVolume != nil:
		return volume.DataVolume.Name
	}
	return ""
}

// Hotpluggable reports whether a volume may come and go while the guest runs.
func Hotpluggable(volume v1.Volume) bool {
	return (volume.PersistentVolumeClaim != nil && volume.PersistentVolumeClaim.Hotpluggable) ||
		(volume.DataVolume != nil && volume.DataVolume.Hotpluggable)
}

// FindVolume returns the volume of that name.
func FindVolume(spec *v1.VirtualMachineInstanceSpec, name string) (v1.Volume, bool) {
	if i := slices.IndexFunc(spec.Volumes, func(v v1.Volume) bool { return v.Name == name }); i >= 0 {
		return spec.Volumes[i], true
	}
	return v1.Volume{}, false
}

// FindDisk returns the disk of that name.
func FindDisk(spec *v1.VirtualMachineInstanceSpec, name string) (v1.Disk, bool) {
	disks := spec.Domain.Devices.Disks
	if i := slices.IndexFunc(disks, func(d v1.Disk) bool { return d.Name == name }); i >= 0 {
		return disks[i], true
	}
	return v1.Disk{}, false
}

// RemoveVolume removes a volume and its disk.
func RemoveVolume(spec *v1.VirtualMachineInstanceSpec, name string) {
	spec.Volumes = slices.DeleteFunc(spec.Volumes, func(v v1.Volume) bool { return v.Name == name })
	spec.Domain.Devices.Disks = slices.DeleteFunc(spec.Domain.Devices.Disks, func(d v1.Disk) bool { return d.Name == name })
}

// ApplyVolumeRequest carries out addvolume or removevolume on a spec. Doing so again changes nothing.
func ApplyVolumeRequest(spec *v1.VirtualMachineInstanceSpec, request v1.VirtualMachineVolumeRequest) {
	if request.RemoveVolumeOptions != nil {
		RemoveVolume(spec, request.RemoveVolumeOptions.Name)
		return
	}
	add := request.AddVolumeOptions.DeepCopy()
	if _, exists := FindVolume(spec, add.Name); exists {
		return
	}
	volume := v1.Volume{Name: add.Name}
	if volume.DataVolume = add.VolumeSource.DataVolume; volume.DataVolume != nil {
		volume.DataVolume.Hotpluggable = true
	} else if volume.PersistentVolumeClaim = add.VolumeSource.PersistentVolumeClaim; volume.PersistentVolumeClaim != nil {
		volume.PersistentVolumeClaim.Hotpluggable = true
	}
	add.Disk.Name = add.Name
	spec.Volumes = append(spec.Volumes, volume)
	spec.Domain.Devices.Disks = append(spec.Domain.Devices.Disks, *add.Disk)
}
