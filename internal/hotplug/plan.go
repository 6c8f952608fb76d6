package hotplug

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
)

// defaultBus is the one that every version of KubeVirt can hot-plug.
const defaultBus = "scsi"

// Request is the options that say which disk, and how it is attached.
type Request struct {
	// Name of the claim or DataVolume. The volume in the machine gets the same name, as far as that is valid.
	Name string `option:"name,required"`
	// Name of the virtual machine.
	VM string `option:"vm,required"`
	// Namespace of the virtual machine and the disk.
	Namespace string `option:"namespace,required"`
	// `absent` detaches the disk, and leaves its data.
	State string `option:"state" default:"present" choices:"present,absent"`
	// The bus that the guest sees the disk on. A disk that is newly attached gets `scsi` by default.
	Bus string `option:"bus" choices:"scsi,virtio"`
	// The serial number that the guest sees, as in `/dev/disk/by-id`. Device names can change; this does not.
	Serial string `option:"serial"`
}

// volumeName makes a name for a claim's volume, which may have no dots and at most 63 characters.
func volumeName(claim string) string {
	if len(validation.IsDNS1123Label(claim)) == 0 {
		return claim
	}
	const kept = 54
	sum := sha256.Sum256([]byte(claim))
	return fmt.Sprintf("%s-%x", strings.ReplaceAll(claim[:min(len(claim), kept)], ".", "-"), sum[:4])
}

// attached returns the volume that is on the claim, or on the copy of it that a restore has put in its place.
func (r Request) attached(machine object.Object) object.Object {
	for _, volume := range vm.Volumes(machine) {
		if vm.ClaimOf(volume) == r.Name {
			return volume
		}
	}
	if volume := vm.Volume(machine, volumeName(r.Name)); slices.Contains(vm.RestoredClaims(machine), vm.ClaimOf(volume)) {
		return volume
	}
	return nil
}

// edit makes of a VM what the request wants. source is the key of a new volume's source, and hot says that a guest
// runs. Its error completes "cannot attach ...:".
func (r Request) edit(machine object.Object, source string, hot bool) error {
	volume, name := r.attached(machine), volumeName(r.Name)
	switch {
	case r.State == "absent":
		return detach(machine, volume, hot)
	case volume != nil:
		return r.adjust(machine, volume, hot)
	case vm.Volume(machine, name) != nil:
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
	vm.Plug(machine, volume, disk)
	return nil
}

func (r Request) adjust(machine, volume object.Object, hot bool) error {
	disk := vm.Disk(machine, volume.String("name"))
	bus, serial := cmp.Or(disk.String("disk", "bus"), disk.String("lun", "bus"), disk.String("cdrom", "bus")), disk.String("serial")
	wantedBus, wantedSerial := cmp.Or(r.Bus, bus), cmp.Or(r.Serial, serial)
	switch {
	case wantedBus == bus && wantedSerial == serial:
		return nil
	case disk["disk"] == nil:
		return fmt.Errorf("its volume %s has no plain disk whose bus and serial could be set; change it with kubevirt_vm", volume.String("name"))
	case hot:
		return fmt.Errorf("it is attached with bus %q and serial %q, which cannot change while the guest runs; detach it or stop the machine first", bus, serial)
	}
	if wantedBus != bus {
		disk.Set(wantedBus, "disk", "bus")
	}
	if wantedSerial != serial {
		disk["serial"] = wantedSerial
	}
	return nil
}

func detach(machine, volume object.Object, hot bool) error {
	switch name := volume.String("name"); {
	case volume == nil:
	case vm.IsTemplated(machine, vm.ClaimOf(volume)):
		return fmt.Errorf("its volume %s comes from dataVolumeTemplates, so the machine owns the disk and KubeVirt requires it to stay attached; "+
			"remove the template and the volume together with kubevirt_vm", name)
	case hot && !vm.Hotpluggable(volume):
		return fmt.Errorf("its volume %s is not hotpluggable; stop the machine first", name)
	default:
		vm.Unplug(machine, name)
	}
	return nil
}
