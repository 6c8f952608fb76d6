package model

import (
	"maps"
	"slices"

	"virtgo.kubevirt/tests/harness"
)

// someSnapshot prefers those of the last step's VM, and leaves out the temporary ones of clones.
func (s *sequence) someSnapshot() (name, vm string) {
	anyVM := s.last().vm == "" || s.oneIn(4)
	snapshot := pick(s, slices.DeleteFunc(slices.Clone(s.now[harness.Snapshot]), func(o object) bool {
		return o.Has("metadata.ownerReferences") || !anyVM && o.Text("spec.source.name") != s.last().vm
	})...)
	return nameOf(snapshot), snapshot.Text("spec.source.name")
}

func (s *sequence) snapshot() *step {
	vm := s.someVM()
	if vm == "" {
		return nil
	}
	return &step{module: snapshotModule, args: args{"vm": vm, "name": s.fresh("snapshot")}, vm: vm, copies: true}
}

func (s *sequence) prune() *step {
	_, vm := s.someSnapshot()
	if s.now.get(harness.VM, vm) == nil {
		return nil
	}
	return &step{module: snapshotModule, args: args{"vm": vm, "name": s.fresh("snapshot"), "keep_last": pick(s, 1, 1, 2)}, vm: vm, copies: true}
}

func (s *sequence) deleteSnapshot() *step {
	name, _ := s.someSnapshot()
	switch {
	case name == "":
		return nil
	case s.oneIn(2):
		return &step{module: snapshotModule, args: args{"name": name, "state": "absent"}, deletes: name}
	default:
		return &step{module: resourceModule, deletes: name, args: args{
			"api_version": "snapshot.kubevirt.io/v1beta1", "kind": "VirtualMachineSnapshot", "name": name, "state": "absent",
		}}
	}
}

func (s *sequence) restore() *step {
	name, vm := s.someSnapshot()
	target := s.now.get(harness.VM, vm)
	if target == nil {
		return nil
	}
	return &step{
		module: snapshotModule, args: args{"name": name, "state": "restored", "stop_vm": true},
		vm: vm, restores: name, takes: slices.Collect(maps.Keys(disksOf(target))),
	}
}

func (s *sequence) clone() *step {
	name, vm := pick(s, s.freeNames()...), s.someVM()
	snapshot, source := s.someSnapshot()
	if name == "" || vm == "" {
		return nil
	}
	delete(s.playbook, name)
	if snapshot != "" && !s.oneIn(4) {
		return &step{module: cloneModule, args: args{"name": name, "snapshot": snapshot}, vm: source}
	}
	return &step{module: cloneModule, args: args{"name": name, "vm": vm}, vm: vm, copies: true}
}
