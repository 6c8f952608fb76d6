package resource

import (
	"context"
	"fmt"
	"net/http"
	"slices"

	"virtgo.kubevirt/internal/flow/info"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/virt/schema"
)

const (
	// establishSeconds bounds the wait for a CustomResourceDefinition, which takes a moment on one API server and 5 s on several.
	establishSeconds = 60
	// lagAttempts bounds, at about 7 s, the tries for a kind that is established but has not reached every API server.
	lagAttempts = 8
)

// apply creates or updates one object, and sets its status.
func (r *run) apply(ctx context.Context, e *entry) error {
	if err := r.establish(ctx, e.definedBy); err != nil {
		return err
	}
	if e.onlyCreated {
		return r.submit(ctx, e)
	}
	newKind := e.definedBy != nil && e.definedBy.outcome.Changed
	var err error
	predicted := r.CheckMode && newKind
	if !predicted {
		err = r.write(ctx, e)
		for attempt := 1; newKind && client.IsAPIMissing(err) && attempt <= lagAttempts && client.Sleep(ctx, client.Backoff(attempt)) == nil; attempt++ {
			err = r.write(ctx, e)
		}
		predicted = r.CheckMode && r.lacksOnlyWhatComesFirst(err)
	}
	if predicted {
		err = r.predict(ctx, e)
	}

	switch current := e.outcome.Object; {
	case err != nil:
		return err
	case current == nil && r.opts.State == Patched:
		r.Warn(skipped(e))
		return nil
	case current == nil && r.opts.JSONPatch != nil:
		return fmt.Errorf("%s not found, so json_patch has nothing to edit: check the name and namespace", e.ref)
	case e.filtered:
		return nil
	case current == nil:
		return fmt.Errorf("cannot set the status of %s: it does not exist", e.ref)
	}
	r.reportVM(e)
	if !r.Waits() {
		if err := r.seeToMoves(ctx, r.Waiter, e); err != nil {
			return err
		}
	}
	return r.writeStatus(ctx, e)
}

func skipped(e *entry) string {
	return e.title() + " does not exist, and state: patched does not create it"
}

func (r *run) write(ctx context.Context, e *entry) (err error) {
	goal := apply.Goal{Ref: e.ref, Known: e.known, Generated: e.generated, CheckOwners: true, Unmuted: true}
	goal.Hint = func(path string) string { return schema.ManifestHint(e.wanted, path) }
	if r.needsSuccessor(e) {
		goal.AwaitGone = func(ctx context.Context, dying object.Object) error {
			if err := r.waiter().UntilGone(ctx, r.Client, e.ref, dying.UID()); err != nil {
				return fmt.Errorf("cannot create %s while an object with the same name is being deleted: %w", e.ref, err)
			}
			return nil
		}
	}
	for _, mergeType := range r.mergeTypes(e) {
		goal.Plan = func(stored object.Object) (*object.Write, error) { return r.plan(ctx, e, stored, mergeType) }
		if r.opts.JSONPatch != nil {
			goal.Plan = r.jsonPatchPlan(e)
		}
		e.outcome, err = r.applyGoal(ctx, e, goal)
		if client.AsError(err).Code != http.StatusUnsupportedMediaType {
			return r.withConflicts(e, err)
		}
		goal.Known = new(e.outcome.Object)
	}
	return fmt.Errorf("%w; set merge_type to merge, or leave it out", err)
}

// establish waits until the kind of a CustomResourceDefinition, which may be nil, can be used.
func (r *run) establish(ctx context.Context, definition *entry) (err error) {
	if definition == nil || definition.outcome.Object == nil || r.CheckMode {
		return nil
	}
	limits := wait.Options{WaitTimeout: establishSeconds, StuckTimeout: new(1), Progress: r.opts.Waiting.Progress}
	watcher := info.Watcher{Task: r.Task, Waiter: r.Within(limits).Waiter}
	definition.outcome.Object, err = watcher.Until(ctx, definition.ref, definition.outcome.Object)
	return err
}

// lacksOnlyWhatComesFirst recognises a dry run that was refused because of a missing object,
// such as its namespace or service account, which the real run would have created by now.
func (r *run) lacksOnlyWhatComesFirst(err error) bool {
	refusal := client.AsError(err).Status.Message
	return refusal != "" && slices.ContainsFunc(r.entries, func(earlier *entry) bool {
		kind, name := earlier.ref.Kind, earlier.ref.Name
		named := wording.SaysMissing(refusal, kind, name) || wording.SaysTerminating(refusal, kind, name)
		return earlier.applied && earlier.outcome.Method == object.Created && named
	})
}

// predict stands in for a dry run that the server cannot judge yet.
func (r *run) predict(ctx context.Context, e *entry) error {
	stored, err := r.Client.Get(ctx, e.ref)
	if err != nil && !client.IsAPIMissing(err) {
		return err
	}
	e.outcome = apply.Outcome{Method: object.Updated, Before: stored, Object: object.Merge(stored, e.wanted)}
	switch {
	case stored == nil && !r.mayCreate():
		e.outcome.Object = nil
	case stored == nil:
		e.outcome.Method = object.Created
	case r.opts.Force:
		e.outcome.Method, e.outcome.Object = object.Replaced, replacementOf(stored, e.wanted)
	}
	if before, after := stored.Content(), e.outcome.Object.Content(); !object.Equal(before, after) {
		e.outcome.Changed = true
		r.Record(e.ref.String(), before, after)
	}
	if e.outcome.Method == object.Created {
		r.Foresee(e.ref, e.outcome.Object)
	}
	return nil
}
