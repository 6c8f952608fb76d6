package vmtask

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
)

var errDeleting = errors.New("it is being deleted")

// write creates or updates the VirtualMachine.
func (r *run) write(ctx context.Context) (converge.Outcome, error) {
	var merged vm.Merged
	goal := converge.Goal{Ref: r.ref, Known: r.known(), Generated: r.job.Generated(), Hint: r.job.Hint}
	goal.Plan = func(stored object.Object) (write *converge.Write, err error) {
		switch {
		case stored.Deleting():
			return nil, fmt.Errorf("cannot change %s: %w", r.ref, errDeleting)
		case stored == nil && !r.job.Describes:
			return nil, fmt.Errorf("%s not found, and the task does not say what to create: check the name and namespace, "+
				"or describe the machine with spec, definition, or options such as memory and disks", r.ref)
		}
		write, merged, err = r.job.Wanted(stored).Plan(r.ref, stored)
		return write, err
	}

	outcome, err := r.writer.Apply(ctx, goal)
	if errors.Is(err, errDeleting) && r.job.Describes {
		outcome, err = r.succeed(ctx, goal, outcome)
	}
	r.assume(outcome)
	r.result.Method, r.result.KeptVolumes = outcome.Method, merged.KeptVolumes()
	if r.job.Replaces() && outcome.Method == converge.Updated {
		r.result.Method = converge.Replaced
	}
	if err != nil {
		return outcome, r.job.Explain(err, outcome.Before)
	}
	for _, warning := range merged.Warnings(outcome.Before, outcome.Object) {
		r.writer.Recorder.Warn(warning)
	}
	return outcome, nil
}

// succeed creates the machine once its namesake, which is being deleted, has gone. Updating that one would be work lost.
func (r *run) succeed(ctx context.Context, goal converge.Goal, dying converge.Outcome) (converge.Outcome, error) {
	if !r.writer.CheckMode {
		if err := r.awaitGone(ctx, dying.Object); err != nil {
			return dying, err
		}
		goal.Known = nil
		return r.writer.Apply(ctx, goal)
	}
	// The server would refuse even a dry run while the name is taken.
	_, merged, err := r.job.Wanted(nil).Plan(r.ref, nil)
	if err != nil {
		return dying, err
	}
	r.writer.Record(r.ref.String(), nil, merged.Object.Content())
	return converge.Outcome{Method: converge.Created, Changed: true, Object: merged.Object}, nil
}

func (r *run) remove(ctx context.Context) error {
	stored, err := r.stored(ctx)
	if err != nil {
		return err
	}
	disks := r.ownedDisks(ctx, stored)
	outcome, err := r.writer.Delete(ctx, r.ref, stored, r.job.deleting)
	r.lastVM = outcome.Object
	r.result.Method = outcome.Method
	if err == nil || outcome.Changed {
		r.result.DeletedVolumes = disks
	}
	if err != nil || stored == nil || !r.job.waiting.Wait || r.writer.CheckMode {
		return err
	}
	return r.awaitGone(ctx, stored)
}

// ownedDisks names the disks that the garbage collector is going to delete after the machine.
func (r *run) ownedDisks(ctx context.Context, stored object.Object) []string {
	if r.job.deleting != nil && r.job.deleting.PropagationPolicy == "Orphan" {
		return []string{}
	}
	disks := vm.TemplatedDisks(stored)
	for _, name := range vm.RestoredClaims(stored) {
		// A restore gives its claims to the machine unless told otherwise, so one that cannot be read counts.
		claim, err := r.writer.Client.Get(ctx, cluster.Claims.Named(r.ref.Namespace, name))
		if err != nil || claim.Owner(r.ref.Kind).String("uid") == stored.UID() {
			disks = append(disks, name)
		}
	}
	return disks
}
