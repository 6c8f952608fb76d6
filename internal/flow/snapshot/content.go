package snapshot

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/snapshots"
)

var errLostContent = errors.New("has lost its content")

// ReadContent returns what a finished snapshot holds.
func ReadContent(ctx context.Context, t *task.Task, snapshot object.Object) (snapshots.Content, error) {
	ref := virt.SnapshotContents.Named(snapshot.Namespace(), snapshot.String("status", "virtualMachineSnapshotContentName"))
	content, err := t.Client.Get(ctx, ref)
	if content == nil && err == nil {
		err = fmt.Errorf("%s %w, %s", snapshot.Title(), errLostContent, ref.Name)
	}
	return snapshots.Content(content), err
}

// readGaps returns the persistent disks that a finished snapshot lacks.
func readGaps(ctx context.Context, t *task.Task, snapshot object.Object) (snapshots.Gaps, error) {
	if snapshots.Excluded(snapshot) == nil {
		return nil, nil
	}
	content, err := ReadContent(ctx, t, snapshot)
	if err != nil {
		return nil, err
	}
	return snapshots.GapsOf(snapshot, content.VM()), nil
}

// isComplete reports whether a snapshot is ready and lacks no disk. One that another task is just deleting is not.
func isComplete(ctx context.Context, t *task.Task, snapshot object.Object) (bool, error) {
	if !ready(snapshot) {
		return false, nil
	}
	gaps, err := readGaps(ctx, t, snapshot)
	if errors.Is(err, errLostContent) {
		return false, nil
	}
	return gaps == nil && err == nil, err
}
