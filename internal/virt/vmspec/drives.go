package vmspec

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// Drives returns a VM's CD-ROM drives. They share their contents with it.
func Drives(vm object.Object) []object.Object {
	return slices.DeleteFunc(disks.items(vm), func(disk object.Object) bool { return disk["cdrom"] == nil })
}

// Insert puts a volume into the drive of its name, in place of any other.
func Insert(vm, volume object.Object) {
	if old := volumes.find(vm, volumes.nameOf(volume)); old != nil {
		clear(old)
		old["name"] = volume["name"]
	}
	volumes.merge(vm, volume)
}

// Eject removes a volume, and keeps its drive.
func Eject(vm object.Object, name string) { volumes.remove(vm, name) }

// DropTemplate removes a DataVolume template, so that KubeVirt does not make its disk again.
func DropTemplate(vm object.Object, name string) { templates.remove(vm, name) }

// SetBootOrder gives the disk of a volume its place in the boot order, or takes it out for 0. Devices
// that are in the way move back, since KubeVirt refuses a place that is taken.
func SetBootOrder(vm object.Object, name string, place int64) {
	if place == 0 {
		delete(disks.find(vm, name), "bootOrder")
		return
	}
	if disks.find(vm, name).Int("bootOrder") == place {
		return
	}
	// Once any device has a place, those without one cannot boot.
	if first := implicitBootVolume(vm); first != "" && first != name {
		disks.merge(vm, object.Object{"name": first, "bootOrder": int64(1)})
	}
	disks.merge(vm, object.Object{"name": name, "bootOrder": nil})

	devices := slices.Concat(disks.items(vm), interfaces.items(vm))
	for device := disks.find(vm, name); device != nil; place++ {
		var displaced object.Object
		if at := slices.IndexFunc(devices, func(other object.Object) bool { return other.Int("bootOrder") == place }); at >= 0 {
			displaced = devices[at]
		}
		device["bootOrder"], device = place, displaced
	}
}

// implicitBootVolume names the volume that a VM boots from, unless it has a boot order.
func implicitBootVolume(vm object.Object) string {
	if slices.ContainsFunc(slices.Concat(disks.items(vm), interfaces.items(vm)), func(device object.Object) bool { return device["bootOrder"] != nil }) {
		return ""
	}
	var hotPlugged string
	for _, name := range diskOrder(vm) {
		switch volume := volumes.find(vm, name); {
		case disks.find(vm, name)["cdrom"] != nil, !isDiskImage(volume):
		case !Hotpluggable(volume):
			return name
		case hotPlugged == "":
			hotPlugged = name
		}
	}
	return hotPlugged
}
