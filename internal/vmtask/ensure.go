package vmtask

import (
	"context"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
)

// ensure is the task for every state but absent.
func (r *run) ensure(ctx context.Context) error {
	outcome, err := r.write(ctx)
	if err != nil {
		return err
	}
	if outcome.Before != nil && vmstate.RunStrategy(outcome.Before) != vmstate.RunStrategy(outcome.Object) {
		r.warnOfUnaskedStart()
	}
	r.result.RestartRequired = r.restartRequired(ctx, outcome)

	order, err := r.order(ctx, outcome)
	if err == nil && (r.job.waiting.Wait || !order.passive) {
		err = r.drive(ctx, order)
	}
	if r.sent[request{action: vm.Start}] {
		r.warnOfUnaskedStart()
	}
	switch {
	// An instance that goes takes its want of a restart with it.
	case (order.State == vm.Stopped || order.Outgoing != "") && (r.recorded || err == nil):
		r.result.RestartRequired = false
	// An edit can just miss an instance that was being made, which only shows later.
	case vm.RestartRequired(r.machine.VM) && r.machine.Staying() && !r.machine.Queued():
		r.result.RestartRequired = true
	}
	if r.result.RestartRequired {
		r.warnOfRestart()
	}
	if err == nil && !r.writer.CheckMode {
		r.warnOfFailure()
	}
	if r.job.waiting.Wait {
		r.reportGuest(ctx)
	}
	return err
}

func (r *run) warnOfUnaskedStart() {
	if r.job.StartsUnasked() {
		r.writer.Recorder.Warn(fmt.Sprintf("%s was stopped, and this task starts it because it describes the machine and gives no run option; "+
			"keep_power: true leaves it stopped, and state: started or a run_strategy says what you mean", r.ref))
	}
}

// order works out what is wanted of the power, now that the object is written.
func (r *run) order(ctx context.Context, outcome converge.Outcome) (order, error) {
	job := r.job
	next := order{Goal: vm.Goal{State: vm.Started, GracePeriod: job.GracePeriod, Halt: job.HaltPatch()}}
	if job.waiting.Wait {
		next.target = &job.target
	}
	switch job.State {
	case vm.Stopped, vm.Paused:
		next.State = job.State
	case vm.Present:
		next = r.orderAsPresent(next)
	default:
	}

	restart := job.State == vm.Restarted || job.RestartIfRequired && r.result.RestartRequired && next.State != vm.Stopped
	// A guest that this very task has started is fresh enough.
	if !restart && job.State != vm.Rebooted || !outcome.Before.Bool("status", "created") {
		return next, nil
	}
	if err := r.confirm(ctx); err != nil {
		return next, err
	}
	uid := r.machine.LiveUID()
	switch {
	case !restart:
		next.Rebooting = uid
	case job.State == vm.Present:
		next.State, next.passive, next.Outgoing = vm.Started, false, uid
	default:
		next.Outgoing = uid
	}
	// Joining a restart that is under way still replaces the instance that the task found.
	if uid != "" && !r.machine.Staying() && job.State != vm.Present {
		r.record(next.Goal, r.machine)
	}
	return next, nil
}

// orderAsPresent leaves the power to the run strategy, and waits for whatever that leads to.
func (r *run) orderAsPresent(next order) order {
	heading := r.machine.Heading()
	runsOnce := vmstate.RunStrategy(r.machine.VM) == kubevirtv1.RunStrategyOnce
	next.GracePeriod = nil
	switch {
	case r.job.Halts():
		next.State = vm.Stopped
	case r.job.StartsUnasked() && heading == vm.Stopped && !runsOnce:
	case r.job.target.WaitFor != "" || r.job.ExpectsGuest() && heading == vm.Paused:
		next.passive = true
	default:
		next.State, next.passive = heading, true
	}
	return next
}

func (r *run) reportGuest(ctx context.Context) {
	// Check mode has not waited, and later tasks need the keys all the same.
	switch {
	case !r.writer.CheckMode:
	case r.shared != nil && r.certainty != bothRead && r.shared.Instances().Unavailable() == nil:
		r.machine.VMI = r.shared.Instances().Get(r.ref.Namespace, r.ref.Name)
	case r.confirm(ctx) != nil:
		return
	}
	if !r.machine.Estimated() {
		r.result.Guest = guestOf(r.machine)
	}
}
