package disk

import (
	"context"
	"errors"
	"fmt"
	"time"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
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
		if !vmspec.Hotpluggable(vmspec.Volume(j.pair.VM, j.volume)) {
			j.warnOfRestart()
		}
		return j.repoint(ctx, old.PVC.Name(), blank.Volume, func(object.Object) error { return nil })
	}

	if err = j.read(ctx); err == nil {
		err = j.liveObstacle(ctx)
	}
	if err == nil && vmspec.RestartRequired(j.pair.VM) {
		err = j.enableStrategy(ctx)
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

// liveObstacle adds to move.Obstacle a migration that the VMI does not show yet. Its target pod has the old
// disk, so KubeVirt would take its end for that of the move although nothing has reached the new one.
func (j *job) liveObstacle(ctx context.Context) error {
	if err := move.Obstacle(j.pair, j.volume, j.Cluster(ctx)); err != nil {
		return err
	}
	switch active, err := migration.UnderWay(ctx, j.Task, j.ref()); {
	case active != nil:
		return move.ErrMigrating
	case client.IsForbidden(err):
		j.Warnf("%s is moved without knowing whether another migration is about to begin: %v", j.ref(), err)
		return nil
	default:
		return err
	}
}

func (j *job) refuseLiveMove(ctx context.Context) error {
	err := j.liveObstacle(ctx)
	if err == nil {
		err = migration.CheckNodes(ctx, j.Task, j.pair.VMI)
	}
	if err != nil {
		return fmt.Errorf("%w; a stopped VM's disk can be moved", err)
	}
	if j.Cluster(ctx).Migrates() {
		return nil
	}
	if err := migration.CheckPermission(ctx, j.Task, j.ref()); err != nil {
		return fmt.Errorf("KubeVirt starts no migration by itself, since its workloadUpdateMethods lack LiveMigrate, and %w", err)
	}
	return nil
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
	starts, judge.Copied = false, true
	return j.watch(ctx, "move its disk", observe)
}

// enableStrategy is for a VM that an earlier move has left RestartRequired. That condition goes with the strategy,
// unless another change needs a restart too. Then KubeVirt would copy nothing, so the VM must not get the blank disk.
func (j *job) enableStrategy(ctx context.Context) error {
	if err := j.editStrategy(ctx, move.Enable); err != nil || !vmspec.RestartRequired(j.pair.VM) {
		return err
	}
	return errors.Join(move.ErrNeedsRestart, j.editStrategy(ctx, move.Disable))
}

// editStrategy also gives KubeVirt a moment to judge the edit.
func (j *job) editStrategy(ctx context.Context, edit func(vm object.Object)) error {
	written, err := j.Edit(ctx, j.ref(), func(vm object.Object) error {
		edit(vm)
		return nil
	})
	if err != nil {
		return err
	}
	if j.pair.VM = written; j.CheckMode {
		return nil
	}
	_, briefly := j.toTidyUp(ctx)
	judged, err := briefly.Until(ctx, j.ref(), written, "be looked at", func(vm object.Object) verdict.Verdict {
		if !vmspec.EditSeen(vm, written.Generation()) {
			return verdict.Pendingf("KubeVirt has not seen the edit")
		}
		return verdict.Donef("KubeVirt has seen the edit")
	})
	// The edit stands whether or not KubeVirt judges it in time.
	if err == nil {
		j.pair.VM = judged
	}
	return nil
}
