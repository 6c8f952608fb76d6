package survey

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// CheckWrite refuses a write that gives a VM the template of another VM's disk, and holds it back while a deleted
// VM's disk has that name. It warns of a disk that the VM takes over, or that a restore has replaced.
// before is nil for a new VM. It sends requests only for a write that adds a disk.
func (s *Survey) CheckWrite(ctx context.Context, t *task.Task, before, after object.Object) error {
	ref := virt.VMs.Named(after.Namespace(), after.Name())
	if err := s.checkTemplates(ctx, t, before, after); err != nil {
		return err
	}
	for _, volume := range ownership.Reattached(before, after) {
		view, err := s.Read(ctx, t, ref.Namespace, virt.VMs, object.PVCs, virt.SnapshotContents)
		if err != nil {
			return fmt.Errorf("%s was not written, because it is unknown whether a restore has replaced its disks: %w", ref, err)
		}
		if warning := view.Superseded(after, volume); warning != "" {
			t.Warn(warning)
		} else {
			view.WarnIfPartial(t, ref, "it cannot be sure that no snapshot restore has replaced the disk that it attaches")
		}
	}
	return nil
}

func (s *Survey) checkTemplates(ctx context.Context, t *task.Task, before, after object.Object) error {
	ref, added := virt.VMs.Named(after.Namespace(), after.Name()), ownership.NewTemplates(before, after)
	if len(added) == 0 {
		return nil
	}
	view, err := s.Read(ctx, t, ref.Namespace, virt.VMs, virt.DataVolumes)
	if err != nil {
		return fmt.Errorf("%s was not written, because it is unknown whether another VM has its DataVolumes: %w", ref, err)
	}
	if err := view.Collision(before, after); err != nil {
		return err
	}
	view.WarnIfPartial(t, ref, "it cannot be sure that no other VM has a DataVolume of the same name")
	for _, name := range added {
		if warning := view.Adoption(after, name); warning != "" {
			t.Warn(warning)
		} else if old := view.Get(virt.DataVolumes, name); view.Doomed(old) && !t.CheckMode {
			if err := outlast(ctx, t, old); err != nil {
				return fmt.Errorf("%s was not written, because it would run on a disk that is about to be deleted: %w", ref, err)
			}
		}
	}
	return nil
}

// outlast waits until a DataVolume has followed its VM, or has been released from it.
// Until then KubeVirt would start a new VM on it, and what that guest writes would be lost.
func outlast(ctx context.Context, t *task.Task, doomed object.Object) error {
	owner := doomed.Owner(virt.VMs.Kind)
	_, err := t.Waiter.UntilObject(ctx, t.Client, refTo(doomed), "be deleted", func(current object.Object) verdict.Verdict {
		switch {
		case current.UID() != doomed.UID() || current.Deleting():
			return verdict.Gone(doomed.UID(), current)
		case current.Owner(virt.VMs.Kind).String("uid") != owner.String("uid") || owner == nil:
			return verdict.Donef("it stays")
		default:
			return verdict.Pendingf("it goes with the VirtualMachine %s, which is being deleted", owner.String("name"))
		}
	})
	return err
}
