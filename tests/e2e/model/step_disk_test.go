package model

import (
	"cmp"
	"maps"
	"slices"

	"virtgo.kubevirt/tests/harness"
)

// declaredPrefix starts the volumes that kubevirt_vm attaches. They are not hotpluggable, so a task whose list lacks them removes them.
const declaredPrefix = "declared"

func (s *sequence) someDisk() string { return pick(s, s.ledger.disksIn(s.now)...) }

// someVolume returns "" for a VM that has no disk.
func (s *sequence) someVolume() (vm, volume string) {
	vm = s.someVM()
	return vm, pick(s, slices.Sorted(maps.Keys(disksOf(s.now.get(harness.VM, vm))))...)
}

func (s *sequence) createDisk() *step {
	vm := s.someVM()
	if vm == "" {
		return nil
	}
	options := args{"name": s.fresh("disk"), "size": "1Gi", "storage_class_name": s.someClass(), "access_modes": sharedAccess}
	if s.oneIn(3) {
		return &step{module: pvcModule, args: options}
	}
	options["vm"] = vm
	return &step{module: diskModule, args: options, vm: vm}
}

// attach takes any disk: a free one, another VM's, or one that a restore or a move has left.
func (s *sequence) attach() *step {
	vm, disk := pick(s, s.now.names(harness.VM)...), s.someDisk()
	users := s.now.usersOf(disk)
	if vm == "" || disk == "" || slices.Contains(users, vm) {
		return nil
	}
	// What happens next to the VM that had the disk first is what puts it at risk.
	about := cmp.Or(pick(s, users...), vm)
	if !s.oneIn(3) {
		return &step{module: diskModule, args: args{"vm": vm, "name": disk, "volume": s.fresh("plugged")}, vm: about, attaches: disk}
	}
	source := args{"persistentVolumeClaim": args{"claimName": disk}}
	if s.now.get(harness.DataVolume, disk) != nil {
		source = args{"dataVolume": args{"name": disk}}
	}
	return &step{module: vmModule, vm: about, attaches: disk, args: args{
		"name": vm, "state": "patched", "disks": []args{{"name": s.fresh(declaredPrefix), "volume": source}},
	}}
}

func (s *sequence) detach() *step {
	vm, volume := s.someVolume()
	switch {
	case volume == "":
		return nil
	case s.oneIn(2):
		return &step{module: diskModule, args: args{"vm": vm, "volume": volume, "state": "absent"}, vm: vm, takes: []string{volume}}
	default:
		return &step{module: vmModule, vm: vm, takes: []string{volume}, args: args{
			"name": vm, "state": "patched", "disks": []args{{"name": volume, "state": "absent"}},
		}}
	}
}

func (s *sequence) move() *step {
	vm, volume := s.someVolume()
	if volume == "" {
		return nil
	}
	class := promptClass
	if s.now.dataDisk(s.now.get(harness.VM, vm), volume).Text("spec.storageClassName") == class {
		class = lateClass
	}
	return &step{module: diskModule, vm: vm, moves: volume, args: args{
		"vm": vm, "volume": volume, "storage_class_name": class, "access_modes": sharedAccess,
	}}
}

func (s *sequence) deleteData() *step {
	vm, volume := s.someVolume()
	if volume == "" {
		return nil
	}
	return &step{module: diskModule, args: args{"vm": vm, "volume": volume, "state": "absent", "delete_data": true}, vm: vm, takes: []string{volume}}
}

// deleteDisk gives kubevirt_resource only disks that nothing needs, because that module deletes whatever it is told to.
func (s *sequence) deleteDisk() *step {
	disk := s.someDisk()
	switch {
	case disk == "":
		return nil
	case s.now.usersOf(disk) != nil || s.now.get(harness.DataVolume, disk) != nil || s.oneIn(2):
		return &step{module: pvcModule, args: args{"name": disk, "state": "absent"}, vm: s.last().vm, deletes: disk}
	default:
		return &step{module: resourceModule, args: args{"api_version": "v1", "kind": "PersistentVolumeClaim", "name": disk, "state": "absent"}, deletes: disk}
	}
}
