package disk

import (
	"context"
	"fmt"
	"net/http"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// send asks KubeVirt to add the volume that wanted has, or to remove the one that it lacks. Its actions
// change nothing else, so an edit goes first for an annotation or a template that has to go.
func (j *job) send(ctx context.Context, wanted object.Object) (client.Receipt, error) {
	volume, pvc := vmspec.Volume(wanted, j.volume), vmspec.PVCOf(vmspec.Volume(j.pair.VM, j.volume))
	if volume != nil && vmspec.Declares(j.pair.VM, j.volume) || vmspec.IsTemplated(j.pair.VM, pvc) {
		_, err := j.Edit(ctx, j.ref(), func(vm object.Object) error {
			vmspec.Undeclare(vm, j.volume)
			vmspec.DropTemplate(vm, pvc)
			return nil
		})
		if err != nil {
			return client.Receipt{}, err
		}
	}
	if volume == nil {
		return j.Virt.RemoveVolume(ctx, j.step(), j.ref(), j.volume)
	}
	return j.Virt.AddVolume(ctx, j.step(), j.ref(), volume, vmspec.Disk(wanted, j.volume))
}

// catchUp passes on to the guest an edit of the VM that KubeVirt has seen and ignored, as it does under the gate HotplugVolumes.
func (j *job) catchUp(ctx context.Context) error {
	vm, vmi := j.pair.VM, j.pair.VMI
	volume, plugged := vmspec.Volume(vm, j.volume), vmi.Item(j.volume, "spec", "volumes")
	lacks := !j.removes() && vmspec.Hotpluggable(volume) && plugged == nil && statusOf(vmi, j.volume) == nil
	keeps := j.State == absent && volume == nil && vmspec.Hotpluggable(plugged) && (j.Name == "" || vmspec.PVCOf(plugged) == j.Name)
	if !lacks && !keeps || !status.Running(vmi) || !vmspec.EditSeen(vm, vm.Generation()) || isDrive(vm, j.volume) {
		return nil
	}
	if j.strategyBarsHotplug(ctx) {
		return fmt.Errorf("cannot %s: %s", j.step(), noHotplugUnderMigration)
	}
	var err error
	switch {
	// KubeVirt has only put it off until the template's disk is filled.
	case vmspec.IsTemplated(vm, vmspec.PVCOf(volume)) && j.Cluster(ctx).PlugsEdits():
		return nil
	case j.CheckMode:
	case lacks:
		_, err = j.Virt.AddVolume(ctx, j.step(), j.vmiRef(), volume, vmspec.Disk(vm, j.volume))
	default:
		_, err = j.Virt.RemoveVolume(ctx, j.step(), j.vmiRef(), j.volume)
	}
	switch failure := client.AsError(err); {
	case err == nil:
		j.Record(j.vmiRef().String(), object.Object{j.volume: map[string]any{"plugged": keeps}}, object.Object{j.volume: map[string]any{"plugged": lacks}})
	case failure.Unanswered:
		j.RecordUnknown(j.vmiRef().String())
	case client.IsForbidden(err):
		j.Warnf("the guest does not have the change yet, and the task may not pass it on: %v", err)
		return nil
	// Under the other gate KubeVirt refuses this, and passes the edit on by itself.
	case client.IsConflict(err), failure.Code == http.StatusBadRequest && virt.MissingGate(failure.Status.Message) == "":
		return nil
	}
	return task.ExplainGate(err)
}

// strategyBarsHotplug is false where the gates cannot be read, since under HotplugVolumes the strategy does no harm.
func (j *job) strategyBarsHotplug(ctx context.Context) bool {
	return move.Enabled(j.pair.VM) && j.Cluster(ctx).KubeVirt != nil && j.Cluster(ctx).PlugsEdits()
}
