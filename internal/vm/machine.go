package vm

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vmstate"
)

// unknownUID is the UID of an instance that was not read.
const unknownUID = "unknown"

// Machine is a VM and its instance at one moment. Either may be missing.
type Machine struct {
	VM, VMI object.Object
}

// FromStatus stands in for the instance with what the VM's status says of it, for when
// reading the instance is not worth a request, or is not allowed.
func FromStatus(vm object.Object) Machine {
	if !vm.Bool("status", "created") {
		return Machine{VM: vm}
	}
	vmi := object.Object{"metadata": map[string]any{"uid": unknownUID}}
	vmi.Set(vm.Get("status", "conditions"), "status", "conditions")
	phase := kubevirtv1.Pending
	switch printable(vm) {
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
	return Machine{VM: vm, VMI: vmi}
}

// Estimated reports whether the instance is the stand-in of FromStatus.
func (m Machine) Estimated() bool { return m.VMI.UID() == unknownUID }

// atRest reports whether the VM's status shows a state that lasts.
func (m Machine) atRest() bool {
	status := printable(m.VM)
	down := m.VMI == nil && status == kubevirtv1.VirtualMachineStatusStopped
	up := m.Staying() && (status == kubevirtv1.VirtualMachineStatusRunning || status == kubevirtv1.VirtualMachineStatusPaused)
	return (up || down) && !m.Queued()
}

// Heading returns the power that the machine has or, left alone, is going to have: Started, Stopped or Paused.
func (m Machine) Heading() State {
	if step, _ := (Goal{State: Started}).up(m); step.Action == Unpause {
		return Paused
	} else if step.Action == Start || m.ranOnce() {
		return Stopped
	}
	return Started
}

// Power words the machine's present state for a diff.
func (m Machine) Power() string {
	switch {
	case !m.live():
		return "stopped"
	case !m.Staying():
		return "stopping"
	case vmstate.Paused(m.VMI):
		return "paused"
	case vmstate.Running(m.VMI):
		return "running"
	default:
		return "starting"
	}
}

// LiveUID returns the UID of the instance unless it is missing or has ended.
func (m Machine) LiveUID() string {
	if m.live() {
		return m.VMI.UID()
	}
	return ""
}

// Queued reports whether KubeVirt has yet to work off a start or stop request.
func (m Machine) Queued() bool { return m.startQueued() || m.stopQueued() }

func (m Machine) strategy() kubevirtv1.VirtualMachineRunStrategy { return vmstate.RunStrategy(m.VM) }

func (m Machine) startQueued() bool { return vmstate.Requested(m.VM, kubevirtv1.StartRequest) }

func (m Machine) stopQueued() bool { return vmstate.Requested(m.VM, kubevirtv1.StopRequest) }

func (m Machine) live() bool { return m.VMI != nil && !vmstate.Finished(m.VMI) }

// Staying reports whether the instance is live and nothing is going to stop it.
func (m Machine) Staying() bool {
	asked := slices.ContainsFunc(m.VM.Items("status", "stateChangeRequests"), func(request object.Object) bool {
		return request.String("action") == string(kubevirtv1.StopRequest) && (m.Estimated() || request.String("uid") == m.VMI.UID())
	})
	return m.live() && !m.VMI.Deleting() && !asked && m.strategy() != kubevirtv1.RunStrategyHalted
}

func (m Machine) ranOnce() bool {
	return m.strategy() == kubevirtv1.RunStrategyOnce && vmstate.Finished(m.VMI) && !m.VMI.Deleting()
}

// rerunning reports whether KubeVirt is about to queue a start, because the instance failed by itself.
func (m Machine) rerunning() bool {
	return m.strategy() == kubevirtv1.RunStrategyRerunOnFailure && vmstate.Phase(m.VMI) == kubevirtv1.Failed && !m.VMI.Deleting() && !m.stopQueued()
}

// firstRunIsDue reports whether KubeVirt has yet to act on RerunOnFailure, which starts the machine once by itself.
func (m Machine) firstRunIsDue() bool {
	return m.strategy() == kubevirtv1.RunStrategyRerunOnFailure && m.VM.String("status", "runStrategy") != string(kubevirtv1.RunStrategyRerunOnFailure)
}

// startsPaused reports whether the guest is going to be paused from its first instruction.
func (m Machine) startsPaused() bool {
	if m.Staying() {
		return !vmstate.Running(m.VMI) && m.VMI.String("spec", "startStrategy") == string(kubevirtv1.StartStrategyPaused)
	}
	return slices.ContainsFunc(m.VM.Items("status", "stateChangeRequests"), func(request object.Object) bool {
		return request.String("data", kubevirtv1.StartRequestDataPausedKey) == kubevirtv1.StartRequestDataPausedTrue
	})
}

func printable(vm object.Object) kubevirtv1.VirtualMachinePrintableStatus {
	return kubevirtv1.VirtualMachinePrintableStatus(vm.String("status", "printableStatus"))
}
