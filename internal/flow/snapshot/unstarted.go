package snapshot

import (
	"context"
	"fmt"

	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// checkStarted refuses a stopped VM that gets a disk only when it starts. KubeVirt would wait for that until its deadline.
func (j *job) checkStarted(ctx context.Context, vm, fields object.Object) error {
	if power.FromStatus(vm).Heading() != power.Stopped {
		return nil
	}
	if err := j.checkState(ctx, vm, fields); err != nil || vmspec.DataVolumes(vm) == nil {
		return err
	}
	// Without the permission there are none, and the wait says what holds the snapshot up.
	view, err := j.surveys.recent().Read(ctx, j.Task, j.Namespace, virt.DataVolumes)
	if err != nil {
		return err
	}
	for _, name := range vmspec.DataVolumes(vm) {
		phase := cdiv1.DataVolumePhase(view.Get(virt.DataVolumes, name).String("status", "phase"))
		if phase == cdiv1.WaitForFirstConsumer || phase == cdiv1.PendingPopulation {
			return fmt.Errorf("cannot take a snapshot of %s: its disk %s is on storage that binds on first use, and is still empty; start the VM once", j.vmRef(), name)
		}
	}
	return nil
}

// checkState refuses a VM that has no PVC for its persistent state yet.
func (j *job) checkState(ctx context.Context, vm, fields object.Object) error {
	if !snapshots.KeepsState(vm) || snapshots.ReportsState(vm) {
		return nil
	}
	// The VM's status may lag behind. It decides only if the PVCs may not be listed.
	if pvcs, err := j.statePVCs(ctx); len(pvcs) > 0 || err != nil && !client.IsForbidden(err) {
		return err
	}
	// Starting the VM would not help where KubeVirt refuses the snapshot anyway.
	if _, err := j.Rehearse(ctx, j.ref(), fields); err != nil {
		return err
	}
	return fmt.Errorf("cannot take a snapshot of %s: it has persistent TPM or EFI state and has never started, "+
		"so the PVC for that state does not exist yet; start the VM once", j.vmRef())
}

func (j *job) statePVCs(ctx context.Context) ([]object.Object, error) {
	query := object.PVCs.In(j.Namespace)
	query.LabelSelector = snapshots.StateLabel + "=" + j.VM
	return j.Client.Find(ctx, query)
}
