package bundle

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/readiness"
	"virtgo.kubevirt/internal/schema"
	"virtgo.kubevirt/internal/wait"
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
	newKind := e.definedBy != nil && e.definedBy.outcome.Changed
	var err error
	predicted := r.writer.CheckMode && newKind
	if !predicted {
		err = r.write(ctx, e)
		for attempt := 1; newKind && cluster.IsAPIMissing(err) && attempt <= lagAttempts && cluster.Sleep(ctx, cluster.Backoff(attempt)) == nil; attempt++ {
			err = r.write(ctx, e)
		}
		if errors.Is(err, errDeleting) {
			err = r.succeed(ctx, e)
		}
		predicted = r.writer.CheckMode && r.lacksOnlyWhatComesFirst(err)
	}
	if predicted {
		err = r.predict(ctx, e)
	}

	switch current := e.outcome.Object; {
	case err != nil:
		return err
	case current == nil && r.opts.State == Patched:
		r.task.Warn(fmt.Sprintf("%s does not exist, and state: patched does not create it", e.ref))
		return nil
	case current == nil:
		return fmt.Errorf("cannot set the status of %s: it does not exist", e.ref)
	}
	r.hideImportCredentials(e.outcome.Before)
	r.reportMachine(e)
	return r.writeStatus(ctx, e)
}

func (r *run) write(ctx context.Context, e *entry) (err error) {
	goal := converge.Goal{Ref: e.ref, Generated: e.generated}
	goal.Hint = func(path string) string { return schema.ManifestHint(e.wanted, path) }
	for _, mergeType := range r.mergeTypes(e) {
		goal.Plan = func(stored object.Object) (*converge.Write, error) { return r.plan(e, stored, mergeType) }
		e.outcome, err = r.writer.Apply(ctx, goal)
		if cluster.AsError(err).Code != http.StatusUnsupportedMediaType {
			return r.withConflicts(e, err)
		}
		goal.Known = new(e.outcome.Object)
	}
	return fmt.Errorf("%w; set merge_type to merge, or leave it out", err)
}

// succeed creates an object once its namesake, which is being deleted, has gone. Updating that one would be work lost.
func (r *run) succeed(ctx context.Context, e *entry) error {
	if r.writer.CheckMode {
		r.predictOver(e, nil)
		return nil
	}
	if err := r.waiter().UntilGone(ctx, r.client, e.ref, e.outcome.Object.UID()); err != nil {
		return fmt.Errorf("cannot create %s while its namesake is being deleted: %w", e.ref, err)
	}
	return r.write(ctx, e)
}

// establish waits until the kind of a CustomResourceDefinition, which may be nil, can be used.
func (r *run) establish(ctx context.Context, definition *entry) (err error) {
	if definition == nil || definition.outcome.Object == nil || r.writer.CheckMode {
		return nil
	}
	limits := wait.Options{WaitTimeout: establishSeconds, StuckTimeout: new(1), Progress: r.opts.Waiting.Progress}
	watcher := readiness.Watcher{Client: r.client, Waiter: wait.Start(limits, r.task.Progress)}
	definition.outcome.Object, err = watcher.Until(ctx, definition.ref, definition.outcome.Object)
	return err
}

// lacksOnlyWhatComesFirst recognises a dry run that was refused for want of an object,
// such as its namespace or service account, which the real run would have created by now.
func (r *run) lacksOnlyWhatComesFirst(err error) bool {
	refusal := strings.ToLower(cluster.AsError(err).Status.Message)
	return refusal != "" && slices.ContainsFunc(r.entries, func(earlier *entry) bool {
		kind, name := strings.ToLower(earlier.ref.Kind), strings.ToLower(earlier.ref.Name)
		named := strings.Contains(refusal, strconv.Quote(name)+" not found") || strings.Contains(refusal, "with name "+name+" was found")
		named = named || strings.Contains(refusal, "in namespace "+name+" because it is being terminated")
		return earlier.applied && earlier.outcome.Method == converge.Created && named && strings.Contains(refusal, kind)
	})
}

// predict stands in for a dry run that the server cannot judge yet.
func (r *run) predict(ctx context.Context, e *entry) error {
	stored, err := r.client.Get(ctx, e.ref)
	if err != nil && !cluster.IsAPIMissing(err) {
		return err
	}
	r.predictOver(e, stored)
	return nil
}

func (r *run) predictOver(e *entry, stored object.Object) {
	e.outcome = converge.Outcome{Method: converge.Updated, Before: stored, Object: object.Merge(stored, e.wanted)}
	switch {
	case stored == nil && !r.mayCreate():
		e.outcome.Object = nil
	case stored == nil:
		e.outcome.Method = converge.Created
	case r.opts.Force:
		e.outcome.Method, e.outcome.Object = converge.Replaced, replacementOf(stored, e.wanted)
	}
	if before, after := stored.Content(), e.outcome.Object.Content(); !object.Equal(before, after) {
		e.outcome.Changed = true
		r.writer.Record(e.ref.String(), before, after)
	}
}
