package snapshot

import (
	"encoding/json"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

// HaltedForRestore is the annotation that holds an outage. It is written with the halt, in one
// request, so that whichever run comes next knows what to bring the VM back to.
const HaltedForRestore = "virtgo.kubevirt/halted-for-restore"

// outage is how a VM was before it was halted for a restore.
type outage struct {
	Restore     string                               `json:"restore"`
	Power       power.State                          `json:"power"`
	RunStrategy kubevirtv1.VirtualMachineRunStrategy `json:"runStrategy"`
	// Generation is the VM's once it is halted.
	Generation int64 `json:"generation"`
}

// newOutage returns nil for a VM that need not be halted. KubeVirt does not restore while there
// is a VMI, and under Manual and Once a finished one stays until the strategy is Halted.
// KubeVirt 1.4 insists on that strategy in any case.
func newOutage(p power.Pair, restore string, insists bool) *outage {
	strategy := status.RunStrategy(p.VM)
	lingers := p.VMI.Finished() && (strategy == kubevirtv1.RunStrategyManual || strategy == kubevirtv1.RunStrategyOnce)
	if p.Heading() == power.Stopped && !lingers && !insists {
		return nil
	}
	return &outage{Restore: restore, Power: p.Heading(), RunStrategy: strategy, Generation: p.VM.Generation() + 1}
}

// recordedOutage returns the outage of a run that was cut off, or nil.
func recordedOutage(vm object.Object) *outage {
	var recorded outage
	if json.Unmarshal([]byte(vm.Annotation(HaltedForRestore)), &recorded) != nil || recorded.RunStrategy == "" {
		return nil
	}
	return &recorded
}

// stale reports whether somebody has taken charge of the VM's power since the halt.
func (o *outage) stale(vm object.Object) bool {
	// KubeVirt moves this on only while there is a VMI, so it shows a start that needed no edit too.
	if vm.Int("status", "desiredGeneration") > o.Generation {
		return true
	}
	if strategy := status.RunStrategy(vm); strategy != kubevirtv1.RunStrategyHalted {
		return strategy != o.RunStrategy
	}
	// A start and a stop are two edits. The restore makes one of its own, and the repair of hot-plugged disks another.
	edits := vm.Generation() - o.Generation
	if virt.RestoredBy(vm, o.Restore) {
		edits--
	}
	return edits >= 2
}

// unbroken reports whether the VM is as the halt, or the restore after it, has left it.
func (o *outage) unbroken(vm object.Object) bool {
	return status.RunStrategy(vm) == kubevirtv1.RunStrategyHalted && vm.Generation() <= o.Generation+1
}

// halt returns the merge patch that stops the VM and records the outage.
func (o *outage) halt(vm object.Object) object.Object {
	text, _ := json.Marshal(o) // It holds only strings and a number.
	patch := withStrategy(vm, kubevirtv1.RunStrategyHalted)
	patch.Set(string(text), "metadata", "annotations", HaltedForRestore)
	return patch
}

// staysHalted reports whether giving the strategy back would start a guest that was stopped.
func (o *outage) staysHalted() bool {
	return o.Power == power.Stopped && (o.RunStrategy == kubevirtv1.RunStrategyOnce || o.RunStrategy == kubevirtv1.RunStrategyRerunOnFailure)
}

// withStrategy returns the merge patch that sets a run strategy, in the spelling that the VM uses.
func withStrategy(vm object.Object, strategy kubevirtv1.VirtualMachineRunStrategy) object.Object {
	boolean := strategy == kubevirtv1.RunStrategyAlways || strategy == kubevirtv1.RunStrategyHalted
	if boolean && vm.Get("spec", "running") != nil {
		return object.Object{"spec": map[string]any{"running": strategy == kubevirtv1.RunStrategyAlways}}
	}
	return object.Object{"spec": map[string]any{"running": nil, "runStrategy": string(strategy)}}
}
