package info

import (
	"context"

	"virtgo.kubevirt/internal/flow/launcher"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/status"
)

// Watcher waits for objects under one deadline. It is safe for concurrent use.
type Watcher struct {
	Task   *task.Task
	Waiter *wait.Waiter
	Rule   status.Rule
}

// Until waits for an object that was last seen as known, and sends no request if that is ready.
// It returns the last state seen, after a failure too.
func (w Watcher) Until(ctx context.Context, ref object.Ref, known object.Object) (object.Object, error) {
	if w.Rule.Judge(known).State == verdict.Done {
		return known, nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	sources := []wait.Source{{Query: ref.Query(), AwaitAPI: true, KeepDeleted: isJob(ref.Resource)}}
	if members, found := status.MembersOf(known); found {
		sources = append(sources, wait.Source{Query: members, Optional: true})
	}
	mirrors, err := w.Waiter.Follow(ctx, w.Task.Client, sources...)
	if err != nil {
		return known, err
	}
	item := mirrors[0].Item(ref.Namespace, ref.Name)
	feeds, members := []wait.Feed{item}, func() []object.Object { return nil }
	if len(mirrors) > 1 {
		feeds, members = append(feeds, mirrors[1]), mirrors[1].All
	}

	var laggard object.Object
	pods := launcher.Events{Task: w.Task}
	_, err = w.Waiter.Until(ctx, wait.Goal{
		Subject: ref.String(),
		Aim:     w.Rule.Aim(),
		Feeds:   feeds,
		Judge: func() (judged verdict.Verdict) {
			current := item.Get()
			if current != nil {
				known = current
			} else if verdict.ExpiringJob(known) {
				judged, known = w.judgeVanishedJob(ctx, known, mirrors[0])
				return judged
			}
			judged, laggard = status.WithMembers(w.Rule.Judge(current), members())
			return pods.Judge(ctx, laggard, pods.Judge(ctx, current, judged))
		},
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, w.Task.Client, known, laggard) },
	})
	return known, err
}
