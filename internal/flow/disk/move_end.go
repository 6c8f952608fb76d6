package disk

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// resumeMove sees to the end a move that an earlier run has left. It reports whether the task can go no further, as in check mode.
func (j *job) resumeMove(ctx context.Context) (halt bool, err error) {
	moves, unfinished := move.Unfinished(j.pair), true
	if moves == nil && move.Enabled(j.pair.VM) {
		moves, unfinished = move.Recorded(j.pair.VM), false
	}
	if len(moves) != 1 || moves[0].Volume != j.volume || !vmspec.MovedFrom(moves[0].To, moves[0].From) {
		return false, nil
	}
	j.insist()
	from, to := moves[0].From, moves[0].To
	old, copied := volume.NewManager(j.Task, j.Namespace, from), volume.NewManager(j.Task, j.Namespace, to)
	if err := errors.Join(old.Read(ctx, volume.DataVolumeWanted), copied.Read(ctx, volume.DataVolumeWanted)); err != nil {
		return true, err
	}
	judge := &move.Judge{Start: j.pair, Moves: moves}
	switch {
	case !unfinished && old.Volume.PVC != nil && !move.Witnessed(j.pair, copied.Volume.PVC):
		return true, j.moveFailed(fmt.Errorf("its guest has ended since an earlier run left the move, and KubeVirt no longer tells whether %s got all the data; "+
			"if the guest is well on it, remove the strategy with kubevirt_vm, as definition: {spec: {updateVolumesStrategy: null}}, "+
			"and otherwise stop the VM and put %s back with kubectl edit", to, from))
	case j.CheckMode, !unfinished:
		return j.CheckMode, j.endLiveMove(ctx, judge, old.Volume, copied, nil)
	case judge.Lost(j.pair):
		j.Warnf("%s: its guest ended during an earlier move, so the volume %s goes back to %s first", j.ref(), j.volume, from)
		if err := j.revert(ctx, judge, old.Volume); err != nil {
			return true, j.moveFailed(err)
		}
		return false, j.discardUnused(ctx, copied, nil)
	default:
		return false, j.moveFailed(j.endLiveMove(ctx, judge, old.Volume, copied, j.copyLive(ctx, judge)))
	}
}

// endLiveMove clears the strategy after a move that has copied the data, and undoes one that has failed with cause.
func (j *job) endLiveMove(ctx context.Context, judge *move.Judge, old disks.Volume, copied *volume.Manager, cause error) error {
	if cause != nil {
		ctx, j.Task = j.toTidyUp(ctx)
		if err := j.read(ctx); err != nil {
			return fmt.Errorf("%w; run the task again before the VM is restarted, since it may point at the incomplete disk %s: %w", cause, copied.Ref().Name, err)
		}
		switch judged := judge.Judge(j.pair); {
		case judged.State == verdict.Done, judge.Copied && judge.Lost(j.pair):
		case judge.Copied, !judge.Lost(j.pair) && move.Copying(j.pair.VMI):
			return fmt.Errorf("%w; the copy goes on: run the task again to see it to its end, and do not restart the VM until then", cause)
		default:
			return j.undo(ctx, judge, old, copied, cause)
		}
	}
	if err := j.editStrategy(ctx, move.Disable); err != nil {
		return err
	}
	if old.PVC != nil {
		j.reportMove(old, copied.Volume)
	}
	if vmspec.RestartRequired(j.pair.VM) {
		j.warnOfRestart()
	}
	return nil
}

// undo puts the old disk back after a move has failed with cause, and returns that with what is left.
func (j *job) undo(ctx context.Context, judge *move.Judge, old disks.Volume, copied *volume.Manager, cause error) error {
	from, to := judge.Moves[0].From, judge.Moves[0].To
	// KubeVirt took the move up, and no longer says how it ended.
	doubtful := judge.Lost(j.pair) && move.Recorded(j.pair.VM) != nil && move.Unfinished(j.pair) == nil
	if err := j.revert(ctx, judge, old); err != nil {
		return fmt.Errorf("%w; run the task again before the VM is restarted, since putting %s back failed too: %w", cause, from, err)
	}
	cause = fmt.Errorf("%w; the volume is on %s again", cause, from)
	switch {
	case j.pair.LiveUID() != "" && move.GuestDisk(j.pair.VMI, j.volume) == to:
		return fmt.Errorf("%w, but KubeVirt has started a new guest on the incomplete copy %s: restart the VM, and then delete the copy with kubevirt_pvc", cause, to)
	case doubtful:
		return fmt.Errorf("%w, and %s is kept in case the copy had just ended", cause, to)
	default:
		return j.discardUnused(ctx, copied, cause)
	}
}

// revert puts the old disk back, which is also how a storage migration is cancelled.
func (j *job) revert(ctx context.Context, judge *move.Judge, old disks.Volume) error {
	if old.PVC == nil {
		return fmt.Errorf("the old disk %s is gone", judge.Moves[0].From)
	}
	lost := judge.Lost(j.pair)
	if !lost && move.TakenUp(j.pair.VMI) != nil {
		// One that has not begun would still get the copy. If it cannot be deleted, the wait below tells.
		_, _ = migration.Cancel(ctx, j.Task, j.ref())
	}
	err := j.repoint(ctx, judge.Moves[0].To, old, func(vm object.Object) error {
		// A later guest has started on the copy, and KubeVirt must not migrate that over the old disk.
		if lost {
			move.Disable(vm)
		}
		return nil
	})
	if err == nil && !lost {
		err = j.watch(ctx, "be on its old disk again", func() verdict.Verdict {
			if !judge.Lost(j.pair) && move.Unfinished(j.pair) != nil {
				return verdict.Pendingf("KubeVirt has not cancelled the storage migration")
			}
			return verdict.Donef("no storage migration is under way")
		})
	}
	if err == nil {
		err = j.editStrategy(ctx, move.Disable)
	}
	if err == nil && lost {
		// Until then the copy counts as in use.
		_, err = j.Until(ctx, j.ref(), j.pair.VM, "forget its storage migration", func(vm object.Object) verdict.Verdict {
			if move.Recorded(vm) != nil {
				return verdict.Pendingf("its status still lists the move")
			}
			return verdict.Donef("its status lists no move")
		})
	}
	if err != nil {
		return err
	}
	return j.read(ctx)
}

// warnOfRestart explains a condition that KubeVirt sets because it compares the VM's volumes with those at the guest's start.
func (j *job) warnOfRestart() {
	j.result.RestartRequired = true
	j.Warnf("%s is on its new disk without a restart, but KubeVirt marks it RestartRequired once updateVolumesStrategy is cleared, "+
		"and applies no live change of CPUs or memory until then", j.ref())
}
