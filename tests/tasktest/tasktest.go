// Package tasktest runs a flow against objects in memory, so that a test can stage any state of the cluster in a few lines.
package tasktest

import (
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/client/clienttest"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

// Cluster stores objects and has no controllers. It refuses watches, so waits poll, and it ignores selectors but for the name.
type Cluster struct {
	// React, if set, runs after each write or action that is no dry run, as a controller would.
	// The request is as in [Cluster.Writes].
	React func(request string)

	t       *testing.T
	url     string
	mu      sync.Mutex
	objects map[string]object.Object
	writes  []string
	version int
}

// Serve starts a cluster that holds these objects, each given as YAML, in the namespace ns.
func Serve(t *testing.T, objects ...string) *Cluster {
	t.Helper()
	c := &Cluster{t: t, objects: map[string]object.Object{}}
	for _, text := range objects {
		c.Put(text)
	}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

// Open returns a task on the cluster, in diff mode. A wait lasts for two seconds at most.
func (c *Cluster) Open(checkMode, waits bool) *task.Task {
	c.t.Helper()
	opened, err := task.Open(&ansible.Runner{CheckMode: checkMode, DiffMode: true}, task.Options{
		Connection: config.Options{Host: c.url, APIKey: "test-token"}, Waiting: wait.Options{Wait: waits, WaitTimeout: 2},
	})
	require.NoError(c.t, err)
	return opened
}

// Put merges an object, given as YAML with at least a kind and a name, into the stored one.
func (c *Cluster) Put(text string) {
	given := objecttest.Parse(c.t, text)
	c.mu.Lock()
	defer c.mu.Unlock()
	ref := c.refOf(given.Kind(), given.Name())
	c.store(ref.Path(), object.Merge(object.Merge(ref.Stub(), c.objects[ref.Path()]), given))
}

// Get returns a stored object, or nil.
func (c *Cluster) Get(kind, name string) object.Object {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.objects[c.refOf(kind, name).Path()]
}

// Drop removes a stored object.
func (c *Cluster) Drop(kind, name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.objects, c.refOf(kind, name).Path())
}

// Writes returns the writes and actions so far, without dry runs, as in "PUT virtualmachines/web/start".
func (c *Cluster) Writes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.writes)
}

func (c *Cluster) refOf(kind, name string) object.Ref {
	kinds := append(object.Builtin(), virt.Kinds()...)
	at := slices.IndexFunc(kinds, func(known object.Resource) bool { return known.Kind == kind })
	require.GreaterOrEqual(c.t, at, 0, "unknown kind %q", kind)
	return kinds[at].Named("ns", name)
}

func (c *Cluster) store(path string, o object.Object) {
	c.version++
	o.Set(strconv.Itoa(c.version), "metadata", "resourceVersion")
	o.Set(cmp.Or(o.UID(), o.Name()+"-uid-"+o.ResourceVersion()), "metadata", "uid")
	c.objects[path] = o
}

func (c *Cluster) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var body map[string]any
	sent, _ := io.ReadAll(r.Body)
	_ = kubejson.Unmarshal(sent, &body) // A read has no body.
	write := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && body["dryRun"] == nil

	c.mu.Lock()
	answer, refusal := c.answer(r, body, write)
	_, target, _ := strings.Cut(r.URL.Path, "/namespaces/ns/")
	if write = write && refusal == nil; write {
		c.writes = append(c.writes, r.Method+" "+target)
	}
	c.mu.Unlock()

	if write && c.React != nil {
		c.React(r.Method + " " + target)
	}
	if refusal != nil {
		clienttest.Refuse(refusal)(w, r)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(answer)
}

func (c *Cluster) answer(r *http.Request, body object.Object, write bool) (object.Object, *apierrors.StatusError) {
	at := r.URL.Path
	if r.Method == http.MethodPost {
		at += "/" + body.Name()
	}
	stored, kind := c.objects[at], schema.GroupResource{Resource: path.Base(path.Dir(at))}
	switch {
	case r.URL.Query().Has("watch"):
		return nil, apierrors.NewMethodNotSupported(kind, "watch")
	case strings.HasPrefix(at, "/apis/subresources.") && r.Method == http.MethodPut:
		return nil, nil
	case r.Method == http.MethodGet && kind.Resource == "ns":
		return c.list(at, r.URL.Query().Get("fieldSelector")), nil
	case r.Method == http.MethodPost && stored != nil:
		return nil, apierrors.NewAlreadyExists(kind, path.Base(at))
	case r.Method != http.MethodPost && stored == nil:
		return nil, apierrors.NewNotFound(kind, path.Base(at))
	case r.Method == http.MethodDelete && write:
		delete(c.objects, at)
	case r.Method != http.MethodGet && r.Method != http.MethodDelete:
		if stored = object.Merge(stored, body); write {
			c.store(at, stored)
		}
	}
	return stored, nil
}

func (c *Cluster) list(collection, fieldSelector string) object.Object {
	name, named := strings.CutPrefix(fieldSelector, "metadata.name=")
	items := []object.Object{}
	for _, at := range slices.Sorted(maps.Keys(c.objects)) {
		if path.Dir(at) == collection && (!named || path.Base(at) == name) {
			items = append(items, c.objects[at])
		}
	}
	return object.Object{"kind": "List", "metadata": map[string]any{"resourceVersion": strconv.Itoa(c.version)}, "items": items}
}
