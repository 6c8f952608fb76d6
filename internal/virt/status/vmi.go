package status

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/phrase"
)

// Phase returns a VMI's phase; that of a missing or brand-new one is unset.
func Phase(vmi object.Object) kubevirtv1.VirtualMachineInstancePhase {
	return kubevirtv1.VirtualMachineInstancePhase(vmi.String("status", "phase"))
}

// Paused reports whether a VMI, or a VM, is paused. The phase stays Running meanwhile.
func Paused(o object.Object) bool {
	return o.Condition(string(kubevirtv1.VirtualMachineInstancePaused)).True()
}

// Running reports whether the guest runs and is neither paused nor being shut down. It may not be ready yet.
func Running(vmi object.Object) bool {
	return Phase(vmi) == kubevirtv1.Running && !vmi.Deleting() && !Paused(vmi)
}

// VMIReady judges whether a VMI, which may be missing, is ready. Ready
// alone would mislead: it stays true for a while during a shutdown or a pause.
func VMIReady(vmi object.Object) verdict.Verdict {
	if vmi == nil {
		return verdict.Pendingf("there is no VMI yet")
	}
	status, err := object.As[kubevirtv1.VirtualMachineInstanceStatus](vmi, "status")
	if err != nil {
		return verdict.Failedf("%v", err)
	}
	ready := vmi.Condition(string(kubevirtv1.VirtualMachineInstanceReady))

	switch {
	case vmi.Deleting():
		return verdict.Pendingf("the VMI is shutting down")
	case status.Phase == kubevirtv1.Succeeded:
		return verdict.Stuckf("the guest has powered off")
	case status.Phase == kubevirtv1.Failed:
		return verdict.Stuckf("the VMI has failed%s", phrase.InBrackets(status.Reason))
	case Paused(vmi):
		return verdict.Pendingf("the VMI is paused%s", phrase.InBrackets(vmi.Condition(string(kubevirtv1.VirtualMachineInstancePaused)).Reason))
	case status.Phase == kubevirtv1.Running && ready.True():
		return verdict.Donef("the VMI is ready on node %s", status.NodeName)
	}

	judged, hindered := hindrance(vmi)
	switch {
	case hindered:
	case status.Phase != kubevirtv1.Running:
		judged = verdict.Pendingf("the VMI is %s", cmp.Or(status.Phase, kubevirtv1.Pending))
	case vmi.Get("spec", "readinessProbe") != nil:
		judged = verdict.Pendingf("the guest runs, but its readiness probe has not passed (initial delay %d s)",
			vmi.Int("spec", "readinessProbe", "initialDelaySeconds"))
	default:
		judged = verdict.Pendingf("the VMI is Running, but not ready%s", phrase.InBrackets(ready.Cause()))
	}
	return judged.At(string(status.Phase))
}

// hindrance finds what keeps a VMI from starting, in its own conditions or in its VM's copy of them.
func hindrance(o object.Object) (verdict.Verdict, bool) {
	if synchronized := o.Condition(string(kubevirtv1.VirtualMachineInstanceSynchronized)); synchronized.False() {
		return faultOrCapacity("the VMI cannot start", synchronized), true
	}
	if scheduled := o.Condition(string(corev1.PodScheduled)); scheduled.False() {
		return verdict.Pendingf("the VMI cannot be scheduled%s", phrase.InBrackets(scheduled.Cause())), true
	}
	return verdict.Verdict{}, false
}

// faultOrCapacity is stuck unless a quota is the cause, which others' work can free at any time.
func faultOrCapacity(lead string, condition object.Condition) verdict.Verdict {
	state := verdict.Stuck
	if wording.QuotaExceeded.In(condition.Message) {
		state = verdict.Pending
	}
	return verdict.Of(state, "%s%s", lead, phrase.InBrackets(condition.Cause()))
}
