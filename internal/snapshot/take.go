package snapshot

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/operation"
	"virtgo.kubevirt/internal/wait"
)

// Take makes sure that a snapshot exists, and then prunes older ones.
func Take(ctx context.Context, task *daytwo.Task, request Request) (Result, error) {
	return run(ctx, task, request, (*job).take)
}

func (j *job) take(ctx context.Context) error {
	j.result.Pruned, j.result.ExcludedVolumes = []string{}, []string{}
	machine, err := j.Require(ctx, j.vmRef())
	if err != nil {
		return err
	}
	if err := j.find(ctx, machine); err != nil {
		return err
	}
	gaps, wasReady := ForeseenGaps(machine), ready(j.snapshot)
	if j.snapshot == nil {
		if err := j.create(ctx, gaps); err != nil {
			return err
		}
	}
	if j.Waits() && !wasReady {
		if err := j.awaitReady(ctx); err != nil {
			return err
		}
		// KubeVirt lets go of the machine after it has reported success, and the next task may want to change it.
		if machine, err = j.Client.Get(ctx, j.vmRef()); err != nil {
			return err
		}
		if _, err := j.Unlocked(ctx, machine); err != nil {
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
		return j.prune(ctx, machine)
	}
	return nil
}

// find settles the name, and leaves the snapshot nil if it has to be created.
func (j *job) find(ctx context.Context, machine object.Object) error {
	if j.GenerateName != "" {
		return j.findUnfinished(ctx, machine)
	}
	if err := j.read(ctx); err != nil || j.snapshot == nil {
		return err
	}
	switch verdict := operation.Snapshot(j.snapshot); {
	case j.snapshot.Deleting():
		dying := j.snapshot
		if j.snapshot = nil; j.CheckMode {
			return nil
		}
		return j.Waiter.UntilGone(ctx, j.Client, j.ref(), dying.UID())
	case !isOf(j.snapshot, machine):
		return fmt.Errorf("%s is of an earlier VirtualMachine named %s; give another name, or delete it with state: absent", j.ref(), j.VM)
	case verdict.State == wait.Failed:
		return fmt.Errorf("%s exists, but %s; delete it with state: absent to try again", j.ref(), verdict.Summary)
	default:
		return nil
	}
}

// findUnfinished rejoins the snapshot of a run that was cut off.
func (j *job) findUnfinished(ctx context.Context, machine object.Object) error {
	own, err := j.ownSnapshots(ctx, machine)
	for _, snapshot := range own {
		phase := snapshot.String("status", "phase")
		if snapshot.String("metadata", "generateName") == j.GenerateName && (phase == "" || phase == "InProgress") {
			j.Name, j.snapshot = snapshot.Name(), snapshot
			j.Record(j.ref().String(), nil, snapshot.Content())
			return nil
		}
	}
	j.Name = converge.GenerateName(j.GenerateName)
	return err
}

func (j *job) create(ctx context.Context, foreseen Gaps) (err error) {
	if foreseen != nil && !j.AllowPartial {
		j.result.ExcludedVolumes = foreseen.volumes()
		return fmt.Errorf("a snapshot of %s would lack %s; use storage that has a VolumeSnapshotClass, or accept that with allow_partial: true",
			j.vmRef(), foreseen)
	}
	fields := marked()
	fields.Set(daytwo.Reference(j.vmRef()), "spec", "source")
	if j.GenerateName != "" {
		fields.Set(j.GenerateName, "metadata", "generateName")
	}
	if j.FailureDeadline != nil {
		fields.Set(fmt.Sprintf("%ds", *j.FailureDeadline), "spec", "failureDeadline")
	}
	j.snapshot, err = j.Create(ctx, j.ref(), fields)
	if j.CheckMode && j.snapshot.Deleting() {
		// The server refuses even a dry run while the name is taken.
		j.snapshot = object.Merge(j.ref().Stub(), fields)
		j.Record(j.ref().String(), nil, j.snapshot)
	}
	return err
}

// prune deletes the complete snapshots beyond the newest keep_last, but never the task's own.
func (j *job) prune(ctx context.Context, machine object.Object) error {
	own, err := j.ownSnapshots(ctx, machine)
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
		if _, err := j.Delete(ctx, cluster.Snapshots.Named(j.Namespace, snapshot.Name()), snapshot, nil); err != nil {
			return err
		}
		j.result.Pruned = append(j.result.Pruned, snapshot.Name())
	}
	return nil
}
