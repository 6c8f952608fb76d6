package vm

import (
	"context"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/vmspec"
)

func (r *run) remove(ctx context.Context) error {
	stored, err := r.stored(ctx)
	if err != nil {
		return err
	}
	disks := r.ownedDisks(ctx, stored)
	outcome, err := r.Delete(ctx, r.ref, stored, r.job.deleting)
	r.lastVM = outcome.Object
	r.result.Method = outcome.Method
	if err == nil || outcome.Changed {
		r.result.DeletedVolumes = disks
	}
	if err != nil || stored == nil || !r.Waits() {
		return err
	}
	return r.awaitGone(ctx, stored)
}

// OwnedDisks names the disks that go with a VM which is about to be deleted by other means than a Job.
func OwnedDisks(ctx context.Context, t *task.Task, ref object.Ref, stored object.Object, deleting *apply.DeleteOptions) []string {
	return (&run{Control: NewControl(t, ref, nil), job: &Job{deleting: deleting}}).ownedDisks(ctx, stored)
}

// ownedDisks names the disks that the garbage collector is going to delete after the VM.
func (r *run) ownedDisks(ctx context.Context, stored object.Object) []string {
	if stored == nil || r.job.deleting != nil && r.job.deleting.PropagationPolicy == "Orphan" {
		return []string{}
	}
	owned := func(disk object.Object) bool { return disk.Owner(r.ref.Kind).String("uid") == stored.UID() }
	disks := vmspec.TemplatedDisks(stored)
	// A DataVolume stays the VM's after its template has been removed.
	for _, disk := range r.dataVolumes(ctx, stored) {
		if owned(disk) && !slices.Contains(disks, disk.Name()) {
			disks = append(disks, disk.Name())
		}
	}
	for _, name := range vmspec.RestoredPVCs(stored) {
		// A restore gives its PVCs to the VM unless told otherwise, so one that cannot be read counts.
		pvc, err := r.Client.Get(ctx, object.PVCs.Named(r.ref.Namespace, name))
		if (err != nil || owned(pvc)) && !slices.Contains(disks, name) {
			disks = append(disks, name)
		}
	}
	return disks
}

// dataVolumes returns at least those that KubeVirt made for the VM, or none without CDI or the permission to list them.
func (r *run) dataVolumes(ctx context.Context, stored object.Object) []object.Object {
	// Only an edit can have removed a template, and every edit of the spec raises the generation.
	if stored.Generation() <= 1 {
		return nil
	}
	if r.shared != nil && r.shared.DataVolumes != nil {
		return r.shared.DataVolumes().All()
	}
	query := virt.DataVolumes.In(r.ref.Namespace)
	query.LabelSelector = kubevirtv1.CreatedByLabel + "=" + stored.UID()
	found, _ := r.Client.Find(ctx, query)
	return found
}
