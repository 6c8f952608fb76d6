package snapshot

import (
	"encoding/json"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

// haltedForRestore is the annotation that holds an outage. It is written with the halt, in one
// request, so that whichever run comes next knows what to bring the VM back to.
const haltedForRestore = "virtgo.kubevirt/halted-for-restore"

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
func newOutage(p power.Pair, restore string) *outage {
	strategy := status.RunStrategy(p.VM)
	lingers := status.Finished(p.VMI) && (strategy == kubevirtv1.RunStrategyManual || strategy == kubevirtv1.RunStrategyOnce)
	if p.Heading() == power.Stopped && !lingers {
		return nil
	}
	return &outage{Restore: restore, Power: p.Heading(), RunStrategy: strategy, Generation: p.VM.Generation() + 1}
}

// recordedOutage returns the outage of a run that was cut off, or nil.
func recordedOutage(vm object.Object) *outage {
	var recorded outage
	if json.Unmarshal([]byte(vm.Annotation(haltedForRestore)), &recorded) != nil || recorded.RunStrategy == "" {
		return nil
	}
	return &recorded
}

// unbroken reports whether the guest cannot have run since the halt: the only edit may be the restore's own.
func (o *outage) unbroken(vm object.Object) bool {
	return status.RunStrategy(vm) == kubevirtv1.RunStrategyHalted && vm.Generation() <= o.Generation+1
}

// halt returns the merge patch that stops the VM and records the outage.
func (o *outage) halt(vm object.Object) object.Object {
	text, _ := json.Marshal(o) // It holds only strings and a number.
	patch := withStrategy(vm, kubevirtv1.RunStrategyHalted)
	patch.Set(string(text), "metadata", "annotations", haltedForRestore)
	return patch
}

// rerunsOnce reports whether giving the strategy back would start a guest that has had its one run.
func (o *outage) rerunsOnce() bool {
	return o.RunStrategy == kubevirtv1.RunStrategyOnce && o.Power == power.Stopped
}

// withStrategy returns the merge patch that sets a run strategy, in the spelling that the VM uses.
func withStrategy(vm object.Object, strategy kubevirtv1.VirtualMachineRunStrategy) object.Object {
	boolean := strategy == kubevirtv1.RunStrategyAlways || strategy == kubevirtv1.RunStrategyHalted
	if boolean && vm.Get("spec", "running") != nil {
		return object.Object{"spec": map[string]any{"running": strategy == kubevirtv1.RunStrategyAlways}}
	}
	return object.Object{"spec": map[string]any{"running": nil, "runStrategy": string(strategy)}}
}
