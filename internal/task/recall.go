package task

import (
	"context"
	"sync"
	"time"

	"virtgo.kubevirt/internal/kube/object"
)

// answer is the last outcome of one read.
type answer struct {
	mu    sync.Mutex
	at    time.Time
	value any
	err   error
}

// Recall returns what read returned to this task or any of its parts within maxAge, or else calls it. It is for
// facts about the cluster that each of a thousand VMs would ask for. Callers must not edit the value.
func Recall[T any](t *Task, key any, maxAge time.Duration, read func() (T, error)) (T, error) {
	entry, _ := t.answers.LoadOrStore(key, &answer{})
	last := entry.(*answer)
	last.mu.Lock()
	defer last.mu.Unlock()
	if last.at.IsZero() || time.Since(last.at) >= maxAge {
		last.value, last.err = read()
		last.at = time.Now()
	}
	return last.value.(T), last.err
}

// FindRecent is the client's Find through [Recall].
func (t *Task) FindRecent(ctx context.Context, query object.Query, maxAge time.Duration) ([]object.Object, error) {
	return Recall(t, query, maxAge, func() ([]object.Object, error) { return t.Client.Find(ctx, query) })
}
