package disk

import (
	"cmp"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// isHot reports whether a guest runs, or is about to.
func isHot(p power.Pair) bool { return p.LiveUID() != "" || p.Heading() != power.Stopped }

// requestQueued reports whether KubeVirt has yet to move a request into the spec, as it does under the gate HotplugVolumes.
func requestQueued(vm object.Object, name string) bool {
	return slices.ContainsFunc(vm.Items("status", "volumeRequests"), func(request object.Object) bool {
		return request.String("addVolumeOptions", "name") == name || request.String("removeVolumeOptions", "name") == name
	})
}

func statusOf(vmi object.Object, name string) object.Object {
	if vmi.Finished() {
		return nil
	}
	return vmi.Item(name, "status", "volumeStatus")
}

// judgeAttached tells whether the guest has the volume, or will from its next start. dataVolume may be missing.
func judgeAttached(p power.Pair, name string, dataVolume object.Object) verdict.Verdict {
	volume, reported := vmspec.Volume(p.VM, name), statusOf(p.VMI, name)
	phase := kubevirtv1.VolumePhase(reported.String("phase"))
	switch {
	case p.VM == nil:
		return verdict.Failedf("the VM has been deleted")
	case volume == nil:
		return verdict.Stuckf("the volume is not in the VM's spec")
	case !isHot(p) || !vmspec.Hotpluggable(volume):
		return verdict.Donef("the guest has the disk whenever it starts")
	case reported != nil && move.GuestDisk(p.VMI, name) != vmspec.PVCOf(volume):
		return notFollowed(p.VM, "the VMI still has another disk in the volume")
	case phase == kubevirtv1.VolumeReady && reported.String("target") != "":
		return verdict.Donef("the guest has the disk as %s", reported.String("target"))
	}
	if filling := disks.DataVolumeVerdict(dataVolume); dataVolume != nil && filling.State != verdict.Done {
		filling.Summary = "its DataVolume is not ready: " + filling.Summary
		return filling
	}
	switch {
	case !status.Running(p.VMI) && !status.Paused(p.VMI):
		if fault, found := status.Fault(p.VM); found {
			return fault
		}
		return status.VMIReady(p.VMI)
	case reported == nil:
		return notFollowed(p.VM, "the VMI does not have the volume yet")
	default:
		return verdict.Pendingf("the volume is %s (%s)", cmp.Or(phase, kubevirtv1.VolumePending),
			cmp.Or(reported.String("message"), "KubeVirt says no more")).At(string(phase))
	}
}

// judgeDetached tells whether the guest has let go of the volume, so that its PVC is free.
func judgeDetached(p power.Pair, name string) verdict.Verdict {
	switch {
	case vmspec.Volume(p.VM, name) != nil:
		return verdict.Stuckf("the volume is still in the VM's spec")
	case p.LiveUID() != "" && p.VMI.Item(name, "spec", "volumes") != nil:
		return notFollowed(p.VM, "the VMI still has the volume")
	case statusOf(p.VMI, name) != nil:
		return verdict.Pendingf("the volume is %s", cmp.Or(statusOf(p.VMI, name).String("phase"), "still attached")).At("detaching")
	default:
		return verdict.Donef("the disk is detached")
	}
}

const noHotplugUnderMigration = "KubeVirt hot-plugs nothing while the VM has updateVolumesStrategy: Migration; " +
	"remove that with kubevirt_vm, as definition: {spec: {updateVolumesStrategy: null}}"

func notFollowed(vm object.Object, summary string) verdict.Verdict {
	if move.Enabled(vm) {
		return verdict.Stuckf("%s: %s", summary, noHotplugUnderMigration)
	}
	if restart := vm.Condition(string(kubevirtv1.VirtualMachineRestartRequired)); restart.True() {
		return verdict.Stuckf("%s, and KubeVirt asks for a restart (%s)", summary, restart.Cause())
	}
	return verdict.Pendingf("%s", summary)
}
