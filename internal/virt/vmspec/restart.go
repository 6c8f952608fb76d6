package vmspec

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/status"
)

// HasGuest reports whether a VM's status shows a VMI that has not ended, which edits may or may not reach.
func HasGuest(vm object.Object) bool {
	return vm.Bool("status", "created") && status.Printable(vm) != kubevirtv1.VirtualMachineStatusStopped
}

// RestartRequired reports whether KubeVirt says that the guest runs without some edit.
func RestartRequired(vm object.Object) bool {
	return HasGuest(vm) && vm.Condition(string(kubevirtv1.VirtualMachineRestartRequired)).True()
}

// EditSeen reports whether RestartRequired takes the edit of this generation into account. KubeVirt sets it after the write has returned.
func EditSeen(vm object.Object, generation int64) bool {
	return !HasGuest(vm) || vm.Int("status", "desiredGeneration") >= generation
}

// AffectsGuest reports whether an edit concerns what the guest is made of.
func AffectsGuest(before, after object.Object) bool {
	return changesMatcher(before, after) || !object.Equal(before.Get("spec", "template", "spec"), after.Get("spec", "template", "spec"))
}

// DefersJudgement reports whether an edit adds a DataVolume template. KubeVirt then shows the edit as seen, but
// sets RestartRequired only once CDI has filled the disk (sync in pkg/virt-controller/watch/vm/vm.go).
func DefersJudgement(before, after object.Object) bool {
	return slices.ContainsFunc(TemplatedDisks(after), func(name string) bool { return !IsTemplated(before, name) })
}

// JudgedLate reports whether KubeVirt shows an edit as seen one pass before it judges it: when it first
// stores a revision of another instancetype or preference, or plugs a NIC that a preference applies to.
func JudgedLate(before, after object.Object) bool {
	return changesMatcher(before, after) || after.Get("spec", "preference") != nil && len(interfaces.items(after)) > len(interfaces.items(before))
}

func changesMatcher(before, after object.Object) bool {
	return !object.Equal(before.Get("spec", "instancetype"), after.Get("spec", "instancetype")) ||
		!object.Equal(before.Get("spec", "preference"), after.Get("spec", "preference"))
}
