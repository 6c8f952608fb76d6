package snapshot

import (
	"context"
	"maps"
	"slices"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/vmspec"
)

func isUnowned(restore object.Object) bool {
	return restore.String("spec", "volumeOwnershipPolicy") == "None"
}

// settleOwners gives each restored PVC the owner that its original had. KubeVirt gives the VM all of them, or none.
func (r *restoration) settleOwners(ctx context.Context, restore, vm object.Object) error {
	independent, pvcs := r.content.Independent(), snapshots.RestoredVolumes(restore)
	for _, volume := range slices.Sorted(maps.Keys(pvcs)) {
		var err error
		switch ref := object.PVCs.Named(r.Namespace, pvcs[volume]); {
		case slices.Contains(independent, volume):
			loss := StaysTracked
			if !isUnowned(restore) {
				loss = "it stays owned by the VM, and is deleted with it; KubeVirt 1.7 needs no such permission"
			}
			err = EditCopy(ctx, r.Task, ref, loss, func(pvc object.Object) {
				ownership.Release(pvc, vm)
				snapshots.Untrack(pvc)
			})
		case isUnowned(restore) && !vmspec.IsTemplated(r.content.VM(), vmspec.PVCOf(vmspec.Volume(r.content.VM(), volume))):
			err = EditCopy(ctx, r.Task, ref, "it is not deleted with the VM, as its original would have been", func(pvc object.Object) {
				if pvc.Items("metadata", "ownerReferences") == nil {
					pvc.Set([]object.Object{object.Merge(ownership.ReferenceTo(vm), object.Object{"controller": true})}, "metadata", "ownerReferences")
				}
			})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// StaysTracked is the loss if [snapshots.Untrack] may not be applied.
const StaysTracked = "it keeps any label or annotation by which a tool such as Argo CD would prune it"

// EditCopy corrects the metadata of a PVC that KubeVirt has made from a snapshot. Without the permission it warns of the loss.
func EditCopy(ctx context.Context, t *task.Task, ref object.Ref, loss string, change func(pvc object.Object)) error {
	// The marks of another manager are the original's.
	writer := t.Writer
	writer.OtherManager = nil
	_, err := writer.Apply(ctx, apply.Goal{Ref: ref, Plan: func(stored object.Object) (*object.Write, error) {
		if stored == nil {
			return nil, nil
		}
		wanted := stored.Clone()
		change(wanted)
		return object.Update(stored, wanted), nil
	}})
	if client.IsForbidden(err) {
		t.Warnf("%s: the task lacks the permission to get and patch persistentvolumeclaims, so %s", ref, loss)
		return nil
	}
	return err
}
