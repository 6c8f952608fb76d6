package readiness

import (
	"context"
	"sync"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/wait"
)

// Watcher waits for objects under one deadline. It is safe for concurrent use.
type Watcher struct {
	Client *cluster.Client
	Waiter *wait.Waiter
	Rule   Rule
}

// Until waits for an object that was last seen as known, and sends no request if that is ready.
// It returns the last state seen, after a failure too.
func (w Watcher) Until(ctx context.Context, ref cluster.Ref, known object.Object) (object.Object, error) {
	if w.Rule.Judge(known).State == wait.Done {
		return known, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sources := []wait.Source{{Query: ref.Query(), AwaitAPI: true}}
	if members, found := membersOf(known); found {
		sources = append(sources, wait.Source{Query: members, Optional: true})
	}
	mirrors, err := w.Waiter.Follow(ctx, w.Client, sources...)
	if err != nil {
		return known, err
	}
	item := mirrors[0].Item(ref.Namespace, ref.Name)
	feeds, members := []wait.Feed{item}, func() []object.Object { return nil }
	if len(mirrors) > 1 {
		feeds, members = append(feeds, mirrors[1]), mirrors[1].All
	}

	var laggard object.Object
	_, err = w.Waiter.Until(ctx, wait.Goal{
		Subject: ref.String(),
		Aim:     w.Rule.Aim(),
		Feeds:   feeds,
		Judge: func() (verdict wait.Verdict) {
			current := item.Get()
			if current != nil {
				known = current
			}
			verdict, laggard = withMembers(w.Rule.Judge(current), members())
			return verdict
		},
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, w.Client, known, laggard) },
	})
	return known, err
}

// Bindings returns a Rule's Binding, which reads each storage class once if it may.
func Bindings(ctx context.Context, client *cluster.Client) func(class string) storage.Binding {
	var known sync.Map
	return func(name string) storage.Binding {
		if binding, found := known.Load(name); found {
			return binding.(storage.Binding)
		}
		class, err := client.Get(ctx, cluster.StorageClasses.Named("", name))
		binding := storage.BindingUnknown
		if err == nil {
			binding = storage.BindingOf(class)
		}
		// A missing class may yet be created.
		if class != nil || cluster.IsForbidden(err) {
			known.Store(name, binding)
		}
		return binding
	}
}
