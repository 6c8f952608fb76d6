package status

import (
	"cmp"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
)

// RunStrategy returns the strategy that a VM's spec asks for, in either of its two spellings.
func RunStrategy(vm object.Object) kubevirtv1.VirtualMachineRunStrategy {
	if vm.Bool("spec", "running") {
		return kubevirtv1.RunStrategyAlways
	}
	return cmp.Or(kubevirtv1.VirtualMachineRunStrategy(vm.String("spec", "runStrategy")), kubevirtv1.RunStrategyHalted)
}

// Requested reports whether a start or stop request is queued on a VM.
func Requested(vm object.Object, action kubevirtv1.StateChangeRequestAction) bool {
	return slices.ContainsFunc(vm.Items("status", "stateChangeRequests"), func(request object.Object) bool {
		return request.String("action") == string(action)
	})
}

// Fault finds what only the VM, not its VMI, shows to be in the way of a start.
func Fault(vm object.Object) (verdict.Verdict, bool) {
	status, err := object.As[kubevirtv1.VirtualMachineStatus](vm, "status")
	if err != nil {
		return verdict.Failedf("%v", err), true
	}
	// The printable status reads Stopped meanwhile.
	if failure := vm.Condition(string(kubevirtv1.VirtualMachineFailure)); failure.True() {
		return faultOrCapacity("KubeVirt cannot start it", failure), true
	}
	switch {
	case status.PrintableStatus == kubevirtv1.VirtualMachineStatusDataVolumeError:
		return verdict.Stuckf("one of its DataVolumes is failing (DataVolumeError)"), true
	case status.PrintableStatus == kubevirtv1.VirtualMachineStatusCrashLoopBackOff && status.StartFailure != nil:
		return verdict.Stuckf("its VMI keeps ending before the guest runs (CrashLoopBackOff; failures in a row: %d)",
			status.StartFailure.ConsecutiveFailCount), true
	default:
		return verdict.Verdict{}, false
	}
}

// VMReady judges from the VM alone whether its guest is ready and is going to stay so.
func VMReady(vm object.Object) verdict.Verdict {
	printable := Printable(vm)
	up := printable == kubevirtv1.VirtualMachineStatusRunning || printable == kubevirtv1.VirtualMachineStatusMigrating
	leaving := RunStrategy(vm) == kubevirtv1.RunStrategyHalted || Requested(vm, kubevirtv1.StopRequest)
	ready := vm.Condition(string(kubevirtv1.VirtualMachineReady))

	switch {
	case vm.Deleting():
		return verdict.Pendingf("it is being deleted")
	case up && leaving:
		return verdict.Pendingf("it is about to stop")
	case up && ready.True() && !Paused(vm) && !Requested(vm, kubevirtv1.StartRequest):
		return verdict.Donef("it is %s and ready", printable)
	}
	if fault, found := Fault(vm); found {
		return fault
	}
	// The conditions that were copied from a VMI outlive it.
	if verdict, hindered := hindrance(vm); hindered && vm.Bool("status", "created") && printable != kubevirtv1.VirtualMachineStatusStopped {
		return verdict
	}
	return verdict.Pendingf("it is %s, with run strategy %s%s", printable, RunStrategy(vm), phrase.InBrackets(ready.Cause())).
		At(string(printable))
}

// VMStopped judges from the VM alone whether its guest is down and is going to stay so.
func VMStopped(vm object.Object) verdict.Verdict {
	strategy, printable := RunStrategy(vm), Printable(vm)
	down := vm.Condition(string(kubevirtv1.VirtualMachineReady)).Reason == "VMINotExists" && !vm.Bool("status", "created")
	// Under these two a finished VMI stays for good.
	if strategy == kubevirtv1.RunStrategyManual || strategy == kubevirtv1.RunStrategyOnce {
		down = down || printable == kubevirtv1.VirtualMachineStatusStopped && vm.Bool("status", "created") && !vm.Bool("status", "ready")
	}

	switch {
	case !down:
		return verdict.Pendingf("it is %s, with run strategy %s", printable, strategy)
	case Requested(vm, kubevirtv1.StartRequest):
		return verdict.Pendingf("a start request is queued")
	case startsByItself(vm):
		return verdict.Pendingf("its run strategy %s is going to start it", strategy)
	default:
		return verdict.Donef("it is stopped")
	}
}

// startsByItself tells whether a VM that is down will come up without a request.
func startsByItself(vm object.Object) bool {
	switch strategy := RunStrategy(vm); strategy {
	case kubevirtv1.RunStrategyAlways:
		return true
	case kubevirtv1.RunStrategyOnce:
		return !vm.Bool("status", "created")
	case kubevirtv1.RunStrategyRerunOnFailure:
		// The status names a strategy only once the controller has acted on it.
		return vm.String("status", "runStrategy") != string(strategy)
	default:
		return false
	}
}

// Printable returns the status that kubectl prints for a VM.
func Printable(vm object.Object) kubevirtv1.VirtualMachinePrintableStatus {
	return cmp.Or(kubevirtv1.VirtualMachinePrintableStatus(vm.String("status", "printableStatus")), "not yet seen by KubeVirt")
}
