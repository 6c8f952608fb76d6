package disk

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// The keys of a volume's source.
const (
	dataVolume = "dataVolume"
	plainPVC   = "persistentVolumeClaim"
)

// defaultBus is the one that every version of KubeVirt can hot-plug.
const defaultBus = "scsi"

// setting is what an edit depends on besides the task and the VM.
type setting struct {
	// source is the key of a new volume's source.
	source string
	// hot says that a guest runs.
	hot bool
	// fixedMedia says that the cluster cannot take the medium out of a CD-ROM drive.
	fixedMedia bool
}

// attached returns the volume that the task is about, if the VM has it.
func (r Request) attached(vm object.Object) object.Object {
	if r.Name == "" {
		return vmspec.Volume(vm, r.drive(vm))
	}
	candidates := slices.DeleteFunc(vmspec.Volumes(vm), func(volume object.Object) bool { return r.Volume != "" && volume.String("name") != r.Volume })
	for _, matches := range []func(object.Object) bool{
		func(volume object.Object) bool { return vmspec.PVCOf(volume) == r.Name },
		func(volume object.Object) bool { return vmspec.MovedFrom(vmspec.PVCOf(volume), r.Name) },
		// A restored medium may be any ISO, so it stands only for the one that its drive is named after.
		func(volume object.Object) bool {
			name := volume.String("name")
			named := name == r.Volume || r.Name == r.VM+"-"+name
			return (name == vmspec.VolumeName(r.Name) || named && !isDrive(vm, name)) && vmspec.Replaces(vm, volume, r.Name)
		},
	} {
		if at := slices.IndexFunc(candidates, matches); at >= 0 {
			return candidates[at]
		}
	}
	return nil
}

// volumeIn returns the name that the disk has, or is to have, in a VM.
func (r Request) volumeIn(vm object.Object) string {
	if volume := r.attached(vm); volume != nil {
		return volume.String("name")
	}
	if drive := r.drive(vm); drive != "" || r.Name == "" {
		return drive
	}
	return vmspec.VolumeName(r.Name)
}

// drive returns the volume that the task names, or else the CD-ROM drive that it can only mean.
func (r Request) drive(vm object.Object) string {
	drives := vmspec.Drives(vm)
	empty := slices.IndexFunc(drives, func(drive object.Object) bool { return vmspec.Volume(vm, drive.String("name")) == nil })
	switch {
	case r.Volume != "":
		return r.Volume
	case r.Name == "" && len(drives) == 1:
		return drives[0].String("name")
	case r.Type == cdrom && !r.removes() && empty >= 0:
		return drives[empty].String("name")
	default:
		return ""
	}
}

func isDrive(vm object.Object, name string) bool { return vmspec.Disk(vm, name)[cdrom] != nil }

// changesMedium reports whether the task puts a medium into a drive, or takes one out, which no action of KubeVirt does.
func (r Request) changesMedium(vm object.Object) bool {
	if r.attached(vm) != nil {
		return r.State == ejected
	}
	return r.needsVolume(vm) && (r.Type == cdrom || isDrive(vm, r.volumeIn(vm)))
}

// needsVolume reports whether the task has a disk to attach.
func (r Request) needsVolume(vm object.Object) bool {
	return !r.removes() && r.attached(vm) == nil && (r.Name != "" || r.describesDisk())
}

// edit makes of a VM what the request wants, but for the boot order. Its error completes "cannot attach ...:".
func (r Request) edit(vm object.Object, s setting) error {
	volume, name := r.attached(vm), r.volumeIn(vm)
	disk := vmspec.Disk(vm, name)
	switch {
	case r.State == absent:
		return r.detach(vm, name, s.hot)
	case r.State == ejected:
		return r.eject(vm, name, s)
	case r.Type != "" && (volume != nil || disk != nil) && (r.Type == cdrom) != isDrive(vm, name):
		return fmt.Errorf("its volume %s is not of the type %s; detach it first, or give another volume", name, r.Type)
	case !r.needsVolume(vm) && volume == nil && disk == nil:
		return noSuchVolume(vm, name)
	case !r.needsVolume(vm):
		return r.adjust(vm, name, s.hot)
	}
	if at := slices.IndexFunc(vmspec.Volumes(vm), func(other object.Object) bool { return vmspec.PVCOf(other) == r.diskName() }); at >= 0 {
		return fmt.Errorf("it has that disk already, as the volume %s", vmspec.Volumes(vm)[at].String("name"))
	}
	if r.changesMedium(vm) {
		return r.insert(vm, name, s)
	}
	if vmspec.Volume(vm, name) != nil {
		return fmt.Errorf("it has a volume named %s that is something else", name)
	}
	if s.hot && r.Bus == "sata" {
		return errors.New("a running guest takes no disk on the bus sata; use scsi or virtio, or stop the VM first")
	}
	vmspec.Plug(vm, r.newVolume(name, s.source, r.Bus != "sata"), r.newDisk(name, "disk", defaultBus))
	return nil
}

func noSuchVolume(vm object.Object, name string) error {
	var names []string
	for _, volume := range vmspec.Volumes(vm) {
		names = append(names, volume.String("name"))
	}
	return fmt.Errorf("it has no volume %s, but %s; give the name of a PVC, or the size of a new disk", name, phrase.SomeOf(names))
}

func (r Request) newVolume(name, source string, hotpluggable bool) object.Object {
	volume := object.Object{"name": name, source: map[string]any{"claimName": r.diskName()}}
	if source == dataVolume {
		volume[source] = map[string]any{"name": r.diskName()}
	}
	if hotpluggable {
		volume.Set(true, source, "hotpluggable")
	}
	return volume
}

func (r Request) newDisk(name, device, bus string) object.Object {
	disk := object.Object{"name": name, device: map[string]any{"bus": cmp.Or(r.Bus, bus)}}
	if r.Serial != "" {
		disk["serial"] = r.Serial
	}
	return disk
}

func (r Request) adjust(vm object.Object, name string, hot bool) error {
	disk, device := vmspec.Disk(vm, name), "disk"
	if isDrive(vm, name) {
		device = cdrom
	}
	bus, serial := cmp.Or(disk.String(device, "bus"), disk.String("lun", "bus")), disk.String("serial")
	wantedBus, wantedSerial := cmp.Or(r.Bus, bus), cmp.Or(r.Serial, serial)
	switch {
	case wantedBus == bus && wantedSerial == serial:
		return nil
	case disk[device] == nil:
		return fmt.Errorf("its volume %s has no plain disk whose bus and serial could be set; change it with kubevirt_vm", name)
	case hot:
		return fmt.Errorf("it is attached with bus %q and serial %q, which cannot change while the guest runs; detach it or stop the VM first", bus, serial)
	}
	if wantedBus != bus {
		disk.Set(wantedBus, device, "bus")
	}
	if wantedSerial != serial {
		disk["serial"] = wantedSerial
	}
	return nil
}

func (r Request) detach(vm object.Object, name string, hot bool) error {
	volume := r.attached(vm)
	if volume == nil && (r.Name != "" || !isDrive(vm, name)) {
		return nil
	}
	if r.DeleteData {
		vmspec.DropTemplate(vm, vmspec.PVCOf(volume))
	}
	if err := refuseToTakeOut(vm, name, hot); err != nil {
		return err
	}
	vmspec.Unplug(vm, name)
	return nil
}

func (r Request) eject(vm object.Object, name string, s setting) error {
	volume := r.attached(vm)
	switch {
	case name == "":
		var names []string
		for _, drive := range vmspec.Drives(vm) {
			names = append(names, drive.String("name"))
		}
		return fmt.Errorf("volume has to name one of its CD-ROM drives: %s", cmp.Or(strings.Join(names, ", "), "it has none"))
	case volume == nil && r.Name != "":
		return nil
	case !isDrive(vm, name):
		return fmt.Errorf("it has no CD-ROM drive %s; state: absent detaches a disk", name)
	case volume == nil:
		return nil
	case s.fixedMedia:
		return noEmptyDrive()
	}
	if err := refuseToTakeOut(vm, name, s.hot); err != nil {
		return err
	}
	vmspec.Eject(vm, name)
	return nil
}

func (r Request) insert(vm object.Object, name string, s setting) error {
	volume := r.newVolume(name, s.source, !s.fixedMedia)
	switch {
	case !isDrive(vm, name) && vmspec.Volume(vm, name) != nil:
		return fmt.Errorf("it has a volume named %s that is something else", name)
	case s.hot && s.fixedMedia:
		return noEmptyDrive()
	case !isDrive(vm, name) && s.hot:
		return errors.New("it has no empty CD-ROM drive, and a running guest takes no new one; give the volume of a drive to swap its medium, or stop the VM first")
	case !isDrive(vm, name):
		vmspec.Plug(vm, volume, r.newDisk(name, cdrom, "sata"))
		return nil
	case vmspec.Volume(vm, name) != nil:
		if err := refuseToTakeOut(vm, name, s.hot); err != nil {
			return err
		}
	}
	vmspec.Insert(vm, volume)
	return r.adjust(vm, name, s.hot)
}

func refuseToTakeOut(vm object.Object, name string, hot bool) error {
	switch volume := vmspec.Volume(vm, name); {
	case vmspec.IsTemplated(vm, vmspec.PVCOf(volume)):
		return fmt.Errorf("its volume %s comes from dataVolumeTemplates, so the VM owns the disk and KubeVirt requires it to stay attached; "+
			"delete both with state: absent and delete_data: true, or remove the template and the volume together with kubevirt_vm", name)
	case hot && !vmspec.Hotpluggable(volume):
		return fmt.Errorf("its volume %s is not hotpluggable; stop the VM first", name)
	default:
		return nil
	}
}

// order applies boot_order to a VM that edit has seen to.
func (r Request) order(vm object.Object, name string) {
	if r.BootOrder != nil && r.State != absent && (vmspec.Volume(vm, name) != nil || isDrive(vm, name)) {
		vmspec.SetBootOrder(vm, name, *r.BootOrder)
	}
}

func noEmptyDrive() error {
	return fmt.Errorf("this cluster allows no empty CD-ROM drive, which needs KubeVirt 1.6 and the feature gate %s; "+
		"on a stopped VM, name and volume swap the medium, and state: absent removes the drive", live.DeclarativeGate)
}
