package survey

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/apply"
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
	if err == nil && len(view.SnapshotUses(snapshot)) > 0 {
		view, err = s.Read(ctx, t, snapshot.Namespace(), append(ownership.SnapshotUserKinds(), virt.VMs)...)
	}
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

// RefuseIfHoldsData is [Survey.RefuseIfNeeded] for a VirtualMachineClone that has made its VM. Its temporary snapshot would go with it.
func (s *Survey) RefuseIfHoldsData(ctx context.Context, t *task.Task, clone object.Object, opts *apply.DeleteOptions) error {
	name := clone.String("status", "snapshotName")
	if name == "" || clone.String("status", "phase") != "Succeeded" || clone.Deleting() || orphans(opts) {
		return nil
	}
	view, err := s.Read(ctx, t, clone.Namespace(), virt.Snapshots)
	if err != nil {
		return fmt.Errorf("%s was not deleted, because it is unknown whether its snapshot is still needed: %w", clone.Title(), err)
	}
	view.WarnIfPartial(t, refTo(clone), "it cannot be sure that the new VM's disks are filled")
	if snapshot := view.Get(virt.Snapshots, name); ownership.Owns(clone, snapshot) {
		if err := s.RefuseIfNeeded(ctx, t, snapshot); err != nil {
			return fmt.Errorf("%s would take its snapshot along, and %w", clone.Title(), err)
		}
	}
	return nil
}
