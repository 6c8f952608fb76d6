package info

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/status"
)

// AgentReport is what one guest's agent says.
type AgentReport struct {
	*Guest
	console.Evidence
	task.Timing
}

// AskAgent returns what the agent of one guest reports, or why there is none to ask.
func AskAgent(ctx context.Context, t *task.Task, guest console.GuestOptions, out *AgentReport) (err error) {
	defer func() {
		if out.Timing = t.Timing(); console.WaitFailed(err) {
			out.Evidence = console.Gather(ctx, t, guest.VMI().Stub()).Evidence
		}
	}()
	target := status.Target{WaitFor: status.Agent}
	judge := func(vmi object.Object) verdict.Verdict { return target.Judge(vmi, vmi) }
	vmi, err := t.GuestOf(ctx, guest.Ref())
	if err == nil && t.Waiting.Wait {
		vmi, err = t.Until(ctx, guest.VMI(), vmi, target.Aim(), judge)
	}
	if err != nil {
		return err
	}
	if !answers(vmi) {
		return fmt.Errorf("cannot ask the guest agent of %s: %s; wait: true waits for the agent", guest.Ref(), judge(vmi).Summary)
	}

	// KubeVirt answers from a cache, which it fills some seconds after the agent has connected.
	ask := func() verdict.Verdict {
		var report Guest
		if report, err = askAgent(ctx, t, guest.VMI()); err == nil {
			out.Guest = &report
		}
		if err == nil && len(report.OS) == 0 {
			return verdict.Pendingf("the agent is connected, but KubeVirt has not collected its report yet")
		}
		return verdict.Verdict{State: verdict.Done}
	}
	if t.Waiting.Wait {
		if _, failure := t.Waiter.Until(ctx, wait.Goal{Subject: guest.VMI().String(), Aim: "report its operating system", Judge: ask}); failure != nil {
			return failure
		}
	} else if judged := ask(); judged.State != verdict.Done {
		t.Warnf("%s: %s; wait: true waits for it", guest.VMI(), judged.Summary)
	}
	if err != nil && wentSilent(ctx, t, guest.VMI()) {
		return fmt.Errorf("cannot ask the guest agent of %s: the guest or its agent has just stopped", guest.Ref())
	}
	return err
}
