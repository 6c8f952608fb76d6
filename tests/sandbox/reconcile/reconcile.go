// Package reconcile runs the simulator's controllers: a queue of names, filled by informers and worked off with retries.
package reconcile

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"

	"virtgo.kubevirt/tests/sandbox/client"
)

const workers = 8

// Request names the object to look at.
type Request struct{ types.NamespacedName }

// Result may ask for another look.
type Result struct{ RequeueAfter time.Duration }

// Func brings one object a step nearer to its spec. After an error it is called again, with a growing pause.
type Func func(context.Context, Request) (Result, error)

// MapFunc names what to look at when an object has changed.
type MapFunc func(context.Context, client.Object) []Request

// SameName is the MapFunc for the changed object's own name.
func SameName(_ context.Context, obj client.Object) []Request {
	return []Request{{client.ObjectKeyFromObject(obj)}}
}

var errTerminal = errors.New("terminal error")

// TerminalError marks an error that trying again would not mend.
func TerminalError(err error) error { return fmt.Errorf("%w: %w", errTerminal, err) }

// Builder collects what a controller watches.
type Builder struct {
	subject client.Object
	sources []source
}

type source struct {
	example  client.Object
	requests MapFunc
}

// For names the kind that the controller looks after.
func (b *Builder) For(example client.Object) *Builder {
	b.subject = example
	return b.Watches(example, SameName)
}

// Owns watches a kind whose objects have one of the controller's as their controlling owner.
func (b *Builder) Owns(example client.Object) *Builder {
	return b.Watches(example, func(_ context.Context, obj client.Object) []Request {
		kind, err := client.KindOf(b.subject)
		if owner := metav1.GetControllerOfNoCopy(obj); err == nil && owner != nil && owner.Kind == kind.Kind {
			return []Request{{client.ObjectKey{Namespace: obj.GetNamespace(), Name: owner.Name}}}
		}
		return nil
	})
}

// Watches adds a kind whose changes concern the controller.
func (b *Builder) Watches(example client.Object, requests MapFunc) *Builder {
	b.sources = append(b.sources, source{example, requests})
	return b
}

// Start runs a controller until ctx ends. It returns once the watched kinds are cached.
func (b *Builder) Start(ctx context.Context, name string, from *client.Cache, run Func) error {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[Request](10*time.Millisecond, 2*time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	for _, source := range b.sources {
		informer, err := from.Informer(ctx, source.example)
		if err != nil {
			return err
		}
		if _, err := informer.AddEventHandler(source.handler(ctx, queue)); err != nil {
			return err
		}
	}
	if err := from.Await(ctx); err != nil {
		return err
	}
	for range workers {
		go work(ctx, name, queue, run)
	}
	return nil
}

func (s source) handler(ctx context.Context, queue workqueue.TypedInterface[Request]) cache.ResourceEventHandler {
	// A name goes in once for each change, or a worker could take it in between and look twice.
	changed := func(items ...any) {
		seen := map[Request]bool{}
		for _, item := range items {
			if missed, ok := item.(cache.DeletedFinalStateUnknown); ok {
				item = missed.Obj
			}
			for _, request := range s.requests(ctx, item.(client.Object)) {
				if !seen[request] {
					seen[request] = true
					queue.Add(request)
				}
			}
		}
	}
	return cache.ResourceEventHandlerFuncs{
		AddFunc:    func(item any) { changed(item) },
		UpdateFunc: func(before, after any) { changed(before, after) },
		DeleteFunc: func(item any) { changed(item) },
	}
}

func work(ctx context.Context, name string, queue workqueue.TypedRateLimitingInterface[Request], run Func) {
	for request, ended := queue.Get(); !ended; request, ended = queue.Get() {
		result, err := guarded(ctx, request, run)
		if err != nil {
			slog.Error("reconciling failed", "controller", name, "object", request.String(), "cause", err.Error())
		}
		if err != nil && !errors.Is(err, errTerminal) {
			queue.AddRateLimited(request)
		} else {
			queue.Forget(request)
		}
		if err == nil && result.RequeueAfter > 0 {
			queue.AddAfter(request, result.RequeueAfter)
		}
		queue.Done(request)
	}
}

// guarded keeps one test's odd object from ending the sandbox for all.
func guarded(ctx context.Context, request Request, run Func) (_ Result, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	return run(ctx, request)
}
