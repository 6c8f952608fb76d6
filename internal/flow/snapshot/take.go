package snapshot

import (
	"context"
	"fmt"
	"time"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
)

// Take makes sure that a snapshot exists, and then prunes older ones.
func Take(ctx context.Context, t *task.Task, request Request) (Result, error) {
	return run(ctx, t, request, (*job).take)
}

func (j *job) take(ctx context.Context) error {
	j.result.Pruned, j.result.ExcludedVolumes = []string{}, []string{}
	vm, err := j.Require(ctx, j.vmRef())
	if task.IsPredicted(err) && j.GenerateName != "" {
		j.Name = object.GenerateName(j.GenerateName)
	}
	if err != nil {
		return j.WouldCreate(err, j.ref())
	}
	earlier, err := j.find(ctx, vm)
	if err != nil {
		return err
	}
	gaps, wasReady := snapshots.ForeseenGaps(vm), ready(j.snapshot)
	if j.snapshot == nil {
		if err := j.create(ctx, vm, gaps); err != nil {
			return err
		}
	}
	if j.Waits() && !wasReady {
		if err := j.awaitReady(ctx); err != nil {
			return err
		}
		// KubeVirt lets go of the VM after it has reported success, and the next task may want to change it.
		if vm, err = j.Client.Get(ctx, j.vmRef()); err != nil {
			return err
		}
		if _, err := j.Unlocked(ctx, vm); err != nil {
			return err
		}
	}
	if ready(j.snapshot) {
		if gaps, err = readGaps(ctx, j.Task, j.snapshot); err != nil {
			return err
		}
	}

	j.result.ExcludedVolumes = gaps.Volumes()
	switch {
	case gaps != nil && !j.AllowPartial:
		return fmt.Errorf("%s lacks %s, most often because the storage class has no VolumeSnapshotClass, or the disk was still being filled; "+
			"the snapshot was kept: accept it with allow_partial: true, or delete it with state: absent", j.ref(), gaps)
	case gaps != nil && j.KeepLast != nil:
		j.Warnf("%s lacks %s, so it does not count toward keep_last and nothing was pruned", j.ref(), gaps)
	case j.KeepLast == nil:
		j.warnOfDoubt("")
	case !j.warnOfDoubt("; it does not count toward keep_last, and nothing was pruned"):
		return j.prune(ctx, vm, earlier, wasReady)
	}
	return nil
}

// find settles the name, and leaves the snapshot nil if it has to be created. If the task is going to
// prune, it returns the VM's snapshots as they are before its own is ready.
func (j *job) find(ctx context.Context, vm object.Object) (earlier []object.Object, err error) {
	if j.GenerateName == "" {
		if err := j.findNamed(ctx, vm); err != nil || j.KeepLast == nil {
			return nil, err
		}
	}
	if earlier, err = j.snapshotsOf(ctx, vm); j.GenerateName != "" && err == nil {
		j.findUnfinished(earlier)
	}
	return earlier, err
}

func (j *job) findNamed(ctx context.Context, vm object.Object) error {
	if err := j.read(ctx); err != nil || j.snapshot == nil {
		return err
	}
	switch judged := status.Snapshot(j.snapshot); {
	case j.snapshot.Deleting():
		dying := j.snapshot
		j.snapshot = nil
		return j.UntilNameFree(ctx, j.ref(), dying)
	case !snapshots.IsOf(j.snapshot, vm):
		return fmt.Errorf("%s is of an earlier VirtualMachine named %s; give another name, or delete it with state: absent", j.ref(), j.VM)
	case judged.State == verdict.Failed:
		return fmt.Errorf("%s exists, but %s; delete it with state: absent to try again", j.ref(), judged.Summary)
	default:
		return nil
	}
}

// findUnfinished rejoins the snapshot of a run that was cut off, or that goes on at the same time.
func (j *job) findUnfinished(earlier []object.Object) {
	for _, snapshot := range earlier {
		phase := snapshot.String("status", "phase")
		if snapshots.IsOurs(snapshot) && snapshot.String("metadata", "generateName") == j.GenerateName && (phase == "" || phase == "InProgress") {
			j.Name, j.snapshot = snapshot.Name(), snapshot
			j.Record(j.ref().String(), nil, snapshot.Content())
			return
		}
	}
	j.Name = object.GenerateName(j.GenerateName)
}

func (j *job) create(ctx context.Context, vm object.Object, foreseen snapshots.Gaps) (err error) {
	if foreseen != nil && !j.AllowPartial {
		j.result.ExcludedVolumes = foreseen.Volumes()
		return fmt.Errorf("a snapshot of %s would lack %s; use storage that has a VolumeSnapshotClass, or accept that with allow_partial: true",
			j.vmRef(), foreseen)
	}
	fields := snapshots.Marked(time.Now())
	fields.Set(virt.Reference(j.vmRef()), "spec", "source")
	if j.GenerateName != "" {
		fields.Set(j.GenerateName, "metadata", "generateName")
	}
	if j.FailureDeadline != nil {
		fields.Set(fmt.Sprintf("%ds", *j.FailureDeadline), "spec", "failureDeadline")
	}
	if err = j.checkStarted(ctx, vm, fields); err == nil {
		j.snapshot, err = j.Create(ctx, j.ref(), fields)
	}
	if virt.NoStateSnapshots.In(client.AsError(err).Status.Message) {
		return fmt.Errorf("%w (a snapshot of a VM with persistent TPM or EFI state needs KubeVirt 1.5)", err)
	}
	return err
}
