package migration

import (
	"context"
	"slices"
	"time"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/operation"
	"virtgo.kubevirt/internal/wait"
)

// longestLag is how long a mirror may lack a migration before the server is asked: one that
// is deleted soon after it was made can pass unseen.
const longestLag = 10 * time.Second

// Shared is one list and one watch of migrations, for many machines that move in one task.
type Shared struct{ mirror *wait.Mirror }

// Share lists the migrations of a namespace, or of all for "", and follows them until ctx ends.
func Share(ctx context.Context, client *cluster.Client, namespace string, poll time.Duration) (*Shared, error) {
	mirrors, err := wait.Follow(ctx, client, poll, wait.Source{Query: cluster.Migrations.In(namespace)})
	if err != nil {
		return nil, err
	}
	return &Shared{mirrors[0]}, nil
}

// Migrate is [Migrate] on the shared list and watch. Calls for different machines may run at once, each with its own daytwo.New.
func (s *Shared) Migrate(ctx context.Context, task *daytwo.Task, ref cluster.Ref, goal Goal) (Result, error) {
	return (&move{Task: task, ref: ref, goal: goal, shared: s}).run(ctx)
}

// showsIdle reports whether the mirror has no migration of a machine under way. It is false without a mirror.
func (s *Shared) showsIdle(ref cluster.Ref) bool {
	return s != nil && !slices.ContainsFunc(s.mirror.All(), func(migration object.Object) bool { return isMoving(migration, ref) })
}

// await waits for a migration to succeed, and returns its last state.
func (s *Shared) await(ctx context.Context, task *daytwo.Task, ref cluster.Ref, known object.Object) (object.Object, error) {
	item := s.mirror.Item(ref.Namespace, ref.Name)
	tracked := tracker{last: known, confirmed: time.Now()}
	read := func() (object.Object, error) { return task.Client.Get(ctx, ref) }
	_, err := task.Waiter.Until(ctx, wait.Goal{
		Subject:  ref.String(),
		Aim:      "succeed",
		Feeds:    []wait.Feed{item},
		Judge:    func() wait.Verdict { return operation.Migration(tracked.current(item.Get(), time.Now(), read)) },
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, task.Client, tracked.last) },
	})
	return tracked.last, err
}

// tracker tells a migration that a mirror does not have yet from one that it no longer has.
type tracker struct {
	last object.Object
	// confirmed is when the server was last asked, which matters until the mirror has caught up.
	confirmed time.Time
	caughtUp  bool
}

// current returns the migration, or nil if it has been deleted.
func (t *tracker) current(mirrored object.Object, now time.Time, read func() (object.Object, error)) object.Object {
	switch {
	case mirrored.UID() == t.last.UID():
		t.last, t.caughtUp = mirrored, true
	case t.caughtUp:
		return nil
	case now.Sub(t.confirmed) >= longestLag:
		t.confirmed = now
		if stored, err := read(); stored.UID() == t.last.UID() {
			t.last = stored
		} else if err == nil {
			t.caughtUp = true
			return nil
		}
	}
	return t.last
}
