package survey

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// Disown makes a disk that has just been taken out of a VM outlast that VM. Lacking the permission, it warns.
func Disown(ctx context.Context, t *task.Task, vm object.Object, pvc string) error {
	for _, kind := range []object.Resource{virt.DataVolumes, object.PVCs} {
		disk, err := t.Client.Get(ctx, kind.Named(vm.Namespace(), pvc))
		if disk != nil && ownership.Owns(vm, disk) {
			err = release(ctx, t, disk, vm)
		}
		switch {
		case client.IsForbidden(err):
			t.Warnf("%s no longer has the disk %s, but may still own it, and then deleting the VM deletes it too: %v", vm.Title(), pvc, err)
			return nil
		case err != nil && !client.IsAPIMissing(err):
			return fmt.Errorf("%s no longer has the disk %s, but may still own it: %w", vm.Title(), pvc, err)
		// A DataVolume owns its PVC.
		case disk != nil:
			return nil
		}
	}
	return nil
}
