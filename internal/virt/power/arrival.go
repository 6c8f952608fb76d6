package power

import (
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/status"
)

// Aim completes "waiting for the VM to ...".
func (g Goal) Aim(target status.Target) string {
	switch {
	case g.State == Started:
		return target.Aim()
	case target.WaitCondition != nil:
		return "be " + string(g.State) + " and have the condition " + target.WaitCondition.String()
	default:
		return "be " + string(g.State)
	}
}

// Judge tells whether a VM has arrived. The VM's status has to agree with the VMI, since it is what a task returns.
func (g Goal) Judge(p Pair, target status.Target) verdict.Verdict {
	var judged verdict.Verdict
	switch g.State {
	case Stopped:
		judged = judgeStopped(p)
	case Paused:
		judged = g.judgePaused(p)
	default:
		return g.judgeStarted(p, target)
	}
	if judged.State == verdict.Done && target.WaitCondition != nil {
		return target.WaitCondition.Judge(p.VM)
	}
	return judged
}

func judgeStopped(p Pair) verdict.Verdict {
	switch {
	case p.live():
		return verdict.Pendingf("the VMI is still shutting down; a guest that ignores the request is cut off after its grace period")
	case p.VMI.Deleting() || p.stopQueued():
		return verdict.Pendingf("the guest is down, but KubeVirt is still removing its VMI")
	default:
		return status.VMStopped(p.VM)
	}
}

func (g Goal) judgePaused(p Pair) verdict.Verdict {
	if g.hasVMI(p) && status.Paused(p.VMI) && status.Paused(p.VM) {
		return verdict.Donef("it is paused")
	}
	if judged := g.judgeStarted(p, status.Target{}); judged.State != verdict.Done {
		return judged
	}
	return verdict.Pendingf("the guest still runs")
}

func (g Goal) judgeStarted(p Pair, target status.Target) verdict.Verdict {
	judged := target.Judge(p.VMI, p.VM)
	// A condition may be about a VM that has no VMI, such as one whose disks are being filled.
	conditionOnly := target.WaitCondition != nil && target.WaitFor == "" && g.Outgoing == ""
	switch {
	// The conditions of a VMI that is on its way out say nothing about the next one.
	case conditionOnly && p.live() && !p.Staying():
		return verdict.Pendingf("the old VMI is still shutting down")
	case conditionOnly && judged.State == verdict.Done:
		return judged
	case g.hasVMI(p) && judged.State == verdict.Done:
		if status.VMIReady(p.VMI).State == verdict.Done && status.VMReady(p.VM).State != verdict.Done {
			return verdict.Pendingf("the VMI is ready, but the VirtualMachine does not say so yet")
		}
		return judged
	case g.hasVMI(p) && status.Running(p.VMI):
		return judged
	}

	if fault, found := status.Fault(p.VM); found {
		return fault
	}
	switch {
	case conditionOnly || g.hasVMI(p):
		return judged
	case p.live():
		return verdict.Pendingf("the old VMI is still shutting down")
	default:
		return verdict.Pendingf("it is %s, and has no VMI yet", status.Printable(p.VM))
	}
}

// hasVMI reports whether the VMI is the one that is to stay.
func (g Goal) hasVMI(p Pair) bool { return p.Staying() && p.VMI.UID() != g.Outgoing }
