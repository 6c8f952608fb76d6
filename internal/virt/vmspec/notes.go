package vmspec

import (
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

func (m *Merged) notef(format string, args ...any) {
	m.notes = append(m.notes, fmt.Sprintf(format, args...))
}

// noteMistakes notes what the cluster will accept, and the task probably did not mean.
func (w Wanted) noteMistakes(vm, stored object.Object, merged *Merged) {
	if !hasBootSource(vm, stored) && (stored == nil || hasBootSource(stored, stored)) {
		merged.notef("it has nothing to boot from: no containerDisk, no PVC and no DataVolume with a source")
	}
	if !hasMemory(vm) && (stored == nil || hasMemory(stored)) {
		merged.notef("it has no memory and no instancetype, and KubeVirt cannot start it until it has one of them")
	}
	if w.losesPodNetwork(vm, stored) {
		merged.notef("it had the pod network by default, and loses it now that it names other networks; " +
			"to keep it, list a network with pod: {} and an interface for it")
	}
}

// noteIdleNulls notes each key such as a bare tpm:, which YAML reads as null, where before has nothing to remove.
func (w Wanted) noteIdleNulls(before object.Object, merged *Merged) {
	var paths []string
	for _, path := range schema.VirtualMachine.IdleNulls(nil, w.patch, before) {
		paths = append(paths, w.pathInTask(path))
	}
	for _, next := range w.additions {
		for _, path := range schema.VirtualMachine.IdleNulls(next.list.path(), next.item, next.list.find(before, next.list.nameOf(next.item))) {
			paths = append(paths, next.option+"."+next.withinOption(path))
		}
	}
	for _, path := range slices.Compact(paths) {
		merged.notef("%s", schema.IdleNullWarning(path))
	}
}
