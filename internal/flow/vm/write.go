package vm

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// write creates or updates the VirtualMachine.
func (r *run) write(ctx context.Context) (apply.Outcome, error) {
	var merged vmspec.Merged
	goal := apply.Goal{Ref: r.ref, Known: r.known(), Generated: r.job.Generated(), Hint: r.job.Hint}
	goal.Plan = func(stored object.Object) (write *object.Write, err error) {
		switch {
		case stored.Deleting():
			return nil, fmt.Errorf("cannot change %s: it is being deleted", r.ref)
		case stored == nil && !r.job.Describes:
			return nil, fmt.Errorf("%s not found, and the task does not say what to create: check the name and namespace, "+
				"or describe the VM with spec, definition, or options such as memory and disks", r.ref)
		}
		write, merged, err = r.job.Wanted(stored).Plan(r.ref, stored)
		return write, err
	}

	if r.job.Describes {
		goal.AwaitGone = r.awaitGone
	}
	// KubeVirt sends this warning with every write, whoever gave the field.
	if !r.job.GivesRunning() {
		goal.Mute = virt.RunningDeprecated.In
	}
	outcome, err := r.Apply(ctx, goal)
	r.assume(outcome)
	r.result.Method, r.result.KeptVolumes = outcome.Method, merged.KeptVolumes()
	if r.job.Replaces() && outcome.Method == object.Updated {
		r.result.Method = object.Replaced
	}
	if err != nil {
		return outcome, r.job.Explain(err, client.AsError(err).Status, outcome.Before)
	}
	for _, warning := range merged.Warnings(outcome.Before, outcome.Object) {
		r.Warn(warning)
	}
	return outcome, nil
}
