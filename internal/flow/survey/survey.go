// Package survey reads what [ownership] needs to know, and guards the writes that can cost a VM its disks.
package survey

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// Survey lists each kind once in each namespace, when a write first needs it. So the VMs of one task share
// one, and a task with nothing to do pays nothing. The zero value is ready for use, also by several goroutines.
type Survey struct {
	mu       sync.Mutex
	listings map[object.Query]listing
	views    map[string]View
	// expected and leaving are the task's own writes, which no list shows yet.
	expected map[string][]object.Object
	leaving  map[identity]*apply.DeleteOptions
}

type listing struct {
	items []object.Object
	// refusal is set if the identity may not list the kind.
	refusal error
}

type identity struct{ kind, namespace, name string }

// View is what could be read of a namespace.
type View struct {
	*ownership.Graph
	// Refused holds the cluster's refusal of each kind that the identity may not list.
	Refused map[object.Resource]error
}

// Expect adds a VM as the task is going to write it.
func (s *Survey) Expect(vm object.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.expected == nil {
		s.expected = map[string][]object.Object{}
	}
	s.expected[vm.Namespace()], s.views = append(s.expected[vm.Namespace()], vm), nil
}

// Leaving says that the task is going to delete an object, whose need of a disk then does not count. opts may be nil.
func (s *Survey) Leaving(ref object.Ref, opts *apply.DeleteOptions) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leaving == nil {
		s.leaving = map[identity]*apply.DeleteOptions{}
	}
	s.leaving[identity{ref.Kind, ref.Namespace, ref.Name}] = opts
}

// Read returns the objects of these kinds. A kind that the cluster lacks has none, and one that is forbidden is no error.
func (s *Survey) Read(ctx context.Context, t *task.Task, namespace string, kinds ...object.Resource) (View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := fmt.Sprint(namespace, kinds)
	if view, known := s.views[key]; known {
		return view, nil
	}
	if err := s.listMissing(ctx, t.Client, namespace, kinds); err != nil {
		return View{}, err
	}
	var objects []object.Object
	var complete []object.Resource
	view := View{Refused: map[object.Resource]error{}}
	for _, kind := range kinds {
		listed := s.listings[kind.In(namespace)]
		if objects = append(objects, listed.items...); listed.refusal != nil {
			view.Refused[kind] = listed.refusal
		} else if kind != object.Pods {
			complete = append(complete, kind)
		}
	}
	if slices.Contains(kinds, virt.VMs) {
		objects = append(objects, s.expected[namespace]...)
	}
	if view.Graph = ownership.Listed(complete, objects...); s.views == nil {
		s.views = map[string]View{}
	}
	s.views[key] = view
	return view, nil
}

func (s *Survey) listMissing(ctx context.Context, api *client.Client, namespace string, kinds []object.Resource) error {
	missing := slices.DeleteFunc(slices.Clone(kinds), func(kind object.Resource) bool {
		_, listed := s.listings[kind.In(namespace)]
		return listed
	})
	found := make([]listing, len(missing))
	var reads errgroup.Group
	for i, kind := range missing {
		reads.Go(guard.Panics(func() (err error) {
			found[i], err = list(ctx, api, kind, namespace)
			return err
		}))
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	if s.listings == nil {
		s.listings = map[object.Query]listing{}
	}
	for i, kind := range missing {
		s.listings[kind.In(namespace)] = found[i]
	}
	return nil
}

func list(ctx context.Context, api *client.Client, kind object.Resource, namespace string) (listing, error) {
	query := kind.In(namespace)
	if kind == object.Pods {
		query.LabelSelector = ownership.NotWorkers
	}
	listed, err := api.List(ctx, query)
	switch err = api.UnlessUnserved(ctx, kind, err); {
	case client.IsAPIMissing(err) && kind == virt.Clones:
		// KubeVirt 1.4 has only this version.
		return list(ctx, api, kind.At(kind.Group()+"/v1alpha1"), namespace)
	case client.IsAPIMissing(err):
		return listing{}, nil
	case client.IsForbidden(err):
		return listing{refusal: err}, nil
	default:
		return listing{items: listed.Items}, err
	}
}

// WarnIfPartial names the permissions that were missing. doubt completes "so ...".
func (v View) WarnIfPartial(t *task.Task, subject fmt.Stringer, doubt string) {
	var names []string
	for kind := range v.Refused {
		names = append(names, strings.TrimSuffix(kind.Plural+"."+kind.Group(), "."))
	}
	if slices.Sort(names); names != nil {
		t.Warnf("%s: the task lacks the permission to list %s, so %s", subject, strings.Join(names, ", "), doubt)
	}
}

// AllKinds are those that tell both who owns a disk and who uses it.
func AllKinds() []object.Resource { return append(ownership.UserKinds(), object.PVCs) }
