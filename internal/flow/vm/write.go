package vm

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// write creates or updates the VirtualMachine.
func (r *run) write(ctx context.Context) (apply.Outcome, error) {
	draft := &draft{run: r}
	goal := apply.Goal{Ref: r.ref, Known: r.known(), Generated: r.job.Generated(), Hint: r.job.Hint, CheckOwners: true}
	goal.Plan = func(stored object.Object) (*object.Write, error) { return draft.plan(ctx, stored) }
	if r.job.Describes {
		goal.AwaitGone = r.awaitGone
	}
	goal.Unmuted = r.job.GivesRunning()
	outcome, err := r.Apply(ctx, goal)
	r.assume(outcome)
	r.result.Method, r.result.KeptVolumes = outcome.Method, draft.merged.KeptVolumes()
	if r.job.Replaces() && outcome.Method == object.Updated {
		r.result.Method = object.Replaced
	}
	if missing, found := errors.AsType[*vmspec.MissingError](err); found {
		missing.Nearest = r.nearestName(ctx)
	}
	if err != nil {
		return outcome, r.job.Wanted(outcome.Before).Explain(err, client.AsError(err).Status, outcome.Before)
	}

	for _, warning := range append(draft.warnings, draft.merged.Warnings(outcome.Before, outcome.Object)...) {
		r.Warn(warning)
	}
	WarnOfLostStores(ctx, r.Task, outcome.Before, outcome.Object)
	r.warnOfIdleParameters(ctx, outcome.Object)
	r.keepPower(outcome)
	r.result.ReleasedVolumes = append([]string{}, draft.merged.Released...)
	for _, pvc := range draft.merged.Released {
		err = errors.Join(err, survey.Disown(ctx, r.Task, outcome.Object, pvc))
	}
	return outcome, err
}

// draft is the planning of one write, with what it has had to learn from the cluster.
type draft struct {
	*run
	merged   vmspec.Merged
	warnings []string
}

func (d *draft) plan(ctx context.Context, stored object.Object) (write *object.Write, err error) {
	switch {
	case stored.Deleting():
		return nil, fmt.Errorf("cannot change %s: it is being deleted", d.ref)
	case stored == nil && !d.job.Describes:
		return nil, d.job.Missing()
	case stored == nil:
		if err := d.job.LoadTemplate(ctx, d.Task, d.shared); err != nil {
			return nil, err
		}
	}
	if err := d.job.FindRestored(ctx, d.Task, stored); err != nil {
		return nil, err
	}
	planner := d.job.Wanted(stored)
	d.warnings = nil
	write, d.merged, err = planner.Plan(d.ref, stored)

	// A few writes depend on more than the stored VM.
	wanted := planner.Wanted
	if err == nil && d.merged.NeedsBinding {
		var binding vmspec.Binding
		if binding, err = d.podBinding(ctx, stored); err != nil {
			return nil, fmt.Errorf("cannot tell how %s is connected to the pod network: %w", d.ref, err)
		}
		wanted = wanted.WithBinding(binding)
		write, d.merged, err = wanted.Plan(d.ref, stored)
	}
	if err == nil && write != nil && wanted.Infers(stored) {
		if wanted, err = Infer(ctx, d.Task, d.ref, wanted, write); err == nil {
			write, d.merged, err = wanted.Plan(d.ref, stored)
		}
	}
	if write != nil && err == nil {
		err = d.survey.CheckWrite(ctx, d.Task, stored, d.merged.Object)
	}
	return write, err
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
