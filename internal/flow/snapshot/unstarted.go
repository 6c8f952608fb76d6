package snapshot

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// checkStarted refuses a stopped VM that gets a disk only when it starts. KubeVirt would wait for that until its deadline.
func (j *job) checkStarted(ctx context.Context, vm, fields object.Object) error {
	if err := j.checkState(ctx, vm, fields); err != nil {
		return err
	}
	return CheckFilled(ctx, j.Task, j.surveys.recent(), vm)
}

// CheckFilled refuses a VM with a disk that a move has yet to fill, or that is filled only when the VM starts.
// Without the permission it sees none of the latter, and the wait says what holds the snapshot up.
func CheckFilled(ctx context.Context, t *task.Task, reads *survey.Survey, vm object.Object) error {
	if err := move.CheckComplete(vm); err != nil {
		return err
	}
	var kinds []object.Resource
	if vmspec.DataVolumes(vm) != nil {
		kinds = append(kinds, virt.DataVolumes)
	}
	if virt.WasRestored(vm) {
		kinds = append(kinds, object.PVCs)
	}
	// A running VM can have a disk that its guest gets only at the next start.
	stopped := power.FromStatus(vm).Heading() == power.Stopped
	if kinds == nil || !stopped && !vmspec.RestartRequired(vm) {
		return nil
	}
	remedy := "restart the VM"
	if stopped {
		remedy = "start the VM once"
	}
	view, err := reads.Read(ctx, t, vm.Namespace(), kinds...)
	if err != nil {
		return err
	}
	for _, name := range ownership.Mounted(vmspec.Volumes(vm)) {
		if snapshots.AwaitsStart(view.Get(virt.DataVolumes, name), view.Get(object.PVCs, name)) {
			return fmt.Errorf("cannot take a snapshot of %s: its disk %s is on storage that binds on first use, and is still empty; %s", vm.Title(), name, remedy)
		}
	}
	return nil
}

// checkState refuses a stopped VM that has no PVC for its persistent state yet.
func (j *job) checkState(ctx context.Context, vm, fields object.Object) error {
	switch {
	case !snapshots.KeepsState(vm):
		return nil
	case j.Cluster(ctx).Before(5):
		// It refuses a persistent TPM, and passes over persistent EFI.
		_, err := j.Rehearse(ctx, j.ref(), fields)
		if err == nil {
			j.Warnf("%s lacks the persistent EFI state of %s, which snapshots have from KubeVirt 1.5 on", j.ref(), j.VM)
		}
		return err
	case snapshots.ReportsState(vm) || power.FromStatus(vm).Heading() != power.Stopped:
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
	query.LabelSelector = virt.StateLabel + "=" + j.VM
	return j.Client.Find(ctx, query)
}
