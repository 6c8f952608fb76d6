package resource

import (
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/schema"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// applyGoal is Apply. For a VM it also gets past a stale revisionName, and warns of a persistent store that is lost.
func (r *run) applyGoal(ctx context.Context, e *entry, goal apply.Goal) (outcome apply.Outcome, err error) {
	if e.vm == nil {
		if outcome, err = r.Apply(ctx, goal); err == nil && e.isVM() {
			vmflow.WarnOfLostStores(ctx, r.Task, outcome.Before, outcome.Object)
		}
		r.warnOfIdleNulls(e, outcome.Before)
		return outcome, err
	}
	// KubeVirt's controller owns the revision, so a server-side apply has to take it over. It does so only for
	// a version of the VM in which the server has found no other conflict.
	plan, given := goal.Plan, e.vm
	var contested object.Object
	goal.Plan = func(stored object.Object) (*object.Write, error) {
		e.vm = given
		write, err := plan(stored)
		if err == nil && write != nil && given.Infers(stored) {
			var inferred vmspec.Wanted
			if inferred, err = vmflow.Infer(ctx, r.Task, e.ref, *given, forced(write, true)); err != nil {
				return nil, err
			}
			e.vm = &inferred
			write, err = plan(stored)
		}
		return forced(write, contested != nil && object.Equal(stored.Content(), contested)), err
	}
	const mostAttempts = 3
	for range mostAttempts {
		if outcome, err = r.Apply(ctx, goal); !conflictsOnlyOverRevisions(client.AsError(err).Status, e, outcome.Before) {
			break
		}
		contested = outcome.Before.Content()
	}
	if err == nil {
		vmflow.WarnOfLostStores(ctx, r.Task, outcome.Before, outcome.Object)
	}
	return outcome, err
}

// seeToMoves lets the wait for a VM last through its storage migration. A wait for a condition may well be for the start of one.
func (r *run) seeToMoves(ctx context.Context, waiter *wait.Waiter, e *entry) (err error) {
	if !e.isVM() || e.outcome.Predicted {
		return nil
	}
	t := *r.Task
	t.Waiter, t.Waiting.Wait = waiter, t.Waiting.Wait && r.opts.WaitCondition == nil
	e.outcome.Object, err = vmflow.SeeToMoves(ctx, &t, e.ref, e.outcome)
	return err
}

// forced lets a server-side apply take over other managers' fields, if force is set.
func forced(write *object.Write, force bool) *object.Write {
	if write != nil && write.PatchType == types.ApplyPatchType && force {
		write.Options.Force = true
	}
	return write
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
		// KubeVirt has put the name in the place of inferFromVolume, and refuses the two together.
		case matcher["inferFromVolume"] != nil && stored.Get("spec", key) != nil:
			if kept == nil {
				matcher["name"], matcher["kind"], matcher[revision] = "", "", ""
			} else {
				body.Set(object.Merge(merged.Map("spec", key), object.Object{revision: nil}), "spec", key)
			}
		case kept == nil && stored.Get("spec", key, revision) != nil:
			matcher[revision] = ""
		case matcher[revision] != kept:
			delete(matcher, revision)
		}
	}
}

// warnOfIdleNulls does for KubeVirt's and CDI's other kinds, such as a pool, what a VM's plan does for a bare tpm:.
func (r *run) warnOfIdleNulls(e *entry, stored object.Object) {
	if kind := schema.KindOf(e.wanted); kind != "" {
		for _, path := range kind.IdleNulls(nil, e.wanted, stored) {
			r.Warnf("%s: %s", e.ref, schema.IdleNullWarning(path))
		}
	}
}
