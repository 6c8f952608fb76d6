package snapshot

import (
	"context"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/flow/survey"
	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// checkDisks names the disks that the restore is going to delete, and refuses if something else uses one.
func (r *restoration) checkDisks(ctx context.Context, vm object.Object) ([]string, error) {
	if err := r.checkPartial(vm); err != nil {
		return nil, err
	}
	doomed, replacesState := r.content.Obsolete(vm), snapshots.KeepsState(r.content.VM())
	if len(doomed) == 0 && !replacesState {
		return doomed, nil
	}
	view, err := r.surveys.recent().Read(ctx, r.Task, r.Namespace, survey.AllKinds()...)
	if err != nil {
		return nil, fmt.Errorf("cannot restore %s, because it is unknown whether something else uses its disks: %w", r.vmRef(), err)
	}
	view.WarnIfPartial(r.Task, r.vmRef(), "it cannot be sure that nothing else uses a disk that the restore deletes")
	isOwn := func(user object.Object) bool {
		return ownership.Same(user, vm) || user.Kind() == virt.Restores.Kind && user.String("spec", "target", "name") == r.VM
	}
	for _, disk := range doomed {
		if uses := view.Uses(disk).Without(isOwn); len(uses) > 0 {
			return nil, fmt.Errorf("cannot restore %s: KubeVirt would delete its disk %s, but %s; detach the disk there first, "+
				"or make a new VM of the snapshot with kubevirt_vm_clone", r.vmRef(), disk, uses)
		}
	}
	for _, pvc := range view.All(object.PVCs) {
		if replacesState && pvc.Label(virt.StateLabel) == r.VM && !pvc.Deleting() {
			doomed = append(doomed, pvc.Name())
		}
	}
	return doomed, nil
}

// reportDeleted takes KubeVirt's own list if the restore had already written the VM when the task rejoined it.
func (r *restoration) reportDeleted(doomed []string, vm object.Object) {
	if r.restore == nil || r.restore.Condition("Failure").True() {
		return
	}
	if virt.RestoredBy(vm, r.restoreName) {
		doomed = r.restore.Strings("status", "deletedDataVolumes")
	}
	r.result.DeletedVolumes = append([]string{}, doomed...)
	slices.Sort(r.result.DeletedVolumes)
}

// checkPartial refuses to delete the disk of a volume that allow_partial is meant to leave as it is.
func (r *restoration) checkPartial(vm object.Object) error {
	for _, volume := range r.content.Unsaved(vm) {
		name, pvc := volume.String("name"), vmspec.PVCOf(volume)
		if former := vmspec.PVCOf(vmspec.Volume(r.content.VM(), name)); former != "" && vmspec.IsTemplated(vm, pvc) {
			return fmt.Errorf("cannot restore %s: the snapshot has no copy of the volume %s, so KubeVirt would put that back on %s and delete its present disk %s; "+
				"take the disk out of the VM first, with state: absent in kubevirt_vm's disks", r.vmRef(), name, former, pvc)
		}
	}
	return nil
}

func (r *restoration) warnOfLostDisks(vm object.Object) {
	for _, volume := range r.content.Unsaved(vm) {
		pvc, fate := vmspec.PVCOf(volume), "detaches"
		if vmspec.IsTemplated(vm, pvc) {
			fate = "deletes"
		}
		r.Warnf("%s got the disk %s (volume %s) after the snapshot, so the restore %s it", r.vmRef(), pvc, volume.String("name"), fate)
	}
}

// warnOfLostStores is for a persistent TPM or EFI store that the VM got after the snapshot.
func (r *restoration) warnOfLostStores(ctx context.Context, vm object.Object) {
	restored := vm.Clone()
	restored.Set(r.content.VM()["spec"], "spec")
	vmflow.WarnOfLostStores(ctx, r.Task, vm, restored)
}
