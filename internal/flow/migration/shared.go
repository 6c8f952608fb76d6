package migration

import (
	"context"
	"slices"
	"time"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

// longestLag is how long a mirror may lack a migration before the server is asked: one that
// is deleted soon after it was made can pass unseen.
const longestLag = 10 * time.Second

// Shared is one list and one watch of migrations, for many VMs that move in one task.
type Shared struct{ mirror *wait.Mirror }

// Share lists the migrations of a namespace, or of all for "", and follows them until ctx ends.
func Share(ctx context.Context, client *client.Client, namespace string, poll time.Duration) (*Shared, error) {
	mirrors, err := wait.Follow(ctx, client, poll, wait.Source{Query: virt.Migrations.In(namespace)})
	if err != nil {
		return nil, explainRefusal(err)
	}
	return &Shared{mirrors[0]}, nil
}

// showsIdle reports whether the mirror has no migration of a VM under way. It is false without a mirror.
func (s *Shared) showsIdle(ref object.Ref) bool {
	return s != nil && !slices.ContainsFunc(s.mirror.All(), func(migration object.Object) bool { return isMoving(migration, ref) })
}

// await waits for a migration to succeed, and returns its last state.
func (s *Shared) await(ctx context.Context, t *task.Task, ref object.Ref, known object.Object) (object.Object, error) {
	item := s.mirror.Item(ref.Namespace, ref.Name)
	tracked := tracker{last: known, confirmed: time.Now()}
	read := func() (object.Object, error) { return t.Client.Get(ctx, ref) }
	_, err := t.Waiter.Until(ctx, wait.Goal{
		Subject:  ref.String(),
		Aim:      "succeed",
		Feeds:    []wait.Feed{item},
		Judge:    func() verdict.Verdict { return status.Migration(tracked.current(item.Get(), time.Now(), read)) },
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, t.Client, tracked.last) },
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
