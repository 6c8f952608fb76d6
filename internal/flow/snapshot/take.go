package snapshot

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

// Take makes sure that a snapshot exists, and then prunes older ones.
func Take(ctx context.Context, t *task.Task, request Request) (Result, error) {
	return run(ctx, t, request, (*job).take)
}

func (j *job) take(ctx context.Context) error {
	j.result.Pruned, j.result.ExcludedVolumes = []string{}, []string{}
	vm, err := j.Require(ctx, j.vmRef())
	if err != nil {
		return err
	}
	if err := j.find(ctx, vm); err != nil {
		return err
	}
	gaps, wasReady := ForeseenGaps(vm), ready(j.snapshot)
	if j.snapshot == nil {
		if err := j.create(ctx, gaps); err != nil {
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
		if gaps, err = ReadGaps(ctx, j.Task, j.snapshot); err != nil {
			return err
		}
	}

	j.result.ExcludedVolumes = gaps.volumes()
	switch {
	case gaps != nil && !j.AllowPartial:
		return fmt.Errorf("%s lacks %s, most often because the storage class has no VolumeSnapshotClass; "+
			"the snapshot was kept: accept it with allow_partial: true, or delete it with state: absent", j.ref(), gaps)
	case gaps != nil && j.KeepLast != nil:
		j.Warnf("%s lacks %s, so it does not count toward keep_last and nothing was pruned", j.ref(), gaps)
	case j.KeepLast != nil:
		return j.prune(ctx, vm)
	}
	return nil
}

// find settles the name, and leaves the snapshot nil if it has to be created.
func (j *job) find(ctx context.Context, vm object.Object) error {
	if j.GenerateName != "" {
		return j.findUnfinished(ctx, vm)
	}
	if err := j.read(ctx); err != nil || j.snapshot == nil {
		return err
	}
	switch judged := status.Snapshot(j.snapshot); {
	case j.snapshot.Deleting():
		dying := j.snapshot
		j.snapshot = nil
		return j.Succeed(ctx, j.ref(), dying)
	case !isOf(j.snapshot, vm):
		return fmt.Errorf("%s is of an earlier VirtualMachine named %s; give another name, or delete it with state: absent", j.ref(), j.VM)
	case judged.State == verdict.Failed:
		return fmt.Errorf("%s exists, but %s; delete it with state: absent to try again", j.ref(), judged.Summary)
	default:
		return nil
	}
}

// findUnfinished rejoins the snapshot of a run that was cut off.
func (j *job) findUnfinished(ctx context.Context, vm object.Object) error {
	own, err := j.ownSnapshots(ctx, vm)
	for _, snapshot := range own {
		phase := snapshot.String("status", "phase")
		if snapshot.String("metadata", "generateName") == j.GenerateName && (phase == "" || phase == "InProgress") {
			j.Name, j.snapshot = snapshot.Name(), snapshot
			j.Record(j.ref().String(), nil, snapshot.Content())
			return nil
		}
	}
	j.Name = object.GenerateName(j.GenerateName)
	return err
}

func (j *job) create(ctx context.Context, foreseen Gaps) (err error) {
	if foreseen != nil && !j.AllowPartial {
		j.result.ExcludedVolumes = foreseen.volumes()
		return fmt.Errorf("a snapshot of %s would lack %s; use storage that has a VolumeSnapshotClass, or accept that with allow_partial: true",
			j.vmRef(), foreseen)
	}
	fields := marked()
	fields.Set(virt.Reference(j.vmRef()), "spec", "source")
	if j.GenerateName != "" {
		fields.Set(j.GenerateName, "metadata", "generateName")
	}
	if j.FailureDeadline != nil {
		fields.Set(fmt.Sprintf("%ds", *j.FailureDeadline), "spec", "failureDeadline")
	}
	j.snapshot, err = j.Create(ctx, j.ref(), fields)
	return err
}

// prune deletes the complete snapshots beyond the newest keep_last, but never the task's own.
func (j *job) prune(ctx context.Context, vm object.Object) error {
	own, err := j.ownSnapshots(ctx, vm)
	if err != nil {
		return err
	}
	room := *j.KeepLast
	if !ready(j.snapshot) {
		room-- // In check mode the task's own is still to come.
	}
	if len(own) <= room {
		return nil
	}
	for _, snapshot := range own {
		if !ready(snapshot) {
			continue
		}
		gaps, err := ReadGaps(ctx, j.Task, snapshot)
		if err != nil {
			return err
		}
		if gaps != nil {
			continue
		}
		if room--; room >= 0 || snapshot.Name() == j.Name {
			continue
		}
		if _, err := j.Delete(ctx, virt.Snapshots.Named(j.Namespace, snapshot.Name()), snapshot, nil); err != nil {
			return err
		}
		j.result.Pruned = append(j.result.Pruned, snapshot.Name())
	}
	return nil
}
