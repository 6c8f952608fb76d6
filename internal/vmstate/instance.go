package vmstate

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/wait"
)

// Phase returns an instance's phase; that of a missing or brand-new one is unset.
func Phase(vmi object.Object) kubevirtv1.VirtualMachineInstancePhase {
	return kubevirtv1.VirtualMachineInstancePhase(vmi.String("status", "phase"))
}

// Finished reports whether the guest has powered off or crashed.
func Finished(vmi object.Object) bool {
	return Phase(vmi) == kubevirtv1.Succeeded || Phase(vmi) == kubevirtv1.Failed
}

// Paused reports whether an instance, or a VM, is paused. The phase stays Running meanwhile.
func Paused(o object.Object) bool {
	return o.Condition(string(kubevirtv1.VirtualMachineInstancePaused)).True()
}

// Running reports whether the guest runs and is neither paused nor being shut down. It may not be ready yet.
func Running(vmi object.Object) bool {
	return Phase(vmi) == kubevirtv1.Running && !vmi.Deleting() && !Paused(vmi)
}

// Instance judges whether an instance, which may be missing, is ready. Ready
// alone would mislead: it stays true for a while during a shutdown or a pause.
func Instance(vmi object.Object) wait.Verdict {
	if vmi == nil {
		return wait.Verdictf(wait.Pending, "there is no instance yet")
	}
	status, err := object.As[kubevirtv1.VirtualMachineInstanceStatus](vmi, "status")
	if err != nil {
		return wait.Verdictf(wait.Failed, "%v", err)
	}
	ready := vmi.Condition(string(kubevirtv1.VirtualMachineInstanceReady))

	switch {
	case vmi.Deleting():
		return wait.Verdictf(wait.Pending, "the instance is shutting down")
	case status.Phase == kubevirtv1.Succeeded:
		return wait.Verdictf(wait.Stuck, "the guest has powered off")
	case status.Phase == kubevirtv1.Failed:
		return wait.Verdictf(wait.Stuck, "the instance has failed%s", phrase.InBrackets(status.Reason))
	case Paused(vmi):
		return wait.Verdictf(wait.Pending, "the instance is paused%s", phrase.InBrackets(vmi.Condition(string(kubevirtv1.VirtualMachineInstancePaused)).Reason))
	case status.Phase == kubevirtv1.Running && ready.True():
		return wait.Verdictf(wait.Done, "the instance is ready on node %s", status.NodeName)
	}

	verdict, hindered := hindrance(vmi)
	switch {
	case hindered:
	case status.Phase != kubevirtv1.Running:
		verdict = wait.Verdictf(wait.Pending, "the instance is %s", cmp.Or(status.Phase, kubevirtv1.Pending))
	case vmi.Get("spec", "readinessProbe") != nil:
		verdict = wait.Verdictf(wait.Pending, "the guest runs, but its readiness probe has not passed (initial delay %d s)",
			vmi.Int("spec", "readinessProbe", "initialDelaySeconds"))
	default:
		verdict = wait.Verdictf(wait.Pending, "the instance is Running, but not ready%s", phrase.InBrackets(ready.Cause()))
	}
	return verdict.At(string(status.Phase))
}

// hindrance finds what keeps an instance from starting, in its own conditions or in its VM's copy of them.
func hindrance(o object.Object) (wait.Verdict, bool) {
	if synchronized := o.Condition(string(kubevirtv1.VirtualMachineInstanceSynchronized)); synchronized.False() {
		return faultOrCapacity("the instance cannot start", synchronized), true
	}
	if scheduled := o.Condition(string(corev1.PodScheduled)); scheduled.False() {
		return wait.Verdictf(wait.Pending, "the instance cannot be scheduled%s", phrase.InBrackets(scheduled.Cause())), true
	}
	return wait.Verdict{}, false
}

// faultOrCapacity is stuck unless a quota is the cause, which others' work can free at any time.
func faultOrCapacity(lead string, condition object.Condition) wait.Verdict {
	state := wait.Stuck
	if strings.Contains(condition.Message, "exceeded quota") {
		state = wait.Pending
	}
	return wait.Verdictf(state, "%s%s", lead, phrase.InBrackets(condition.Cause()))
}
