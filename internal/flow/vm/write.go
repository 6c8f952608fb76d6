package vm

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// write creates or updates the VirtualMachine.
func (r *run) write(ctx context.Context) (apply.Outcome, error) {
	var merged vmspec.Merged
	goal := apply.Goal{Ref: r.ref, Known: r.known(), Generated: r.job.Generated(), Hint: r.job.Hint, CheckOwners: true}
	goal.Plan = func(stored object.Object) (write *object.Write, err error) {
		switch {
		case stored.Deleting():
			return nil, fmt.Errorf("cannot change %s: it is being deleted", r.ref)
		case stored == nil && !r.job.Describes:
			return nil, r.job.Missing()
		}
		write, merged, err = r.job.Wanted(stored).Plan(r.ref, stored)
		if write != nil && err == nil {
			err = r.survey.CheckWrite(ctx, r.Task, stored, merged.Object)
		}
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
	if missing, found := errors.AsType[*vmspec.MissingError](err); found {
		missing.Nearest = r.nearestName(ctx)
	}
	if err != nil {
		return outcome, r.job.Explain(err, client.AsError(err).Status, outcome.Before)
	}
	for _, warning := range merged.Warnings(outcome.Before, outcome.Object) {
		r.Warn(warning)
	}
	r.keepPower(outcome)
	return outcome, nil
}

// nearestName returns the VM that a mistyped name probably meant, or "". It is only a courtesy, so it never fails.
func (r *run) nearestName(ctx context.Context) string {
	type named struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	var names []string
	if r.shared != nil {
		for _, other := range r.shared.VMs.All() {
			if other.Namespace() == r.ref.Namespace {
				names = append(names, other.Name())
			}
		}
	} else if others, err := client.ListAs[named](ctx, r.Client, r.ref.In(r.ref.Namespace)); err == nil {
		for _, other := range others {
			names = append(names, other.Metadata.Name)
		}
	}
	return phrase.Nearest(r.ref.Name, names)
}
