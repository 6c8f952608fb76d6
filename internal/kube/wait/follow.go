package wait

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/watch"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// Source is what a mirror copies.
type Source struct {
	object.Query
	// Optional marks evidence that a wait can do without: if it cannot be read,
	// the mirror is empty and Unavailable.
	Optional bool
	// AwaitAPI lets the kind's definition be missing for now.
	AwaitAPI bool
	// KeepDeleted fills [Mirror.Deleted].
	KeepDeleted bool
}

// Follow reads each source and returns a mirror of each, in order. The mirrors
// stay current, through dropped watches and server restarts, until ctx ends.
// poll is the pause between reads for an identity that may not watch.
func Follow(ctx context.Context, client *client.Client, poll time.Duration, sources ...Source) ([]*Mirror, error) {
	mirrors := make([]*Mirror, len(sources))
	var reads errgroup.Group
	for i, source := range sources {
		mirror := &Mirror{subscribers: map[key][]chan<- struct{}{}}
		if source.KeepDeleted {
			mirror.deleted = map[key]object.Object{}
		}
		f := &follower{client: client, source: source, poll: poll, mirror: mirror}
		mirror.follow = sync.OnceFunc(func() {
			go func() { mirror.setHealth(guard.Panics(func() error { return f.run(ctx) })(), nil) }()
		})
		mirrors[i] = mirror
		reads.Go(guard.Panics(func() error { return f.read(ctx) }))
	}
	return mirrors, reads.Wait()
}

// Follow is [Follow] for the start of a wait, which outlasts an outage as the rest of it does.
func (w *Waiter) Follow(ctx context.Context, client *client.Client, sources ...Source) (mirrors []*Mirror, err error) {
	err = w.Persist(ctx, client, func() error {
		mirrors, err = Follow(ctx, client, w.options.PollInterval(), sources...)
		return err
	})
	return mirrors, err
}

// Persist repeats a read until the deadline for as long as it meets passing faults.
// An address that has never answered is more likely wrong than down, and is not waited for.
func (w *Waiter) Persist(ctx context.Context, api *client.Client, read func() error) error {
	for attempt := 1; ; attempt++ {
		err := read()
		failure := client.AsError(err)
		pause := max(failure.RetryAfter, client.Backoff(attempt))
		if !failure.Passing() || !api.Reached() || time.Until(w.deadline()) < pause || client.Sleep(ctx, pause) != nil {
			return err
		}
	}
}

// follower keeps one mirror current.
type follower struct {
	client *client.Client
	source Source
	poll   time.Duration
	mirror *Mirror

	// resumeAt is where a watch can start; empty when the next step has to be a read.
	resumeAt string
	// behind is set when the last step failed, so that the next read is due at once.
	behind bool
	// everRead and everListed tell a permission that may be back in a moment from one that was never there.
	everRead, everListed bool
	cannotList           bool
	// pollsLeft counts the reads until a watch that was refused is tried again; it grows with watchRefusals.
	pollsLeft, watchRefusals int
	// refusedSince is when reads began to be refused, and doubting whether that is still put down to a restart.
	refusedSince time.Time
	doubting     bool
}

// run returns the fault that ends the following, or nil when ctx does.
func (f *follower) run(ctx context.Context) error {
	for failures := 0; ctx.Err() == nil; {
		if f.source.Optional && f.mirror.Unavailable() != nil && !client.AsError(f.mirror.Unavailable()).Passing() {
			return nil
		}
		started := time.Now()
		err := f.step(ctx)
		f.behind = err != nil
		switch failure := client.AsError(err); {
		case ctx.Err() != nil:
		case err == nil && time.Since(started) > time.Second:
			failures = 0
		case err == nil || failure.Passing() || f.doubting:
			// A watch that keeps closing at once is paced like one that fails.
			f.mirror.setHealth(nil, err)
			failures++
			_ = client.Sleep(ctx, max(failure.RetryAfter, client.Backoff(failures)/2))
		default:
			return err
		}
	}
	return nil
}

func (f *follower) step(ctx context.Context) error {
	switch {
	case f.behind:
		return f.read(ctx)
	case f.resumeAt != "" && f.pollsLeft == 0:
		return f.watch(ctx)
	}
	f.pollsLeft = max(f.pollsLeft-1, 0)
	pause := f.poll
	if unavailable := f.mirror.Unavailable(); unavailable != nil {
		pause = max(min(pause, time.Second), client.AsError(unavailable).RetryAfter)
	}
	f.mirror.idle(ctx, func(ctx context.Context) { _ = client.Sleep(ctx, pause) })
	return f.read(ctx)
}

func (f *follower) watch(ctx context.Context) error {
	f.mirror.setHealth(nil, nil)
	var err error
	readWanted := f.mirror.idle(ctx, func(ctx context.Context) {
		err = f.client.Watch(ctx, f.source.Query, f.resumeAt, func(event client.Event) {
			f.resumeAt = event.Object.ResourceVersion()
			if event.Type != watch.Bookmark {
				f.mirror.store(event.Object, event.Type == watch.Deleted)
			}
		})
	})
	switch failure := client.AsError(err); {
	case readWanted:
		return f.read(ctx)
	case err == nil:
		return nil
	case failure.Code == http.StatusForbidden || failure.Code == http.StatusMethodNotAllowed:
		// A restarting server refuses for a moment too, so the watch is tried again, ever more seldom.
		f.pollsLeft = 1 << min(2*f.watchRefusals, 10)
		f.watchRefusals++
		return nil
	case failure.RetryAfter > 0 && failure.Passing():
		return err
	default:
		// A read starts afresh after a 410, renews expired credentials, and tells a lasting fault from a passing one.
		f.mirror.setHealth(nil, err)
		return f.read(ctx)
	}
}

func (f *follower) read(ctx context.Context) error {
	objects, err := f.fetch(ctx)
	awaited := f.source.AwaitAPI && client.IsAPIMissing(err)
	f.doubt(err != nil && !awaited && !client.AsError(err).Passing())
	if err != nil && !awaited && (f.doubting || !f.source.Optional) {
		return err
	}
	f.everRead = f.everRead || err == nil
	f.mirror.replace(objects, err)
	return nil
}

// doubt notes whether a read was refused. A server can restart unseen between two reads,
// so the refusal of what it used to allow has to last before it is believed.
func (f *follower) doubt(refused bool) {
	if !refused {
		f.refusedSince = time.Time{}
	} else if f.refusedSince.IsZero() {
		f.refusedSince = time.Now()
	}
	f.doubting = refused && f.everRead && time.Since(f.refusedSince) < f.client.Settling()
}

func (f *follower) fetch(ctx context.Context) ([]object.Object, error) {
	f.resumeAt = ""
	if !f.cannotList {
		listing, err := f.client.List(ctx, f.source.Query)
		if _, single := f.source.Single(); !single || !client.IsForbidden(err) {
			f.resumeAt, f.everListed = listing.ResourceVersion, f.everListed || err == nil
			return listing.Items, err
		}
		f.cannotList = !f.everListed
	}
	return f.client.Find(ctx, f.source.Query)
}
