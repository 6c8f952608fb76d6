package snapshot

import (
	"encoding/json"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
)

// haltedForRestore is the annotation that holds an outage. It is written with the halt, in one
// request, so that whichever run comes next knows what to bring the machine back to.
const haltedForRestore = "virtgo.kubevirt/halted-for-restore"

// outage is how a machine was before it was halted for a restore.
type outage struct {
	Restore     string                               `json:"restore"`
	Power       vm.State                             `json:"power"`
	RunStrategy kubevirtv1.VirtualMachineRunStrategy `json:"runStrategy"`
	// Generation is the machine's once it is halted.
	Generation int64 `json:"generation"`
}

// newOutage returns nil for a machine that need not be halted. KubeVirt does not restore while there
// is an instance, and under Manual and Once a finished one stays until the strategy is Halted.
func newOutage(m vm.Machine, restore string) *outage {
	strategy := vmstate.RunStrategy(m.VM)
	lingers := vmstate.Finished(m.VMI) && (strategy == kubevirtv1.RunStrategyManual || strategy == kubevirtv1.RunStrategyOnce)
	if m.Heading() == vm.Stopped && !lingers {
		return nil
	}
	return &outage{Restore: restore, Power: m.Heading(), RunStrategy: strategy, Generation: m.VM.Generation() + 1}
}

// recordedOutage returns the outage of a run that was cut off, or nil.
func recordedOutage(machine object.Object) *outage {
	var recorded outage
	if json.Unmarshal([]byte(machine.Annotation(haltedForRestore)), &recorded) != nil || recorded.RunStrategy == "" {
		return nil
	}
	return &recorded
}

// unbroken reports whether the guest cannot have run since the halt: the only edit may be the restore's own.
func (o *outage) unbroken(machine object.Object) bool {
	return vmstate.RunStrategy(machine) == kubevirtv1.RunStrategyHalted && machine.Generation() <= o.Generation+1
}

// halt returns the merge patch that stops the machine and records the outage.
func (o *outage) halt(machine object.Object) object.Object {
	text, _ := json.Marshal(o) // It holds only strings and a number.
	patch := withStrategy(machine, kubevirtv1.RunStrategyHalted)
	patch.Set(string(text), "metadata", "annotations", haltedForRestore)
	return patch
}

// rerunsOnce reports whether giving the strategy back would start a guest that has had its one run.
func (o *outage) rerunsOnce() bool {
	return o.RunStrategy == kubevirtv1.RunStrategyOnce && o.Power == vm.Stopped
}

// withStrategy returns the merge patch that sets a run strategy, in the spelling that the machine uses.
func withStrategy(machine object.Object, strategy kubevirtv1.VirtualMachineRunStrategy) object.Object {
	boolean := strategy == kubevirtv1.RunStrategyAlways || strategy == kubevirtv1.RunStrategyHalted
	if boolean && machine.Get("spec", "running") != nil {
		return object.Object{"spec": map[string]any{"running": strategy == kubevirtv1.RunStrategyAlways}}
	}
	return object.Object{"spec": map[string]any{"running": nil, "runStrategy": string(strategy)}}
}
