package vmtask

import (
	"context"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
)

// OwnedDisks names the disks that go with a machine which is about to be deleted by other means than a Job.
func OwnedDisks(ctx context.Context, writer *converge.Writer, ref cluster.Ref, stored object.Object, deleting *converge.DeleteOptions) []string {
	return (&run{Control: &Control{writer: writer, ref: ref}, job: &Job{deleting: deleting}}).ownedDisks(ctx, stored)
}

// ownedDisks names the disks that the garbage collector is going to delete after the machine.
func (r *run) ownedDisks(ctx context.Context, stored object.Object) []string {
	if stored == nil || r.job.deleting != nil && r.job.deleting.PropagationPolicy == "Orphan" {
		return []string{}
	}
	owned := func(disk object.Object) bool { return disk.Owner(r.ref.Kind).String("uid") == stored.UID() }
	disks := vm.TemplatedDisks(stored)
	// A DataVolume stays the machine's after its template has been removed.
	for _, disk := range r.dataVolumes(ctx, stored) {
		if owned(disk) && !slices.Contains(disks, disk.Name()) {
			disks = append(disks, disk.Name())
		}
	}
	for _, name := range vm.RestoredClaims(stored) {
		// A restore gives its claims to the machine unless told otherwise, so one that cannot be read counts.
		claim, err := r.writer.Client.Get(ctx, cluster.Claims.Named(r.ref.Namespace, name))
		if (err != nil || owned(claim)) && !slices.Contains(disks, name) {
			disks = append(disks, name)
		}
	}
	return disks
}

// dataVolumes returns at least those that KubeVirt made for the machine, or none without CDI or the right to list them.
func (r *run) dataVolumes(ctx context.Context, stored object.Object) []object.Object {
	// Only an edit can have removed a template, and every edit of the spec raises the generation.
	if stored.Generation() <= 1 {
		return nil
	}
	if r.shared != nil && r.shared.DataVolumes != nil {
		return r.shared.DataVolumes().All()
	}
	query := cluster.DataVolumes.In(r.ref.Namespace)
	query.LabelSelector = kubevirtv1.CreatedByLabel + "=" + stored.UID()
	found, _ := r.writer.Client.Find(ctx, query)
	return found
}
