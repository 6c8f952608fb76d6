package vm

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// editPatience is how long KubeVirt gets to judge an edit. It usually takes a few milliseconds.
const editPatience = 10 * time.Second

// lateJudgement is how long after it has seen such an edit KubeVirt may still ask for a restart.
const lateJudgement = 2 * time.Second

// restartRequired tells whether the guest runs without some edit, this task's or an earlier one's.
func (r *run) restartRequired(ctx context.Context, outcome apply.Outcome) bool {
	written := outcome.Object
	edited := outcome.Changed && outcome.Before != nil && vmspec.AffectsGuest(outcome.Before, written)
	switch {
	case !r.pair.Staying() || r.pair.Queued():
		return false
	case r.job.State == power.Stopped || r.job.State == power.Restarted, !edited && !r.job.RestartIfRequired:
		return vmspec.RestartRequired(written)
	case r.CheckMode, edited && vmspec.DefersJudgement(outcome.Before, written):
		return r.predictRestart(ctx, outcome.Before, written)
	case vmspec.EditSeen(written, written.Generation()), !edited && vmspec.EditSeen(written, outcome.Before.Generation()):
		return vmspec.RestartRequired(written)
	}

	if judged := r.awaitJudgement(ctx, written, edited && vmspec.JudgedLate(outcome.Before, written)); judged != nil {
		r.see(power.FromStatus(judged), min(r.certainty, vmRead))
		return vmspec.RestartRequired(judged)
	}
	r.Warnf("KubeVirt has not looked at the change to %s within %s, so restart_required is a prediction", r.ref, editPatience)
	return r.predictRestart(ctx, outcome.Before, written)
}

// awaitJudgement returns the VM once KubeVirt has seen the edit, or nil if that takes too long. late says
// that the judgement follows a little after that, and shows only if it changes a condition.
func (r *run) awaitJudgement(ctx context.Context, written object.Object, late bool) (judged object.Object) {
	ctx, stop := context.WithTimeout(ctx, editPatience)
	defer stop()
	consider := func(current object.Object) {
		if ctx.Err() != nil || current.Generation() < written.Generation() || !vmspec.EditSeen(current, written.Generation()) {
			return
		}
		if !late || current.Condition("Failure").True() || !slices.Equal(announced(current), announced(written)) {
			stop()
		} else if judged == nil {
			time.AfterFunc(lateJudgement, stop)
		}
		judged = current
	}

	if r.shared != nil {
		item := r.shared.VMs.Item(r.ref.Namespace, r.ref.Name)
		judge := func() verdict.Verdict {
			consider(item.Get())
			return verdict.Verdict{}
		}
		// Only the context ends this wait.
		waiter := wait.Start(wait.Options{WaitTimeout: int(editPatience.Seconds())}, nil)
		_, _ = r.until(ctx, waiter, wait.Goal{Feeds: []wait.Feed{item}, Judge: judge})
		return judged
	}
	// A watch from the write onward needs no list before it. If it fails or is not allowed, reads take over.
	_ = r.Client.Watch(ctx, r.ref.Query(), written.ResourceVersion(), func(event client.Event) {
		if event.Type != watch.Bookmark {
			consider(event.Object)
		}
	})
	for attempt := 1; client.Sleep(ctx, client.Backoff(attempt)/2) == nil; attempt++ {
		if current, err := r.Client.Get(ctx, r.ref); err == nil {
			consider(current)
		}
	}
	return judged
}

// saysRestart leaves out a condition that dates from before the last edit, which may have undone its cause.
func saysRestart(vm object.Object) bool {
	return vmspec.RestartRequired(vm) && vmspec.EditSeen(vm, vm.Generation())
}

func announced(vm object.Object) live.Changes { return live.Announced(vm, vmspec.RestartRequired(vm)) }

// warnOfFailure passes on a fault, such as a missing instancetype, that a running guest hides until its next start.
func (r *run) warnOfFailure() {
	current := r.pair.VM
	if failure := current.Condition("Failure"); failure.True() && r.pair.Staying() && vmspec.EditSeen(current, current.Generation()) {
		r.Warnf("%s keeps its VMI, but KubeVirt cannot apply its spec (%s)", r.ref, failure.Cause())
	}
}
