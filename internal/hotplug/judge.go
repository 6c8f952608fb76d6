package hotplug

import (
	"cmp"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

// isHot reports whether a guest runs, or is about to.
func isHot(m vm.Machine) bool { return m.LiveUID() != "" || m.Heading() != vm.Stopped }

// requestQueued reports whether KubeVirt has yet to move a request into the spec, as it does under the gate HotplugVolumes.
func requestQueued(machine object.Object, name string) bool {
	return slices.ContainsFunc(machine.Items("status", "volumeRequests"), func(request object.Object) bool {
		return request.String("addVolumeOptions", "name") == name || request.String("removeVolumeOptions", "name") == name
	})
}

func named(items []object.Object, name string) object.Object {
	if i := slices.IndexFunc(items, func(item object.Object) bool { return item.String("name") == name }); i >= 0 {
		return items[i]
	}
	return nil
}

func statusOf(vmi object.Object, name string) object.Object {
	if vmstate.Finished(vmi) {
		return nil
	}
	return named(vmi.Items("status", "volumeStatus"), name)
}

// judgeAttached tells whether the guest has the volume, or will from its next start. dataVolume may be missing.
func judgeAttached(m vm.Machine, name string, dataVolume object.Object) wait.Verdict {
	volume, status := vm.Volume(m.VM, name), statusOf(m.VMI, name)
	phase := kubevirtv1.VolumePhase(status.String("phase"))
	switch {
	case m.VM == nil:
		return wait.Verdictf(wait.Failed, "the machine has been deleted")
	case volume == nil:
		return wait.Verdictf(wait.Stuck, "the volume is not in the machine's spec")
	case !isHot(m) || !vm.Hotpluggable(volume):
		return wait.Verdictf(wait.Done, "the guest has the disk whenever it starts")
	case phase == kubevirtv1.VolumeReady && status.String("target") != "":
		return wait.Verdictf(wait.Done, "the guest has the disk as %s", status.String("target"))
	}
	if filling := storage.DataVolumeVerdict(dataVolume); dataVolume != nil && filling.State != wait.Done {
		filling.Summary = "its DataVolume is not ready: " + filling.Summary
		return filling
	}
	switch {
	case !vmstate.Running(m.VMI) && !vmstate.Paused(m.VMI):
		if fault, found := vmstate.Fault(m.VM); found {
			return fault
		}
		return vmstate.Instance(m.VMI)
	case status == nil:
		return notFollowed(m.VM, "the instance does not have the volume yet")
	default:
		return wait.Verdictf(wait.Pending, "the volume is %s (%s)", cmp.Or(phase, kubevirtv1.VolumePending),
			cmp.Or(status.String("message"), "KubeVirt says no more")).At(string(phase))
	}
}

// judgeDetached tells whether the guest has let go of the volume, so that its claim is free.
func judgeDetached(m vm.Machine, name string) wait.Verdict {
	switch {
	case vm.Volume(m.VM, name) != nil:
		return wait.Verdictf(wait.Stuck, "the volume is still in the machine's spec")
	case m.LiveUID() != "" && named(m.VMI.Items("spec", "volumes"), name) != nil:
		return notFollowed(m.VM, "the instance still has the volume")
	case statusOf(m.VMI, name) != nil:
		return wait.Verdictf(wait.Pending, "the volume is %s", cmp.Or(statusOf(m.VMI, name).String("phase"), "still attached")).At("detaching")
	default:
		return wait.Verdictf(wait.Done, "the disk is detached")
	}
}

func notFollowed(machine object.Object, summary string) wait.Verdict {
	if restart := machine.Condition(string(kubevirtv1.VirtualMachineRestartRequired)); restart.True() {
		return wait.Verdictf(wait.Stuck, "%s, and KubeVirt asks for a restart (%s)", summary, restart.Cause())
	}
	return wait.Verdictf(wait.Pending, "%s", summary)
}
