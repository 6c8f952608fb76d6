package disk

import (
	"cmp"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/schema"
)

// The choices of state and type that the code tells apart.
const (
	absent  = "absent"
	ejected = "ejected"
	cdrom   = "cdrom"
)

// Request is the options that say which disk, and how it is attached.
type Request struct {
	// Name of the PVC or DataVolume. The default is that of the disk behind `volume`, and `<vm>-<volume>` for a new one.
	Name string `option:"name"`
	// Name of the volume in the VM, such as `root`. It finds the disk whatever a restore, a clone or a move has called
	// its PVC. The default is `name`, as far as that is valid, and for a CD-ROM the first empty drive.
	Volume string `option:"volume"`
	// Name of the VM.
	VM string `option:"vm,required"`
	// Namespace of the VM and the disk.
	Namespace string `option:"namespace,required"`
	// `absent` detaches the disk, and leaves its data unless `delete_data` is set. `ejected` takes the medium out of a
	// CD-ROM drive, and keeps the drive; it needs neither `name` nor `volume` if the VM has one drive.
	State string `option:"state" default:"present" choices:"present,absent,ejected"`
	// Destroys data: with `state: absent`, delete the PVC and its DataVolume too, and any template of it in the VM.
	// Refused, before the disk is detached, if anything else uses it.
	DeleteData bool `option:"delete_data" default:"false"`
	// What the guest sees. The default is `disk`, unless `volume` names a CD-ROM drive. Giving `name` and the `volume`
	// of a drive that is not empty swaps its medium.
	Type string `option:"type" choices:"disk,cdrom"`
	// The bus that the guest sees the disk on. By default a new disk gets `scsi`, and a new CD-ROM drive `sata`.
	Bus string `option:"bus" choices:"scsi,virtio,sata"`
	// The serial number that the guest sees, as in `/dev/disk/by-id`. Device names can change; this does not.
	Serial string `option:"serial"`
	// The disk's place in the boot order, from 1; `0` takes it out. Devices in the way move back, and the disk that the
	// VM has booted from so far stays bootable. A running guest gets the order at its next start.
	BootOrder *int64 `option:"boot_order"`

	// The least size, such as `10Gi`. A missing disk is created, and a smaller one grows. A disk never shrinks.
	Size string `option:"size"`
	// The storage class. An attached disk of another class is moved to a new PVC, and the old one is kept: by a
	// storage migration if the guest runs, and by a CDI clone if the VM is stopped. A move always waits.
	StorageClassName string `option:"storage_class_name"`
	// What CDI fills a new disk from, as in `kubevirt_pvc`. The default is a blank disk.
	CDISource map[string]any `option:"cdi_source"`
	// The access modes of a new or moved disk. The default comes from the class's storage profile.
	AccessModes []string `option:"access_modes" choices:"ReadWriteOnce,ReadOnlyMany,ReadWriteMany,ReadWriteOncePod"`
	// The volume mode of a new or moved disk. The default comes from the class's storage profile.
	VolumeMode string `option:"volume_mode" choices:"Filesystem,Block"`
}

func (r Request) removes() bool { return r.State == absent || r.State == ejected }

// describesDisk reports whether the task says anything about the PVC itself.
func (r Request) describesDisk() bool {
	return r.Size != "" || r.StorageClassName != "" || len(r.CDISource) > 0 || len(r.AccessModes) > 0 || r.VolumeMode != ""
}

// diskName is the name that the task has for the PVC.
func (r Request) diskName() string { return cmp.Or(r.Name, r.VM+"-"+r.Volume) }

// check finds the faults that need no request.
func (r Request) check() error {
	switch {
	case r.Name == "" && r.Volume == "" && r.State != ejected:
		return errors.New("one of the following is required: name, volume")
	case r.DeleteData && r.State != absent:
		return errors.New("delete_data needs state: absent")
	case r.State == ejected && r.Type == "disk":
		return errors.New("state: ejected is for type: cdrom; state: absent detaches a disk")
	case r.Type == cdrom && r.Bus == "virtio":
		return errors.New("a CD-ROM drive cannot be on the bus virtio; use sata or scsi")
	case r.BootOrder != nil && *r.BootOrder < 0:
		return fmt.Errorf("boot_order must be 0 or more, got %d", *r.BootOrder)
	case r.Name == "":
		return nil
	default:
		return object.PVCs.Named(r.Namespace, r.Name).Validate()
	}
}

// storage returns what is wanted of the PVC.
func (r Request) storage(warn func(string)) (wanted disks.Request, err error) {
	options := disks.PVCOptions{Size: r.Size, AccessModes: r.AccessModes, VolumeMode: r.VolumeMode}
	if r.StorageClassName != "" {
		options.StorageClassName = &r.StorageClassName
	}
	var typer schema.Typer
	if wanted.PVC, err = options.PVC(&typer); err == nil && len(r.CDISource) > 0 {
		wanted.Source, err = disks.ParseSource(r.CDISource, r.Namespace, &typer)
	}
	for _, warning := range typer.Warnings() {
		warn(warning)
	}
	return wanted, cmp.Or(typer.Err(), err)
}
