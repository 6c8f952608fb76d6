package snapshot

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// stop leaves the VM without a VMI, and with what another task needs to know if this one is cut off.
func (r *restoration) stop(ctx context.Context, pair power.Pair) error {
	goal := power.Goal{State: power.Stopped}
	if r.outage != nil {
		goal.Halt = r.outage.halt(pair.VM)
	}
	if r.outage != nil || pair.VMI != nil {
		if err := r.control.Reach(ctx, goal, status.Target{}); err != nil {
			return err
		}
	}
	if r.CheckMode {
		return nil
	}
	_, err := r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
		if r.outage == nil {
			vm.Remove("metadata", "annotations", HaltedForRestore)
		}
		if names := snapshots.LosingHotplug(r.content.VM()); names != nil {
			vm.Set(strings.Join(names, ","), "metadata", "annotations", vmspec.RestoringHotplug)
		}
		return nil
	})
	return err
}

func (r *restoration) leftHalted(err error) error {
	if r.outage == nil || r.CheckMode || recordedOutage(r.control.Pair().VM) == nil {
		return err
	}
	return fmt.Errorf("%w; %s stays halted until a restore has succeeded, which gives it back its run strategy %s", err, r.vmRef(), r.outage.RunStrategy)
}

// resume brings the VM back. The record of the outage goes last, when KubeVirt needs nothing more.
func (r *restoration) resume(ctx context.Context) error {
	if r.outage.staysHalted() {
		r.Warnf("%s is left Halted: it was stopped, and giving it back the run strategy %s would start it", r.vmRef(), r.outage.RunStrategy)
	}
	if r.CheckMode {
		r.Record(r.vmRef().String(), object.Object{"power": "stopped"}, object.Object{"power": string(r.outage.Power)})
		return nil
	}
	_, err := r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
		if !r.outage.staysHalted() {
			maps.Copy(vm, object.Merge(vm, withStrategy(vm, r.outage.RunStrategy)))
		}
		return nil
	})
	goal := power.Goal{State: r.outage.Power}
	if err == nil {
		err = r.control.Power(ctx, goal)
	}
	if err == nil {
		_, err = r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
			vm.Remove("metadata", "annotations", HaltedForRestore)
			return nil
		})
	}
	if err == nil && r.Waiting.Wait {
		err = r.control.Await(ctx, goal, status.Target{})
	}
	if console.WaitFailed(err) {
		r.result.Evidence = console.Gather(ctx, r.Task, r.vmRef().Stub()).Evidence
	}
	if err != nil {
		return fmt.Errorf("the restore is complete, but: %w", err)
	}
	return nil
}
