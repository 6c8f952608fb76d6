package vmtask

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/wait"
)

// editPatience is how long KubeVirt gets to judge an edit. It usually takes a few milliseconds.
const editPatience = 10 * time.Second

// restartRequired tells whether the guest runs without some edit, this task's or an earlier one's.
func (r *run) restartRequired(ctx context.Context, outcome converge.Outcome) bool {
	written := outcome.Object
	edited := outcome.Changed && outcome.Before != nil && vm.AffectsGuest(outcome.Before, written)
	switch {
	case !r.machine.Staying() || r.machine.Queued():
		return false
	case r.job.State == vm.Stopped || r.job.State == vm.Restarted, !edited && !r.job.RestartIfRequired:
		return vm.RestartRequired(written)
	case r.writer.CheckMode, edited && vm.DefersJudgement(outcome.Before, written):
		return vm.PredictRestart(outcome.Before, written)
	case vm.EditSeen(written, written.Generation()), !edited && vm.EditSeen(written, outcome.Before.Generation()):
		return vm.RestartRequired(written)
	}

	if judged := r.awaitJudgement(ctx, written); judged != nil {
		r.see(vm.FromStatus(judged), min(r.certainty, vmRead))
		return vm.RestartRequired(judged)
	}
	r.writer.Recorder.Warn(fmt.Sprintf("KubeVirt has not looked at the change to %s within %s, so restart_required is a prediction", r.ref, editPatience))
	return vm.PredictRestart(outcome.Before, written)
}

// awaitJudgement returns the VM once KubeVirt has seen the edit, or nil if that takes too long.
func (r *run) awaitJudgement(ctx context.Context, written object.Object) (judged object.Object) {
	ctx, stop := context.WithTimeout(ctx, editPatience)
	defer stop()
	consider := func(current object.Object) {
		if judged == nil && current.Generation() >= written.Generation() && vm.EditSeen(current, written.Generation()) {
			judged = current
			stop()
		}
	}

	if r.shared != nil {
		item := r.shared.VMs.Item(r.ref.Namespace, r.ref.Name)
		judge := func() wait.Verdict {
			consider(item.Get())
			return wait.Verdict{}
		}
		// Only the context ends this wait.
		waiter := wait.Start(wait.Options{WaitTimeout: int(editPatience.Seconds())}, nil)
		_, _ = r.until(ctx, waiter, wait.Goal{Feeds: []wait.Feed{item}, Judge: judge})
		return judged
	}
	// A watch from the write onward needs no list before it. If it fails or is not allowed, reads take over.
	_ = r.writer.Client.Watch(ctx, r.ref.Query(), written.ResourceVersion(), func(event cluster.Event) {
		if event.Type != watch.Bookmark {
			consider(event.Object)
		}
	})
	for attempt := 1; judged == nil && cluster.Sleep(ctx, cluster.Backoff(attempt)/2) == nil; attempt++ {
		if current, err := r.writer.Client.Get(ctx, r.ref); err == nil {
			consider(current)
		}
	}
	return judged
}

func (r *run) warnOfRestart() {
	reason := ""
	if message := r.machine.VM.Condition("RestartRequired").Message; message != "" {
		reason = " (" + message + ")"
	}
	r.writer.Recorder.Warn(fmt.Sprintf("%s has changes that reach the guest only after a restart%s; use restart_if_required: true or state: restarted",
		r.ref, reason))
}

// warnOfFailure passes on a fault, such as a missing instancetype, that a running guest hides until its next start.
func (r *run) warnOfFailure() {
	current := r.machine.VM
	if failure := current.Condition("Failure"); failure.True() && r.machine.Staying() && vm.EditSeen(current, current.Generation()) {
		r.writer.Recorder.Warn(fmt.Sprintf("%s keeps its instance, but KubeVirt cannot apply its spec (%s)", r.ref, failure.Cause()))
	}
}
