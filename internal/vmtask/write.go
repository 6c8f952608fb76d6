package vmtask

import (
	"context"
	"errors"
	"fmt"
	"strings"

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

	outcome, err := r.apply(ctx, goal)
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

// apply keeps back KubeVirt's warning about spec.running, which comes with every write, unless the task gives that field.
func (r *run) apply(ctx context.Context, goal converge.Goal) (converge.Outcome, error) {
	writer := *r.writer
	if !r.job.GivesRunning() {
		writer.Recorder = withoutRunningWarning{writer.Recorder}
	}
	return writer.Apply(ctx, goal)
}

type withoutRunningWarning struct{ converge.Recorder }

func (w withoutRunningWarning) Warn(message string) {
	if !strings.Contains(message, "spec.running is deprecated") {
		w.Recorder.Warn(message)
	}
}

// succeed creates the machine once its namesake, which is being deleted, has gone. Updating that one would be work lost.
func (r *run) succeed(ctx context.Context, goal converge.Goal, dying converge.Outcome) (converge.Outcome, error) {
	if !r.writer.CheckMode {
		if err := r.awaitGone(ctx, dying.Object); err != nil {
			return dying, err
		}
		goal.Known = nil
		return r.apply(ctx, goal)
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
