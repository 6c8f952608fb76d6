package wait

import (
	"context"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/watch"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
)

// Source is what a mirror copies.
type Source struct {
	cluster.Query
	// Optional marks evidence that a wait can do without: if it cannot be read,
	// the mirror is empty and Unavailable.
	Optional bool
	// AwaitAPI lets the kind's definition be missing for now.
	AwaitAPI bool
}

// Follow reads each source and returns a mirror of each, in order. The mirrors
// stay current, through dropped watches and server restarts, until ctx ends.
// poll is the pause between reads for an identity that may not watch.
func Follow(ctx context.Context, client *cluster.Client, poll time.Duration, sources ...Source) ([]*Mirror, error) {
	mirrors := make([]*Mirror, len(sources))
	var reads errgroup.Group
	for i, source := range sources {
		mirror := &Mirror{subscribers: map[key][]chan<- struct{}{}}
		f := &follower{client: client, source: source, poll: poll, mirror: mirror}
		mirror.follow = sync.OnceFunc(func() {
			go func() { mirror.setHealth(ansible.Guard(func() error { return f.run(ctx) })(), nil) }()
		})
		mirrors[i] = mirror
		reads.Go(ansible.Guard(func() error { return f.read(ctx) }))
	}
	return mirrors, reads.Wait()
}

// follower keeps one mirror current.
type follower struct {
	client *cluster.Client
	source Source
	poll   time.Duration
	mirror *Mirror

	// resumeAt is where a watch can start; empty when the next step has to be a read.
	resumeAt    string
	cannotList  bool
	cannotWatch bool
}

// run returns the fault that ends the following, or nil when ctx does.
func (f *follower) run(ctx context.Context) error {
	for failures := 0; ctx.Err() == nil; {
		if f.source.Optional && f.mirror.Unavailable() != nil && !cluster.AsError(f.mirror.Unavailable()).Passing() {
			return nil
		}
		started := time.Now()
		err := f.step(ctx)
		switch {
		case ctx.Err() != nil:
		case err == nil && time.Since(started) > time.Second:
			failures = 0
		case err == nil || cluster.AsError(err).Passing():
			// A watch that keeps closing at once is paced like one that fails.
			f.mirror.setHealth(nil, err)
			failures++
			_ = cluster.Sleep(ctx, cluster.Backoff(failures)/2)
		default:
			return err
		}
	}
	return nil
}

func (f *follower) step(ctx context.Context) error {
	if f.resumeAt == "" || f.cannotWatch {
		pause := f.poll
		if cluster.IsAPIMissing(f.mirror.Unavailable()) {
			pause = min(pause, time.Second)
		}
		if err := cluster.Sleep(ctx, pause); err != nil {
			return err
		}
		return f.read(ctx)
	}

	f.mirror.setHealth(nil, nil)
	err := f.client.Watch(ctx, f.source.Query, f.resumeAt, func(event cluster.Event) {
		f.resumeAt = event.Object.ResourceVersion()
		if event.Type != watch.Bookmark {
			f.mirror.store(event.Object, event.Type == watch.Deleted)
		}
	})
	switch code := cluster.AsError(err).Code; {
	case err == nil:
		return nil
	case code == http.StatusForbidden || code == http.StatusMethodNotAllowed:
		// A restarting server refuses for a moment too; polling is slower but never wrong.
		f.cannotWatch = true
		return nil
	default:
		// A read starts afresh after a 410, renews expired credentials, and tells a lasting fault from a passing one.
		f.mirror.setHealth(nil, err)
		return f.read(ctx)
	}
}

func (f *follower) read(ctx context.Context) error {
	objects, err := f.fetch(ctx)
	tolerated := f.source.Optional || f.source.AwaitAPI && cluster.IsAPIMissing(err)
	if err != nil && !tolerated {
		return err
	}
	f.mirror.replace(objects, err)
	return nil
}

func (f *follower) fetch(ctx context.Context) ([]object.Object, error) {
	f.resumeAt = ""
	if !f.cannotList {
		listing, err := f.client.List(ctx, f.source.Query)
		if _, single := f.source.Single(); !single || !cluster.IsForbidden(err) {
			f.resumeAt = listing.ResourceVersion
			return listing.Items, err
		}
		f.cannotList = true
	}
	return f.client.Find(ctx, f.source.Query)
}
