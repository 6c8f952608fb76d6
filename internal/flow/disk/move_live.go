package disk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// moveLive has KubeVirt copy the disk of a running guest. The VM points at a blank disk from
// the edit until the copy has ended, so every way out but a running copy puts the old disk back.
func (j *job) moveLive(ctx context.Context, old disks.Volume, wanted disks.Request) error {
	if err := j.refuseLiveMove(ctx); err != nil {
		return err
	}
	wanted.Source = disks.BlankSource()
	// Each attempt raises the generation. The copy of one that failed lingers for as long as its finished pod does.
	name := vmspec.MovedName(old.PVC.Name(), old.PVC.UID(), wanted.PVC, j.pair.VM.Generation())
	blank, err := j.makeCopy(ctx, name, wanted)
	// KubeVirt takes a disk that waits for its first consumer only if a populator fills it.
	if err == nil && !j.CheckMode && !blank.Volume.Populated() && blank.Volume.PVC.Get("spec", "dataSourceRef") == nil {
		wanted.BindImmediately = true
		blank, err = j.makeCopy(ctx, name, wanted)
	}
	if err != nil {
		return err
	}
	if j.CheckMode {
		j.reportMove(old, blank.Volume)
		j.warnOfRestart()
		return j.repoint(ctx, old.PVC.Name(), blank.Volume, func(object.Object) error { return nil })
	}

	if err = j.read(ctx); err == nil {
		err = move.Obstacle(j.pair, j.volume, j.Cluster(ctx))
	}
	if err != nil {
		return j.discardUnused(ctx, blank, err)
	}
	judge := &move.Judge{Start: j.pair, Moves: []move.Move{{Volume: j.volume, From: old.PVC.Name(), To: name}}}
	err = j.repoint(ctx, old.PVC.Name(), blank.Volume, func(vm object.Object) error {
		if !power.FromStatus(vm).Staying() {
			return errors.New("the guest has just been stopped")
		}
		move.Enable(vm)
		return nil
	})
	if err == nil {
		err = j.copyLive(ctx, judge)
	}
	return j.endLiveMove(ctx, judge, old, blank, err)
}

func (j *job) refuseLiveMove(ctx context.Context) error {
	cluster := j.Cluster(ctx)
	if err := move.Obstacle(j.pair, j.volume, cluster); err != nil {
		return fmt.Errorf("%w; a stopped VM's disk can be moved", err)
	}
	if cluster.Migrates() {
		return nil
	}
	// The server checks the permission before KubeVirt looks at the migration, which it may well refuse for now.
	ref := virt.Migrations.Named(j.Namespace, object.GenerateName(j.VM+"-"))
	rehearsal := object.Merge(ref.Stub(), object.Object{"spec": map[string]any{"vmiName": j.VM}})
	if _, err := j.Client.Create(ctx, ref, rehearsal, object.WriteOptions{DryRun: true}); client.IsForbidden(err) {
		return fmt.Errorf("KubeVirt starts no migration by itself, since its workloadUpdateMethods lack LiveMigrate, "+
			"and the task may not start one, which the ClusterRole kubevirt.io:migrate allows: %w", err)
	}
	return nil
}

// resumeMove sees to the end a move that an earlier run has left. It reports whether the task can go no further, as in check mode.
func (j *job) resumeMove(ctx context.Context) (halt bool, err error) {
	ours := func(m move.Move) bool { return m.Volume == j.volume && vmspec.MovedFrom(m.To, m.From) }
	moves := move.Unfinished(j.pair)
	if moves == nil && move.Enabled(j.pair.VM) {
		moves = move.Recorded(j.pair.VM)
	}
	if len(moves) != 1 || !slices.ContainsFunc(moves, ours) {
		return false, nil
	}
	j.insist()
	old, copied := volume.NewManager(j.Task, j.Namespace, moves[0].From), volume.NewManager(j.Task, j.Namespace, moves[0].To)
	if err := errors.Join(old.Read(ctx, volume.DataVolumeWanted), copied.Read(ctx, volume.DataVolumeWanted)); err != nil {
		return true, err
	}
	judge := &move.Judge{Start: j.pair, Moves: moves}
	switch {
	case j.CheckMode, move.Unfinished(j.pair) == nil:
		return j.CheckMode, j.endLiveMove(ctx, judge, old.Volume, copied, nil)
	case judge.Lost(j.pair):
		j.Warnf("%s: its guest ended during an earlier move, so the volume %s goes back to %s first", j.ref(), j.volume, moves[0].From)
		return false, j.moveFailed(j.revert(ctx, judge, old.Volume, copied))
	default:
		return false, j.moveFailed(j.endLiveMove(ctx, judge, old.Volume, copied, j.copyLive(ctx, judge)))
	}
}

// copyLive waits for the storage migration, and starts the live migration that it needs unless KubeVirt does.
func (j *job) copyLive(ctx context.Context, judge *move.Judge) error {
	starts, began := !j.Cluster(ctx).Migrates(), time.Now()
	due := false
	observe := func() verdict.Verdict {
		judged := judge.Judge(j.pair)
		if due = starts && judged.Reason == move.AwaitsMigration; due {
			judged.State = verdict.Done
		} else if judged.Reason == move.NotTakenUp && time.Since(began) > move.Patience {
			judged.State = verdict.Failed
		}
		return judged
	}
	if err := j.watch(ctx, "move its disk", observe); err != nil || !due {
		return err
	}
	if _, err := migration.Migrate(ctx, j.Task, j.ref(), migration.Goal{}, nil); err != nil {
		return err
	}
	starts, judge.SawCopy = false, true
	return j.watch(ctx, "move its disk", observe)
}

// endLiveMove clears the strategy after a move that has succeeded, and undoes one that has failed with cause.
func (j *job) endLiveMove(ctx context.Context, judge *move.Judge, old disks.Volume, copied *volume.Manager, cause error) error {
	if cause != nil {
		ctx, j.Task = j.toTidyUp(ctx)
		if err := j.read(ctx); err != nil {
			return fmt.Errorf("%w; run the task again before the VM is restarted, since it may point at the incomplete disk %s: %w", cause, copied.Ref().Name, err)
		}
		switch {
		case judge.Judge(j.pair).State == verdict.Done:
		case judge.Lost(j.pair) && judge.SawCopy && move.Unfinished(j.pair) == nil:
			return fmt.Errorf("%w, or just after; KubeVirt reports the copy as complete, so the VM stays on %s, and %s is kept", cause, copied.Ref().Name, old.PVC.Name())
		case !judge.Lost(j.pair) && move.Copying(j.pair.VMI):
			return fmt.Errorf("%w; the copy goes on: run the task again to see it to its end", cause)
		default:
			if err := j.revert(ctx, judge, old, copied); err != nil {
				return fmt.Errorf("%w; run the task again before the VM is restarted, since putting %s back failed too: %w", cause, old.PVC.Name(), err)
			}
			return fmt.Errorf("%w; the volume is on %s again", cause, old.PVC.Name())
		}
	}
	if err := j.clearStrategy(ctx); err != nil {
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

// revert puts the old disk back, which is also how a storage migration is cancelled, and deletes the copy.
func (j *job) revert(ctx context.Context, judge *move.Judge, old disks.Volume, copied *volume.Manager) error {
	if old.PVC == nil {
		return fmt.Errorf("the old disk %s is gone", judge.Moves[0].From)
	}
	lost := judge.Lost(j.pair)
	if !lost && move.TakenUp(j.pair.VMI) != nil {
		// One that has not begun would still get the copy. If it cannot be deleted, the wait below tells.
		_, _ = migration.Cancel(ctx, j.Task, j.ref())
	}
	err := j.repoint(ctx, copied.Ref().Name, old, func(vm object.Object) error {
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
		err = j.clearStrategy(ctx)
	}
	if err == nil && lost {
		// Until then the copy counts as in use.
		j.pair.VM, err = j.Until(ctx, j.ref(), j.pair.VM, "forget its storage migration", func(vm object.Object) verdict.Verdict {
			if move.Recorded(vm) != nil {
				return verdict.Pendingf("its status still lists the move")
			}
			return verdict.Donef("its status lists no move")
		})
	}
	if err != nil {
		return err
	}
	return j.discardUnused(ctx, copied, j.read(ctx))
}

// warnOfRestart explains a condition that KubeVirt sets because it compares the VM's volumes with those at the guest's start.
func (j *job) warnOfRestart() {
	j.result.RestartRequired = true
	j.Warnf("%s is on its new disk without a restart, but KubeVirt marks it RestartRequired once updateVolumesStrategy is cleared, "+
		"and applies no live change of CPUs or memory until then", j.ref())
}

func (j *job) clearStrategy(ctx context.Context) error {
	written, err := j.Edit(ctx, j.ref(), func(vm object.Object) error {
		move.Disable(vm)
		return nil
	})
	if err != nil {
		return err
	}
	if j.pair.VM = written; j.CheckMode {
		return nil
	}
	// The move stands whether or not KubeVirt judges this edit in time.
	_, briefly := j.toTidyUp(ctx)
	j.pair.VM, _ = briefly.Until(ctx, j.ref(), written, "be looked at", func(vm object.Object) verdict.Verdict {
		if !vmspec.EditSeen(vm, written.Generation()) {
			return verdict.Pendingf("KubeVirt has not seen the edit")
		}
		return verdict.Donef("KubeVirt has seen the edit")
	})
	return nil
}
