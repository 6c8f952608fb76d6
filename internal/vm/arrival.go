package vm

import (
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

// Aim completes "waiting for the VM to ...".
func (g Goal) Aim(target vmstate.Target) string {
	switch {
	case g.State == Started:
		return target.Aim()
	case target.WaitCondition != nil:
		return "be " + string(g.State) + " and have the condition " + target.WaitCondition.String()
	default:
		return "be " + string(g.State)
	}
}

// Judge tells whether a machine has arrived. The VM's status has to agree with the instance, since it is what a task returns.
func (g Goal) Judge(m Machine, target vmstate.Target) wait.Verdict {
	var verdict wait.Verdict
	switch g.State {
	case Stopped:
		verdict = judgeStopped(m)
	case Paused:
		verdict = g.judgePaused(m)
	default:
		return g.judgeStarted(m, target)
	}
	if verdict.State == wait.Done && target.WaitCondition != nil {
		return target.WaitCondition.Judge(m.VM)
	}
	return verdict
}

func judgeStopped(m Machine) wait.Verdict {
	switch {
	case m.live():
		return wait.Verdictf(wait.Pending, "the instance is still shutting down; a guest that ignores the request is cut off after its grace period")
	case m.VMI.Deleting() || m.stopQueued():
		return wait.Verdictf(wait.Pending, "the guest is down, but KubeVirt is still removing its instance")
	default:
		return vmstate.MachineStopped(m.VM)
	}
}

func (g Goal) judgePaused(m Machine) wait.Verdict {
	if g.hasInstance(m) && vmstate.Paused(m.VMI) && vmstate.Paused(m.VM) {
		return wait.Verdictf(wait.Done, "it is paused")
	}
	if verdict := g.judgeStarted(m, vmstate.Target{}); verdict.State != wait.Done {
		return verdict
	}
	return wait.Verdictf(wait.Pending, "the guest still runs")
}

func (g Goal) judgeStarted(m Machine, target vmstate.Target) wait.Verdict {
	verdict := target.Judge(m.VMI, m.VM)
	// A condition may be about a machine that has no instance, such as one whose disks are being filled.
	conditionOnly := target.WaitCondition != nil && target.WaitFor == "" && g.Outgoing == ""
	switch {
	// The conditions of an instance that is on its way out say nothing about the next one.
	case conditionOnly && m.live() && !m.Staying():
		return wait.Verdictf(wait.Pending, "the old instance is still shutting down")
	case conditionOnly && verdict.State == wait.Done:
		return verdict
	case g.hasInstance(m) && verdict.State == wait.Done:
		if vmstate.Instance(m.VMI).State == wait.Done && vmstate.MachineReady(m.VM).State != wait.Done {
			return wait.Verdictf(wait.Pending, "the instance is ready, but the VirtualMachine does not say so yet")
		}
		return verdict
	case g.hasInstance(m) && vmstate.Running(m.VMI):
		return verdict
	}

	if fault, found := vmstate.Fault(m.VM); found {
		return fault
	}
	switch {
	case conditionOnly || g.hasInstance(m):
		return verdict
	case m.live():
		return wait.Verdictf(wait.Pending, "the old instance is still shutting down")
	default:
		return wait.Verdictf(wait.Pending, "it is %s, and has no instance yet", describeStatus(m))
	}
}

// hasInstance reports whether the instance is the one that is to stay.
func (g Goal) hasInstance(m Machine) bool { return m.Staying() && m.VMI.UID() != g.Outgoing }

func describeStatus(m Machine) string {
	if status := printable(m.VM); status != "" {
		return string(status)
	}
	return "not yet seen by KubeVirt"
}
