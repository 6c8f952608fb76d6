package disk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// move puts the volume on a copy of its disk in another storage class.
func (j *job) move(ctx context.Context, source *volume.Manager, wanted disks.Request) error {
	if j.insist(); !j.CheckMode && !hasData(source.Volume) {
		if _, err := source.Await(ctx, j.Waiter, disks.Request{}, source.NewJudge()); err != nil {
			return j.moveFailed(err)
		}
		if err := j.read(ctx); err != nil {
			return err
		}
	}
	old := source.Volume
	mover := j.moveByClone
	if isHot(j.pair) {
		mover = j.moveLive
	}
	err := j.checkMove(ctx, old)
	if err == nil {
		err = mover(ctx, old, wanted.ToHold(old))
	}
	return j.moveFailed(err)
}

func hasData(disk disks.Volume) bool {
	return disk.Bound() && (!disk.FilledByCDI() || disk.Populated())
}

func (j *job) moveFailed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot move the volume %s of %s to the storage class %s: %w", j.volume, j.ref(), j.StorageClassName, err)
}

func (j *job) checkMove(ctx context.Context, old disks.Volume) error {
	// A real run has waited for a disk that is being filled.
	if filling := j.CheckMode && old.PVC != nil && !old.Unclaimed(); !hasData(old) && !filling {
		return fmt.Errorf("%s does not have its data yet", old.Title())
	}
	if j.classIsMissing(ctx) {
		return errors.New("there is no such class")
	}
	view, err := j.survey.Read(ctx, j.Task, j.Namespace, virt.VMs, virt.VMIs, object.Pods)
	if err != nil {
		return err
	}
	if uses := view.Uses(old.PVC.Name()).Without(func(user object.Object) bool { return ownership.Same(user, j.pair.VM) }); len(uses) > 0 {
		return fmt.Errorf("%s too, and would stay on the old disk", uses)
	}
	view.WarnIfPartial(j.Task, j.ref(), "it cannot be sure that nothing else writes to the old disk")
	j.pair.VM, err = j.Unlocked(ctx, j.pair.VM)
	return err
}

// moveByClone points the VM at the copy only once that is complete, and only if no guest has run since it began.
func (j *job) moveByClone(ctx context.Context, old disks.Volume, wanted disks.Request) error {
	rest := restOf(j.pair.VM)
	wanted.Source, wanted.BindImmediately = disks.CloneSource(old.PVC), true
	copied, err := j.makeCopy(ctx, vmspec.MovedName(old.PVC.Name(), old.PVC.UID(), wanted.PVC, rest), wanted)
	if err != nil {
		return err
	}
	if !j.CheckMode && !copied.Volume.Populated() {
		return fmt.Errorf("CDI has not filled %s", copied.Volume.Title())
	}
	err = j.repoint(ctx, old.PVC.Name(), copied.Volume, func(vm object.Object) error {
		if restOf(vm) != rest {
			return errors.New("the VM was started or edited during the copy, which may be out of date; run the task again")
		}
		return nil
	})
	if err != nil {
		return j.discardUnused(ctx, copied, err)
	}
	j.reportMove(old, copied.Volume)
	return nil
}

// restOf identifies one stay of a VM in the stopped state.
func restOf(vm object.Object) string {
	var since string
	for _, condition := range vm.Items("status", "conditions") {
		if condition.String("type") == "Ready" {
			since = condition.String("lastTransitionTime")
		}
	}
	return fmt.Sprint(vm.UID(), vm.Generation(), since, vm.Bool("status", "created"), len(vm.Items("status", "stateChangeRequests")))
}

// makeCopy provides the destination of a move. One that is still being filled stays, for the next run to find.
func (j *job) makeCopy(ctx context.Context, name string, wanted disks.Request) (*volume.Manager, error) {
	m := volume.NewManager(j.Task, j.Namespace, name)
	_, err := m.Provide(ctx, wanted)
	switch {
	case err == nil || !m.Volume.Exists():
		return m, err
	case task.LeftRunning(err):
		return m, fmt.Errorf("%w; the VM is still on its old disk: run the task again to go on, or delete %s with kubevirt_pvc", err, name)
	default:
		return m, j.discardUnused(ctx, m, err)
	}
}

// repoint puts the volume on another disk, in the same write as what also does to the VM.
func (j *job) repoint(ctx context.Context, from string, to disks.Volume, also func(vm object.Object) error) error {
	written, err := j.Edit(ctx, j.ref(), func(vm object.Object) error {
		switch current := vmspec.PVCOf(vmspec.Volume(vm, j.volume)); current {
		case to.PVC.Name():
			return nil // The reply to this write was lost.
		case from:
		default:
			return errors.New("somebody else has just changed the volume")
		}
		if err := also(vm); err != nil {
			return err
		}
		vmspec.Repoint(vm, j.volume, to.PVC)
		return nil
	})
	if err == nil {
		j.pair.VM = written
	}
	return err
}

// discardUnused deletes the copy that a failed move has made, unless something has it after all. It returns the cause, with what is left.
func (j *job) discardUnused(ctx context.Context, copied *volume.Manager, cause error) error {
	if j.CheckMode {
		return cause
	}
	ctx, t := j.toTidyUp(ctx)
	t.Waiting.Wait = false
	if err := volume.NewManager(t, j.Namespace, copied.Ref().Name).Remove(ctx); err != nil {
		j.Warnf("the unused copy of the disk is left: %v", err)
	}
	return cause
}

// toTidyUp gives time to tidy up, also after the task's own deadline or an interruption.
func (j *job) toTidyUp(ctx context.Context) (context.Context, *task.Task) {
	const patience = 30
	waiting := j.Waiting
	waiting.WaitTimeout = patience
	return context.WithoutCancel(ctx), j.Within(waiting)
}

func (j *job) reportMove(old, moved disks.Volume) {
	j.result.PreviousPVC = old.PVC.Name()
	j.Warnf("%s: the volume %s is on %s now; its old disk %s is kept, and kubevirt_pvc deletes it", j.ref(), j.volume, moved.PVC.Name(), old.PVC.Name())
	shared := func(disk disks.Volume) bool {
		return slices.Contains(disk.PVC.Strings("spec", "accessModes"), string(corev1.ReadWriteMany))
	}
	if !j.CheckMode && shared(old) && !shared(moved) {
		j.Warnf("%s can no longer be live-migrated, because %s is not ReadWriteMany; access_modes asks for that", j.ref(), moved.PVC.Name())
	}
}
