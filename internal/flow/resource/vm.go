package resource

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// applyGoal is Apply. For a VM it also gets past a stale revisionName, and warns of a persistent store that is lost.
func (r *run) applyGoal(ctx context.Context, e *entry, goal apply.Goal) (outcome apply.Outcome, err error) {
	if e.vm == nil {
		if outcome, err = r.Apply(ctx, goal); err == nil && e.isVM() {
			vmflow.WarnOfLostStores(ctx, r.Task, outcome.Before, outcome.Object)
		}
		return outcome, err
	}
	// KubeVirt's controller owns the revision, so a server-side apply has to take it over. It does so only for
	// a version of the VM in which the server has found no other conflict.
	plan, takeOverAt := goal.Plan, ""
	goal.Plan = func(stored object.Object) (*object.Write, error) {
		write, err := plan(stored)
		if write != nil && stored != nil && stored.ResourceVersion() == takeOverAt {
			write.Options.Force = true
		}
		return write, err
	}
	const mostAttempts = 10
	for range mostAttempts {
		outcome, err = r.Apply(ctx, goal)
		refusal := client.AsError(err).Status
		if unpinned, stale := e.vm.Unpinning(refusal); stale {
			e.vm = &unpinned
		} else if conflictsOnlyOverRevisions(refusal, e, outcome.Before) {
			takeOverAt = outcome.Before.ResourceVersion()
		} else {
			break
		}
	}
	if err == nil {
		vmflow.WarnOfLostStores(ctx, r.Task, outcome.Before, outcome.Object)
	}
	return outcome, err
}

// conflictsOnlyOverRevisions reports a server-side apply that was refused for nothing but the revisions that it clears.
func conflictsOnlyOverRevisions(refusal metav1.Status, e *entry, stored object.Object) bool {
	if refusal.Details == nil || len(refusal.Details.Causes) == 0 {
		return false
	}
	body := applyBody(e, stored)
	return !slices.ContainsFunc(refusal.Details.Causes, func(cause metav1.StatusCause) bool {
		return cause.Type != metav1.CauseTypeFieldManagerConflict || !strings.HasSuffix(cause.Field, ".revisionName") ||
			body.Get(strings.Split(strings.TrimPrefix(cause.Field, "."), ".")...) != ""
	})
}

// clearRevisions takes the revisions that merged no longer has out of a server-side apply.
// Leaving one out would keep it, if another manager wrote it, so it is sent empty.
func clearRevisions(body, stored, merged object.Object) {
	for _, key := range []string{"instancetype", "preference"} {
		const revision = "revisionName"
		switch matcher, kept := body.Map("spec", key), merged.Get("spec", key, revision); {
		case matcher == nil:
		case kept == nil && stored.Get("spec", key, revision) != nil:
			matcher[revision] = ""
		case matcher[revision] != kept:
			delete(matcher, revision)
		}
	}
}
