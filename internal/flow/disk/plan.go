package disk

import (
	"cmp"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// defaultBus is the one that every version of KubeVirt can hot-plug.
const defaultBus = "scsi"

// Request is the options that say which disk, and how it is attached.
type Request struct {
	// Name of the PVC or DataVolume. The volume in the VM gets the same name, as far as that is valid.
	Name string `option:"name,required"`
	// Name of the VM.
	VM string `option:"vm,required"`
	// Namespace of the VM and the disk.
	Namespace string `option:"namespace,required"`
	// `absent` detaches the disk, and leaves its data.
	State string `option:"state" default:"present" choices:"present,absent"`
	// The bus that the guest sees the disk on. A disk that is newly attached gets `scsi` by default.
	Bus string `option:"bus" choices:"scsi,virtio"`
	// The serial number that the guest sees, as in `/dev/disk/by-id`. Device names can change; this does not.
	Serial string `option:"serial"`
}

// attached returns the volume that is on the PVC, or on the copy of it that a restore has put in its place.
func (r Request) attached(vm object.Object) object.Object {
	for _, volume := range vmspec.Volumes(vm) {
		if vmspec.PVCOf(volume) == r.Name {
			return volume
		}
	}
	if volume := vmspec.Volume(vm, vmspec.VolumeName(r.Name)); slices.Contains(vmspec.RestoredPVCs(vm), vmspec.PVCOf(volume)) {
		return volume
	}
	return nil
}

// edit makes of a VM what the request wants. source is the key of a new volume's source, and hot says that a guest
// runs. Its error completes "cannot attach ...:".
func (r Request) edit(vm object.Object, source string, hot bool) error {
	volume, name := r.attached(vm), vmspec.VolumeName(r.Name)
	switch {
	case r.State == "absent":
		return detach(vm, volume, hot)
	case volume != nil:
		return r.adjust(vm, volume, hot)
	case vmspec.Volume(vm, name) != nil:
		return fmt.Errorf("it has a volume named %s that is something else", name)
	}
	volume = object.Object{"name": name, source: map[string]any{"claimName": r.Name, "hotpluggable": true}}
	if source == dataVolume {
		volume[source] = map[string]any{"name": r.Name, "hotpluggable": true}
	}
	disk := object.Object{"name": name, "disk": map[string]any{"bus": cmp.Or(r.Bus, defaultBus)}}
	if r.Serial != "" {
		disk["serial"] = r.Serial
	}
	vmspec.Plug(vm, volume, disk)
	return nil
}

func (r Request) adjust(vm, volume object.Object, hot bool) error {
	disk := vmspec.Disk(vm, volume.String("name"))
	bus, serial := cmp.Or(disk.String("disk", "bus"), disk.String("lun", "bus"), disk.String("cdrom", "bus")), disk.String("serial")
	wantedBus, wantedSerial := cmp.Or(r.Bus, bus), cmp.Or(r.Serial, serial)
	switch {
	case wantedBus == bus && wantedSerial == serial:
		return nil
	case disk["disk"] == nil:
		return fmt.Errorf("its volume %s has no plain disk whose bus and serial could be set; change it with kubevirt_vm", volume.String("name"))
	case hot:
		return fmt.Errorf("it is attached with bus %q and serial %q, which cannot change while the guest runs; detach it or stop the VM first", bus, serial)
	}
	if wantedBus != bus {
		disk.Set(wantedBus, "disk", "bus")
	}
	if wantedSerial != serial {
		disk["serial"] = wantedSerial
	}
	return nil
}

func detach(vm, volume object.Object, hot bool) error {
	switch name := volume.String("name"); {
	case volume == nil:
	case vmspec.IsTemplated(vm, vmspec.PVCOf(volume)):
		return fmt.Errorf("its volume %s comes from dataVolumeTemplates, so the VM owns the disk and KubeVirt requires it to stay attached; "+
			"remove the template and the volume together with kubevirt_vm", name)
	case hot && !vmspec.Hotpluggable(volume):
		return fmt.Errorf("its volume %s is not hotpluggable; stop the VM first", name)
	default:
		vmspec.Unplug(vm, name)
	}
	return nil
}
