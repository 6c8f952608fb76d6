package survey

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// SnapshotUses says who still needs a VirtualMachineSnapshot that is about to be deleted. Those that the task deletes too do not count.
func (s *Survey) SnapshotUses(ctx context.Context, t *task.Task, snapshot object.Object) (ownership.Uses, error) {
	if snapshot == nil || snapshot.Deleting() {
		return nil, nil
	}
	view, err := s.Read(ctx, t, snapshot.Namespace(), ownership.SnapshotUserKinds()...)
	if err != nil {
		return nil, fmt.Errorf("%s was not deleted, because it is unknown whether a restore or clone needs it: %w", snapshot.Title(), err)
	}
	view.WarnIfPartial(t, virt.Snapshots.Named(snapshot.Namespace(), snapshot.Name()), "it cannot be sure that no restore or clone needs the snapshot")
	return view.SnapshotUses(snapshot).Without(func(user object.Object) bool { return s.Leaves(ctx, t, user) }), nil
}

// RefuseIfNeeded returns why a VirtualMachineSnapshot must not be deleted yet, or nil.
func (s *Survey) RefuseIfNeeded(ctx context.Context, t *task.Task, snapshot object.Object) error {
	uses, err := s.SnapshotUses(ctx, t, snapshot)
	if len(uses) > 0 {
		return fmt.Errorf("%s was not deleted: %s; let that finish, or delete what needs the snapshot first", snapshot.Title(), uses)
	}
	return err
}
