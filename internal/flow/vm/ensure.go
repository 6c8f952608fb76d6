package vm

import (
	"context"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// ensure is the task for every state but absent.
func (r *run) ensure(ctx context.Context) error {
	if r.job.MigrateIfRequired && r.job.State != power.Stopped && r.job.State != power.Restarted {
		if err := r.refuseStranding(ctx); err != nil {
			return err
		}
	}
	outcome, err := r.write(ctx)
	if err != nil {
		return r.WouldCreate(explainAge(err), r.ref)
	}
	if outcome.Predicted {
		if r.Waiting.Wait {
			r.result.Guest = guestOf(power.Pair{}, "")
		}
		return nil
	}
	if outcome.Changed {
		r.before = outcome.Before
	}
	if outcome.Before != nil && status.RunStrategy(outcome.Before) != status.RunStrategy(outcome.Object) {
		r.warnOfUnaskedStart()
	}
	r.result.RestartRequired = r.restartRequired(ctx, outcome)
	if err := r.seeToMoves(ctx, outcome); err != nil {
		r.result.PendingChanges = live.Announced(r.pair.VM, r.result.RestartRequired)
		return err
	}

	order, err := r.order(ctx, outcome)
	// Check mode has no wait that would find this.
	if r.CheckMode && err == nil && r.Waiting.Wait && order.State == power.Started && r.job.target.NetworkName != "" {
		if fault := r.job.target.UnknownNetwork(r.runningVMI(ctx), outcome.Object); fault != "" {
			err = fmt.Errorf("cannot wait for %s: %s", r.ref, fault)
		}
	}
	// What the task waits for, such as an address on a new NIC, may come only with the migration.
	if r.job.MigrateIfRequired && order.State == power.Started && order.Outgoing == "" && status.Running(r.pair.VMI) {
		order.target = nil
	}
	if err == nil && (order.target != nil || !order.passive) {
		err = r.drive(ctx, order)
	}
	if r.sent[request{action: power.Start}] {
		r.warnOfUnaskedStart()
	}
	keepsGuest := vmspec.HasGuest(outcome.Before) && r.pair.Staying()
	switch {
	// A VMI that is stopped or replaced needs no restart.
	case (order.State == power.Stopped || order.Outgoing != "") && (r.recorded || err == nil):
		r.result.RestartRequired, keepsGuest = false, false
	// An edit can just miss a VMI that was being made, which only shows later.
	case saysRestart(r.pair.VM) && r.pair.Staying() && !r.pair.Queued():
		r.result.RestartRequired, keepsGuest = true, true
	}
	r.result.PendingChanges = live.Changes{}
	switch {
	case keepsGuest && err == nil:
		if err = r.seeToChanges(ctx); err == nil && order.State == power.Started {
			err = r.restartLate(ctx, outcome)
		}
	case keepsGuest:
		r.result.PendingChanges = live.Announced(r.pair.VM, r.result.RestartRequired)
	}
	if err == nil && r.job.MigrateIfRequired && r.Waits() && order.State == power.Started {
		err = r.arrive(ctx)
	}
	r.warnOfPending(ctx)
	if err == nil && !r.CheckMode {
		r.warnOfFailure()
	}
	if r.Waiting.Wait {
		r.reportGuest(ctx)
	}
	return err
}

// restartLate serves restart_if_required where KubeVirt has asked for the restart only during the task, as it does
// when a migration could not plug the memory. Under a storage migration, only seeToMoves can tell that one is safe.
func (r *run) restartLate(ctx context.Context, outcome apply.Outcome) error {
	if !r.job.RestartIfRequired || !r.result.RestartRequired || move.Enabled(r.pair.VM) {
		return nil
	}
	order, err := r.order(ctx, outcome)
	if err != nil || order.Outgoing == "" {
		return err
	}
	if err = r.driveAfresh(ctx, order); r.recorded || err == nil {
		r.result.RestartRequired, r.result.PendingChanges = false, live.Changes{}
	}
	return err
}

func (r *run) warnOfUnaskedStart() {
	if r.job.StartsUnasked() {
		r.Warnf("%s was stopped, and this task starts it because it describes the VM and gives no run option; "+
			"keep_power: true leaves it stopped, and state: started or a run_strategy says what you mean", r.ref)
	}
}

// order works out what is wanted of the power, now that the object is written.
func (r *run) order(ctx context.Context, outcome apply.Outcome) (order, error) {
	job := r.job
	next := order{Goal: power.Goal{State: power.Started, GracePeriod: job.GracePeriod, Halt: job.HaltPatch()}}
	if r.Waiting.Wait {
		next.target = &job.target
	}
	switch job.State {
	case power.Stopped, power.Paused:
		next.State = job.State
	case power.Present:
		next = r.orderAsPresent(next)
	default:
	}

	restart := job.State == power.Restarted || job.RestartIfRequired && r.result.RestartRequired && next.State != power.Stopped
	// A guest that this very task has started is fresh enough.
	if !restart && job.State != power.Rebooted || !outcome.Before.Bool("status", "created") {
		return next, nil
	}
	if err := r.confirm(ctx); err != nil {
		return next, err
	}
	uid := r.pair.LiveUID()
	switch {
	case !restart:
		next.Rebooting = uid
	case job.State == power.Present:
		next.State, next.passive, next.Outgoing = power.Started, false, uid
	default:
		next.Outgoing = uid
	}
	// Joining a restart that is under way still replaces the VMI that the task found.
	if uid != "" && !r.pair.Staying() && job.State != power.Present {
		r.record(next.Goal, r.pair)
	}
	return next, nil
}

// orderAsPresent leaves the power to the run strategy, and waits for whatever that leads to.
func (r *run) orderAsPresent(next order) order {
	heading := r.pair.Heading()
	runsOnce := status.RunStrategy(r.pair.VM) == kubevirtv1.RunStrategyOnce
	next.GracePeriod = nil
	switch {
	case r.job.Halts():
		next.State = power.Stopped
	case r.job.StartsUnasked() && heading == power.Stopped && !runsOnce:
	case r.job.target.WaitFor != "" || r.job.ExpectsGuest() && heading == power.Paused:
		next.passive = true
	default:
		next.State, next.passive = heading, true
	}
	return next
}

func (r *run) reportGuest(ctx context.Context) {
	// Check mode has not waited, and later tasks need the keys all the same.
	switch {
	case !r.CheckMode:
	case r.shared != nil && r.certainty != bothRead && r.shared.VMIs().Unavailable() == nil:
		r.pair.VMI = r.shared.VMIs().Get(r.ref.Namespace, r.ref.Name)
	case r.confirm(ctx) != nil:
		return
	}
	if !r.pair.Estimated() {
		r.result.Guest = guestOf(r.pair, r.job.target.NetworkName)
	}
}
