package wait

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"virtgo.kubevirt/internal/kube/object"
)

// Feed is something whose changes wake a wait: a Mirror, or one Item of it.
type Feed interface {
	subscribe(wake chan<- struct{}) (unsubscribe func())
	// health returns the fault that ended the feed, and the passing one that it is riding out.
	health() (fatal, passing error)
	// refresh asks for a read. It returns a channel that closes after it, or nil if none is to be waited for.
	refresh() <-chan struct{}
}

type key struct{ namespace, name string }

// everything is the key under which subscribers to a whole mirror are kept.
var everything key

func keyOf(o object.Object) key { return key{o.Namespace(), o.Name()} }

// Mirror is a local copy of the objects that match a query. It is safe for
// concurrent use, and the objects that it hands out must not be changed.
type Mirror struct {
	// follow starts keeping the copy current. It is put off until somebody has to
	// wait, so that a goal which is already reached costs no watch.
	follow func()

	mu          sync.Mutex
	objects     map[key]object.Object
	deleted     map[key]object.Object
	subscribers map[key][]chan<- struct{}
	unavailable error
	fatal       error
	passing     error

	readAt time.Time
	// rouse ends the follower's watch or pause, if it is in one, and refreshed closes after the read that follows.
	rouse     context.CancelFunc
	refreshed chan struct{}
}

// Get returns one object, or nil.
func (m *Mirror) Get(namespace, name string) object.Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.objects[key{namespace, name}]
}

// All returns every object, ordered by namespace and name.
func (m *Mirror) All() []object.Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := slices.SortedFunc(maps.Keys(m.objects), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	})
	all := make([]object.Object, len(keys))
	for i, k := range keys {
		all[i] = m.objects[k]
	}
	return all
}

// Unavailable returns why an optional or awaited source cannot be read, in
// which case the mirror's emptiness says nothing about the cluster.
func (m *Mirror) Unavailable() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.unavailable
}

// Item returns the feed of one object, so that many waits can share a mirror
// without waking each other.
func (m *Mirror) Item(namespace, name string) Item { return Item{m, key{namespace, name}} }

// Item is one object of a Mirror.
type Item struct {
	mirror *Mirror
	key    key
}

// Get returns the object, or nil.
func (i Item) Get() object.Object { return i.mirror.Get(i.key.namespace, i.key.name) }

// Unavailable is the mirror's Unavailable.
func (i Item) Unavailable() error { return i.mirror.Unavailable() }

func (i Item) health() (fatal, passing error) { return i.mirror.health() }

func (i Item) refresh() <-chan struct{} { return i.mirror.refresh() }

func (i Item) subscribe(wake chan<- struct{}) func() {
	m := i.mirror
	m.follow()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.subscribers[i.key] = append(m.subscribers[i.key], wake)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.subscribers[i.key] = slices.DeleteFunc(m.subscribers[i.key], func(c chan<- struct{}) bool { return c == wake })
	}
}

func (m *Mirror) subscribe(wake chan<- struct{}) func() { return Item{m, everything}.subscribe(wake) }

func (m *Mirror) health() (fatal, passing error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.fatal, m.passing
}

// refresh costs one read a second at most, however many waits share the mirror.
func (m *Mirror) refresh() <-chan struct{} {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rouse != nil && m.refreshed == nil && time.Since(m.readAt) > time.Second {
		m.refreshed = make(chan struct{})
		m.rouse()
	}
	return m.refreshed
}

// idle runs a watch or a pause that refresh may cut short, and reports whether a read has been asked for.
func (m *Mirror) idle(ctx context.Context, rest func(context.Context)) bool {
	ctx, rouse := context.WithCancel(ctx)
	defer rouse()
	m.mu.Lock()
	m.rouse = rouse
	m.mu.Unlock()

	rest(ctx)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.rouse = nil
	return m.refreshed != nil
}

func (m *Mirror) replace(objects []object.Object, unavailable error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects = make(map[key]object.Object, len(objects))
	for _, o := range objects {
		m.objects[keyOf(o)] = o
	}
	m.unavailable, m.passing, m.readAt = unavailable, nil, time.Now()
	if m.refreshed != nil {
		close(m.refreshed)
		m.refreshed = nil
	}
	m.wakeAll()
}

func (m *Mirror) store(o object.Object, deleted bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if deleted {
		delete(m.objects, keyOf(o))
		if m.deleted != nil {
			m.deleted[keyOf(o)] = o
		}
	} else {
		m.objects[keyOf(o)] = o
	}
	m.wake(keyOf(o))
	m.wake(everything)
}

func (m *Mirror) setHealth(fatal, passing error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fatal, m.passing = fatal, passing
	if fatal != nil {
		m.wakeAll()
	}
}

func (m *Mirror) wakeAll() {
	for k := range m.subscribers {
		m.wake(k)
	}
}

func (m *Mirror) wake(k key) {
	for _, subscriber := range m.subscribers[k] {
		select {
		case subscriber <- struct{}{}:
		default: // it is due to look anyway
		}
	}
}

// Feeds returns mirrors or their items as a goal takes them.
func Feeds[F Feed](given ...F) (feeds []Feed) {
	for _, feed := range given {
		feeds = append(feeds, feed)
	}
	return feeds
}
