package vm

import (
	"context"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// SeeToMoves treats the storage migration of a VM that another flow has written as [Run] would. It returns the VM as it was last seen.
func SeeToMoves(ctx context.Context, t *task.Task, ref object.Ref, outcome apply.Outcome) (object.Object, error) {
	r := &run{Control: NewControl(t, ref, nil), job: &Job{Request: &vmspec.Request{State: power.Present}}, result: &Result{}}
	defer r.Close()
	r.assume(outcome)
	err := r.seeToMoves(ctx, outcome)
	switch {
	case err != nil || r.stranded == "" || !t.Waiting.Wait:
	case r.pair.Estimated():
		t.Warnf("%s may not have copied its disks yet; to wait for its storage migration, the task needs the permission to get virtualmachineinstances", ref)
	case t.Waits() && move.TakenUp(r.pair.VMI) != nil:
		t.Warnf("%s copies its disks only in a live migration; %s", ref, r.stranded)
	}
	return r.lastVM, err
}

// seeToMoves sees a storage migration to its end if the task waits. It comes before any power action,
// since a restart would give the guest the new disks without their data.
func (r *run) seeToMoves(ctx context.Context, outcome apply.Outcome) error {
	if !move.Enabled(outcome.Object) {
		return nil
	}
	asked := slices.DeleteFunc(move.Between(outcome.Before, outcome.Object), func(m move.Move) bool {
		cancels := move.Move{Volume: m.Volume, From: m.To, To: m.From}
		return slices.Contains(move.Unfinished(power.FromStatus(outcome.Before)), cancels)
	})
	stays := r.pair.Staying() && r.job.State != power.Stopped
	switch {
	case len(asked) > 0 && !stays:
		r.warnOfNoCopy(asked, "only a running guest's disks are copied")
		return nil
	case !stays:
		r.warnOfCutShort(outcome)
		return nil
	case len(asked) == 0 && move.Unfinished(r.pair) == nil && r.job.State != power.Restarted:
		return nil
	}
	vmi := r.runningVMI(ctx)
	moves := asked
	if len(moves) == 0 {
		moves = move.Unfinished(power.Pair{VM: r.pair.VM, VMI: vmi})
	}
	if len(moves) == 0 {
		return nil
	}

	r.stranded = "use wait: true; a restart before the copy has ended gives the guest the new disk without the data"
	switch {
	case vmi != nil && !r.Cluster(ctx).UpdatesLive(vmi):
		return r.leaveUncopied(moves, "KubeVirt copies disks only under vmRolloutStrategy: LiveUpdate")
	case vmi == nil || !r.Waiting.Wait && !r.job.MigrateIfRequired:
		return r.refuseRestart(moves)
	case r.CheckMode:
		if !r.Cluster(ctx).Migrates() && !r.job.MigrateIfRequired {
			r.Record(r.ref.String(), object.Object{"node": vmi.String("status", "nodeName")}, object.Object{"node": "another"})
		}
		return nil
	}
	return r.awaitMoves(ctx, &move.Judge{Start: power.Pair{VM: outcome.Before, VMI: vmi}, Moves: moves})
}

// awaitMoves starts the live migration that the strategy asks for, unless KubeVirt does.
func (r *run) awaitMoves(ctx context.Context, judge *move.Judge) error {
	if err := r.follow(ctx, order{Goal: power.Goal{State: power.Started}}); err != nil {
		return err
	}
	for starts := !r.Cluster(ctx).Migrates(); ; starts = false {
		ready := time.Now()
		judged, err := r.until(ctx, r.Waiter, wait.Goal{
			Subject: r.ref.String(), Aim: "move its disks", Evidence: r.evidence,
			Feeds: append(wait.Feeds(r.feeds.disks...), r.feeds.vm, r.feeds.vmi),
			Judge: func() verdict.Verdict {
				r.see(r.feeds.latest(r.pair), hearsay)
				judged := judge.Judge(r.pair)
				if filling, found := r.fillingDisk(); found && judged.Reason == move.NotTakenUp {
					ready = time.Now()
					return filling
				}
				ignored := judged.Reason == move.NotTakenUp && time.Since(ready) > move.Patience
				if ignored || judged.Reason == move.Refused || starts && judged.Reason == move.AwaitsMigration {
					judged.State = verdict.Done
				}
				return judged
			},
		})
		switch {
		case err != nil:
			return fmt.Errorf("%w; %s has the data until the copy has ended, and putting it back in the volume cancels the move", err, judge.Moves[0].From)
		case judged.Reason == move.NotTakenUp, judged.Reason == move.Refused:
			return r.leaveUncopied(judge.Moves, judged.Summary)
		case judged.Reason != move.AwaitsMigration:
			return r.Read(ctx)
		}
		if _, err := migration.Migrate(ctx, r.WithWait(), r.ref, migration.Goal{}, nil); client.IsForbidden(err) && !r.job.MigrateIfRequired {
			r.stranded = "nothing starts one, and a restart before the copy has ended gives the guest the new disk without the data: " + err.Error()
			return r.refuseRestart(judge.Moves)
		} else if err != nil {
			return err
		}
	}
}

func (r *run) leaveUncopied(moves []move.Move, why string) error {
	r.warnOfNoCopy(moves, why)
	r.stranded = "nothing will copy the data"
	if r.job.RestartIfRequired {
		return r.notRestarted(moves)
	}
	return r.refuseRestart(moves)
}

func (r *run) warnOfNoCopy(moves []move.Move, why string) {
	for _, m := range moves {
		r.Warnf("%s does not copy %s (%s), so its next start gets %s as it is; put %s back, and move it with kubevirt_vm_disk", r.ref, m, why, m.To, m.From)
	}
}

// warnOfCutShort is for a guest that ends, or has ended, during a storage migration which the task does not cancel.
func (r *run) warnOfCutShort(outcome apply.Outcome) {
	for _, m := range move.Unfinished(power.FromStatus(outcome.Before)) {
		if vmspec.PVCOf(vmspec.Volume(outcome.Object, m.Volume)) == m.To {
			r.Warnf("%s has not finished copying %s, and cannot without its guest; before its next start, run the kubevirt_vm_disk task again, "+
				"or put %s back in the volume", r.ref, m, m.From)
		}
	}
}

// refuseRestart fails a task that would go on to restart the guest.
func (r *run) refuseRestart(moves []move.Move) error {
	if r.job.State == power.Restarted || r.job.RestartIfRequired && r.result.RestartRequired {
		return r.notRestarted(moves)
	}
	return nil
}

func (r *run) notRestarted(moves []move.Move) error {
	return fmt.Errorf("%s was not restarted, because the storage migration of %s has not copied the data; "+
		"use wait: true to finish it, or remove updateVolumesStrategy to start on the new disk as it is", r.ref, moves[0])
}
