package power

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/status"
)

// unknownUID is the UID of a VMI that was not read.
const unknownUID = "unknown"

// Pair is a VM and its VMI at one moment. Either may be missing.
type Pair struct {
	VM, VMI object.Object
}

// FromStatus stands in for the VMI with what the VM's status says of it, for when
// reading the VMI is not worth a request, or is not allowed.
func FromStatus(vm object.Object) Pair {
	if !vm.Bool("status", "created") {
		return Pair{VM: vm}
	}
	vmi := object.Object{"metadata": map[string]any{"uid": unknownUID}}
	vmi.Set(vm.Get("status", "conditions"), "status", "conditions")
	phase := kubevirtv1.Pending
	switch status.Printable(vm) {
	case kubevirtv1.VirtualMachineStatusRunning, kubevirtv1.VirtualMachineStatusMigrating, kubevirtv1.VirtualMachineStatusPaused:
		phase = kubevirtv1.Running
	case kubevirtv1.VirtualMachineStatusStopping, kubevirtv1.VirtualMachineStatusTerminating:
		phase = kubevirtv1.Running
		vmi.Set("now", "metadata", "deletionTimestamp")
	case kubevirtv1.VirtualMachineStatusStopped, kubevirtv1.VirtualMachineStatusCrashLoopBackOff:
		phase = kubevirtv1.Succeeded
	default:
	}
	vmi.Set(string(phase), "status", "phase")
	return Pair{VM: vm, VMI: vmi}
}

// Estimated reports whether the VMI is the stand-in of FromStatus.
func (p Pair) Estimated() bool { return p.VMI.UID() == unknownUID }

// atRest reports whether the VM's status shows a state that lasts.
func (p Pair) atRest() bool {
	status := status.Printable(p.VM)
	down := p.VMI == nil && status == kubevirtv1.VirtualMachineStatusStopped
	up := p.Staying() && (status == kubevirtv1.VirtualMachineStatusRunning || status == kubevirtv1.VirtualMachineStatusPaused)
	return (up || down) && !p.Queued()
}

// Heading returns the power that the VM has or, left alone, is going to have: Started, Stopped or Paused.
func (p Pair) Heading() State {
	if step, _ := (Goal{State: Started}).up(p); step.Action == Unpause {
		return Paused
	} else if step.Action == Start || p.ranOnce() {
		return Stopped
	}
	return Started
}

// Power words the VM's present state for a diff.
func (p Pair) Power() string {
	switch {
	case !p.live():
		return "stopped"
	case !p.Staying():
		return "stopping"
	case status.Paused(p.VMI):
		return "paused"
	case status.Running(p.VMI):
		return "running"
	default:
		return "starting"
	}
}

// LiveUID returns the UID of the VMI unless it is missing or has ended.
func (p Pair) LiveUID() string {
	if p.live() {
		return p.VMI.UID()
	}
	return ""
}

// Queued reports whether KubeVirt has yet to work off a start or stop request.
func (p Pair) Queued() bool { return p.startQueued() || p.stopQueued() }

func (p Pair) strategy() kubevirtv1.VirtualMachineRunStrategy { return status.RunStrategy(p.VM) }

func (p Pair) startQueued() bool { return status.Requested(p.VM, kubevirtv1.StartRequest) }

func (p Pair) stopQueued() bool { return status.Requested(p.VM, kubevirtv1.StopRequest) }

func (p Pair) live() bool { return p.VMI != nil && !p.VMI.Finished() }

// Staying reports whether the VMI is live and nothing is going to stop it.
func (p Pair) Staying() bool {
	asked := slices.ContainsFunc(p.VM.Items("status", "stateChangeRequests"), func(request object.Object) bool {
		return request.String("action") == string(kubevirtv1.StopRequest) && (p.Estimated() || request.String("uid") == p.VMI.UID())
	})
	return p.live() && !p.VMI.Deleting() && !asked && p.strategy() != kubevirtv1.RunStrategyHalted
}

func (p Pair) ranOnce() bool {
	return p.strategy() == kubevirtv1.RunStrategyOnce && p.VMI.Finished() && !p.VMI.Deleting()
}

// rerunning reports whether KubeVirt is about to queue a start, because the VMI failed by itself.
func (p Pair) rerunning() bool {
	return p.strategy() == kubevirtv1.RunStrategyRerunOnFailure && status.Phase(p.VMI) == kubevirtv1.Failed && !p.VMI.Deleting() && !p.stopQueued()
}

// firstRunIsDue reports whether KubeVirt has yet to act on RerunOnFailure, which starts the VM once by itself.
func (p Pair) firstRunIsDue() bool {
	return p.strategy() == kubevirtv1.RunStrategyRerunOnFailure && p.VM.String("status", "runStrategy") != string(kubevirtv1.RunStrategyRerunOnFailure)
}

// startsPaused reports whether the guest is going to be paused from its first instruction.
func (p Pair) startsPaused() bool {
	if p.Staying() {
		return !status.Running(p.VMI) && p.VMI.String("spec", "startStrategy") == string(kubevirtv1.StartStrategyPaused)
	}
	return slices.ContainsFunc(p.VM.Items("status", "stateChangeRequests"), func(request object.Object) bool {
		return request.String("data", kubevirtv1.StartRequestDataPausedKey) == kubevirtv1.StartRequestDataPausedTrue
	})
}
