package vmspec

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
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
	return slices.ContainsFunc([][]string{{"spec", "template", "spec"}, {"spec", "instancetype"}, {"spec", "preference"}}, func(path []string) bool {
		return !object.Equal(before.Get(path...), after.Get(path...))
	})
}

// DefersJudgement reports whether an edit adds a DataVolume template. KubeVirt then shows the edit as seen, but
// sets RestartRequired only once CDI has filled the disk (sync in pkg/virt-controller/watch/vm/vm.go).
func DefersJudgement(before, after object.Object) bool {
	return slices.ContainsFunc(TemplatedDisks(after), func(name string) bool { return !IsTemplated(before, name) })
}

// PredictRestart tells whether an edit will need a restart, for when KubeVirt cannot be asked. It assumes the
// default rollout strategy, LiveUpdate, and that another instancetype can be applied live.
func PredictRestart(before, after object.Object) bool {
	if !HasGuest(before) {
		return false
	}
	old, updated := fixedAtBoot(before), fixedAtBoot(after)
	if sockets := inVMISpec("domain.cpu.sockets"); grows(old.Int(sockets...), updated.Int(sockets...), old.Int(inVMISpec("domain.cpu.maxSockets")...)) {
		updated.Set(old.Get(sockets...), sockets...)
	}
	bytes := func(vm object.Object, key string) int64 {
		size, _ := resource.ParseQuantity(vm.String(inVMISpec("domain.memory." + key)...))
		return size.Value()
	}
	if guest := inVMISpec("domain.memory.guest"); grows(bytes(old, "guest"), bytes(updated, "guest"), bytes(old, "maxGuest")) {
		updated.Set(old.Get(guest...), guest...)
	}
	updated.Set(old.Get("spec", "instancetype"), "spec", "instancetype")
	for _, network := range networks.items(updated) {
		if name := networks.nameOf(network); network["pod"] == nil && networks.find(old, name) == nil && len(networks.items(old)) > 0 {
			networks.remove(updated, name)
			interfaces.remove(updated, name)
		}
	}
	// Under this strategy KubeVirt moves a running guest to the new PVCs.
	if after.String("spec", "updateVolumesStrategy") == string(kubevirtv1.UpdateVolumesStrategyMigration) {
		for _, volume := range volumes.items(old) {
			if PVCOf(volume) != "" && PVCOf(volumes.find(updated, volumes.nameOf(volume))) != "" {
				volumes.merge(updated, volume)
			}
		}
	}
	return RestartRequired(before) || AffectsGuest(old, updated)
}

// grows reports whether a count rises within what can be hot-plugged.
func grows(from, to, most int64) bool {
	const defaultHeadroom = 4
	if most == 0 {
		most = defaultHeadroom * from
	}
	return from < to && to <= most
}

// fixedAtBoot returns a copy of vm without the fields that KubeVirt passes on to a running VMI.
func fixedAtBoot(vm object.Object) object.Object {
	fixed := vm.Clone()
	for _, key := range []string{"nodeSelector", "affinity", "tolerations"} {
		fixed.Remove(inVMISpec(key)...)
	}
	for _, volume := range volumes.items(vm) {
		if Hotpluggable(volume) {
			Unplug(fixed, volumes.nameOf(volume))
		}
	}
	for _, nic := range interfaces.items(fixed) {
		delete(nic, "state")
	}
	// An emptied list equals a missing one.
	volumes.set(fixed, volumes.items(fixed))
	disks.set(fixed, disks.items(fixed))
	return fixed
}
