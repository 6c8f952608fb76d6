// Package resource applies or deletes a set of objects of any kinds: it reads and
// checks them all, writes them in an order that works, and then waits for them.
package resource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"

	"virtgo.kubevirt/internal/flow/info"
	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/patch"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/status"
)

// mostWaits bounds the objects that are watched at one time.
const mostWaits = 32

// run is the state of one task.
type run struct {
	*task.Task
	opts *Options
	// status is nil unless the task sets one.
	status *statusChange
	// waiter starts, at its first call, the deadline that the task's waits share.
	waiter func() *wait.Waiter
	// entries are in the order in which they were given.
	entries  []*entry
	selector labels.Selector
	schemas  map[object.Resource]patch.Schema
	classes  volume.Bindings
	survey   survey.Survey
}

// Run carries out a task and fills in its result, after a failure too.
func Run(ctx context.Context, t *task.Task, opts *Options, result *Result) error {
	r := &run{Task: t, opts: opts, schemas: map[object.Resource]patch.Schema{}}
	r.waiter = sync.OnceValue(func() *wait.Waiter { return t.Within(t.Waiting).Waiter })
	if err := r.load(ctx); err != nil {
		return err
	}
	if err := r.checkDisks(ctx); err != nil {
		return err
	}
	defer r.report(result)

	if err := r.writeAll(ctx); err != nil {
		return r.halfway(err, result)
	}
	if !t.Waits() {
		return nil
	}
	err := r.awaitAll(ctx, r.waiter())
	result.Duration, result.Sample = new(r.waiter().Seconds()), r.consoleAfter(ctx, err)
	return err
}

func (r *run) load(ctx context.Context) (err error) {
	if r.selector, err = r.opts.selector(); err != nil {
		return err
	}
	if r.opts.Force && r.opts.clientSide() {
		r.opts.Force = false
		r.Warn("force has no effect together with apply")
	}
	documents, err := r.opts.read(ctx, r.Client.Connection().RequestTimeout)
	if err != nil {
		return err
	}
	if r.opts.setsStatus() {
		if len(documents) != 1 {
			return fmt.Errorf("status and conditions are for one object, but the task has %d", len(documents))
		}
		if r.status, err = newStatusChange(r.opts.Status, r.opts.Conditions); err != nil {
			return err
		}
	}
	if len(documents) == 0 {
		r.Warn("the task gives no objects, so there was nothing to do")
	}
	return r.prepare(ctx, documents)
}

// inOrder returns the entries that are not left out, in the order of their writes.
func (r *run) inOrder() []*entry {
	ordered := slices.SortedStableFunc(slices.Values(r.entries), func(a, b *entry) int { return cmp.Compare(a.rank(), b.rank()) })
	ordered = slices.DeleteFunc(ordered, func(e *entry) bool { return !e.active() })
	if r.opts.State == Absent {
		slices.Reverse(ordered)
	}
	return ordered
}

func (r *run) writeAll(ctx context.Context) error {
	step := r.apply
	if r.opts.State == Absent {
		step = r.remove
	}
	for _, e := range r.inOrder() {
		if err := r.tolerate(ctx, e, step(ctx, e)); err != nil {
			return err
		}
		e.applied = e.failure == nil
	}
	// The next task may use a kind that this one only defines.
	for _, e := range r.inOrder() {
		if e.isDefinition() && r.opts.State != Absent {
			if err := r.tolerate(ctx, e, r.establish(ctx, e)); err != nil {
				return err
			}
		}
	}
	return nil
}

// tolerate returns one object's error, unless continue_on_error lets the task go on without that object.
// Nothing goes on after an interruption, or without a cluster that answers and knows the user.
func (r *run) tolerate(ctx context.Context, e *entry, err error) error {
	failure, asked := errors.AsType[*client.Error](err)
	if err == nil || !r.opts.ContinueOnError || ctx.Err() != nil || asked && (!r.Client.Reached() || failure.Code == http.StatusUnauthorized) {
		return err
	}
	e.failure = err
	r.Warn("continue_on_error passed over a failure: " + err.Error())
	return nil
}

// awaitAll starts once all is written, since an object may need a later one to become
// ready. The waits run side by side, so that a fault in any of them ends the task early.
func (r *run) awaitAll(ctx context.Context, waiter *wait.Waiter) error {
	waits, ctx := errgroup.WithContext(ctx)
	waits.SetLimit(mostWaits)
	for _, e := range r.inOrder() {
		_, hasGuests := status.GuestsOf(e.ref.Stub())
		if outlasted := r.opts.State == Absent && hasGuests && e.failure == nil; e.outcome.Object == nil && !outlasted || e.onlyCreated {
			continue
		}
		waits.Go(guard.Panics(func() error {
			err := r.tolerate(ctx, e, r.await(ctx, waiter, e))
			e.duration, e.unfinished = new(waiter.Seconds()), err != nil
			return err
		}))
	}
	return r.withUnfinished(waits.Wait())
}

func (r *run) await(ctx context.Context, waiter *wait.Waiter, e *entry) (err error) {
	if r.opts.State == Absent {
		if e.outcome.Before == nil {
			return r.awaitGuests(ctx, waiter, e, e.ref.Stub(), 0)
		}
		if err := waiter.UntilGone(ctx, r.Client, e.ref, e.outcome.Before.UID()); err != nil && !client.IsAPIMissing(err) {
			return err
		}
		return r.awaitGuests(ctx, waiter, e, e.outcome.Before, 0)
	}
	if err := r.seeToMoves(ctx, waiter, e); err != nil {
		return err
	}
	watcher := info.Watcher{Task: r.Task, Waiter: waiter, Rule: info.RuleFor(ctx, r.Task, e.ref.Resource, r.opts.WaitCondition, &r.classes)}
	watcher.Rule.AsDeclared = true
	if e.outcome.Object, err = watcher.Until(ctx, e.ref, e.outcome.Object); err != nil {
		return err
	}
	info.WarnIfUnreported(ctx, r.Task, watcher.Rule, e.ref.Resource, e.outcome.Object)
	if r.opts.WaitCondition == nil && status.HidesSurplus(e.outcome.Object) {
		return r.awaitGuests(ctx, waiter, e, e.outcome.Object, verdict.WantedReplicas(e.outcome.Object))
	}
	return nil
}
