package vmspec

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// diskOrder returns the names of the disks as the guest gets them: KubeVirt adds one for each volume that has none, after the others.
func diskOrder(vm object.Object) []string {
	names := disks.names(disks.items(vm))
	for _, volume := range volumes.items(vm) {
		if name := volumes.nameOf(volume); !slices.Contains(names, name) && filesystems.find(vm, name) == nil && volume["memoryDump"] == nil {
			names = append(names, name)
		}
	}
	return names
}

// keepDiskOrder keeps the disks that flat options have added behind those that the VM had, which are named in order.
// That takes spelling out the ones that KubeVirt would add last.
func keepDiskOrder(vm, stored object.Object, order []string, listed int) {
	added := disks.names(disks.items(vm))[listed:]
	if len(added) == 0 {
		return
	}
	// A hot-plugged disk is no boot disk, and any other new one would make KubeVirt ask for a restart.
	displaces := slices.ContainsFunc(added, func(name string) bool {
		return disks.find(stored, name) == nil && !Hotpluggable(volumes.find(vm, name))
	})
	ordered := disks.items(vm)[:listed]
	for _, name := range order[listed:] {
		switch disk := disks.find(vm, name); {
		case !displaces && disks.find(stored, name) == nil:
		case disk != nil:
			ordered = append(ordered, disk)
		default:
			ordered = append(ordered, object.Object{"name": name})
		}
	}
	for _, name := range added {
		if !slices.Contains(disks.names(ordered), name) {
			ordered = append(ordered, disks.find(vm, name))
		}
	}
	disks.set(vm, ordered)
}

// putRootFirst moves the disk that datavolumes imports before those that hold nothing to boot, since the guest tries only
// the first. That is for a new VM. In an existing one, a root that came first stays first.
func (w Wanted) putRootFirst(vm, stored object.Object) {
	items := disks.items(vm)
	root := slices.IndexFunc(items, func(disk object.Object) bool {
		name := disks.nameOf(disk)
		return mayBoot(vm, volumes.find(vm, name)) && disks.find(w.patch, name) == nil &&
			slices.ContainsFunc(w.additions, func(next addition) bool {
				return next.dataVolume != "" && next.list == disks && disks.nameOf(next.item) == name
			})
	})
	if root <= 0 {
		return
	}
	if stored != nil {
		if slices.Index(diskOrder(stored), disks.nameOf(items[root])) != 0 {
			return
		}
	} else if first := slices.IndexFunc(items, func(disk object.Object) bool { return disk["cdrom"] == nil }); first < 0 ||
		mayBoot(vm, volumes.find(vm, disks.nameOf(items[first]))) {
		return
	}
	disks.set(vm, slices.Concat(items[root:root+1], items[:root], items[root+1:]))
}

// mayBoot reports whether a volume can hold a system.
func mayBoot(vm, volume object.Object) bool {
	return isDiskImage(volume) && templates.find(vm, PVCOf(volume)).Get("spec", "source", "blank") == nil
}

// isDiskImage is false for the volumes that KubeVirt makes anew at each start, such as cloud-init's.
func isDiskImage(volume object.Object) bool {
	return PVCOf(volume) != "" || volume["containerDisk"] != nil || volume["ephemeral"] != nil || volume["hostDisk"] != nil
}

// hasBootSource reports whether a VM has anything that it could boot from.
// A blank disk that the stored VM has counts, since the guest may have been installed on it.
func hasBootSource(vm, stored object.Object) bool {
	return vm.Get(inVMISpec("domain.firmware.kernelBoot")...) != nil ||
		slices.ContainsFunc(volumes.items(vm), func(volume object.Object) bool {
			return mayBoot(vm, volume) || isDiskImage(volumes.find(stored, volumes.nameOf(volume)))
		}) ||
		slices.ContainsFunc(interfaces.items(vm), func(nic object.Object) bool { return nic["bootOrder"] != nil })
}
