package survey

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// CheckWrite refuses a write that gives a VM the template of another VM's disk, and warns of a disk that a
// restore has replaced. before is nil for a new VM. It sends requests only for a write that adds a disk.
func (s *Survey) CheckWrite(ctx context.Context, t *task.Task, before, after object.Object) error {
	ref := virt.VMs.Named(after.Namespace(), after.Name())
	if len(ownership.NewTemplates(before, after)) > 0 {
		view, err := s.Read(ctx, t, ref.Namespace, virt.VMs, virt.DataVolumes)
		if err != nil {
			return fmt.Errorf("%s was not written, because it is unknown whether another VM has its DataVolumes: %w", ref, err)
		}
		if err := view.Collision(before, after); err != nil {
			return err
		}
		view.WarnIfPartial(t, ref, "it cannot be sure that no other VM has a DataVolume of the same name")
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
