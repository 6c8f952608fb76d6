package inventory

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
)

// concurrentLists bounds the requests for one kind.
const concurrentLists = 8

// fetcher reads one snapshot. Whatever it cannot read fails it, short of a namespace that
// it only discovered: an AAP sync deletes the hosts that a partial inventory lacks.
type fetcher struct {
	client *client.Client
	// named are the namespaces of the inventory file.
	named []string
	// discover is for a user who may not list across the cluster.
	discover func() ([]string, error)
}

// listing is the objects of one kind.
type listing[T any] struct {
	items []T
	// forbidden are the discovered namespaces that answered 403, and refusal is the first such answer.
	forbidden []string
	refusal   error
	// readable tells that at least one list succeeded, and clusterWide that one list served for all namespaces.
	readable, clusterWide bool
}

func fetch(ctx context.Context, client *client.Client, c *settings) (*snapshot, error) {
	group, first := errgroup.WithContext(ctx)
	f := &fetcher{client: client, named: c.Namespaces}
	f.discover = sync.OnceValues(func() ([]string, error) { return discoverNamespaces(first, client) })

	s := &snapshot{Version: snapshotVersion, Query: c.query(), Server: client.Connection().Config.Host}
	var vms, vmis listing[vm]
	var services listing[service]
	var domainErr error
	readKind := func(kind object.Resource, into *listing[vm]) {
		query := object.Query{Resource: kind.At(c.APIVersion), LabelSelector: c.LabelSelector}
		group.Go(guard.Panics(func() error { return into.read(first, f, query) }))
	}
	readKind(virt.VMs, &vms)
	readKind(virt.VMIs, &vmis)
	var servicesErr error
	if c.needsServices() {
		// This error waits its turn: one about the VMs matters more.
		group.Go(guard.Panics(func() error { servicesErr = services.read(first, f, object.Services.In("")); return nil }))
	}
	if c.needsDomain() {
		group.Go(guard.Panics(func() error { s.BaseDomain, domainErr = baseDomain(first, client); return nil }))
	}
	switch err := group.Wait(); {
	case err != nil:
		return nil, err
	case !vms.readable && !vmis.readable:
		return nil, fmt.Errorf("no namespace can be read: %w", vms.refusal)
	case servicesErr != nil:
		return nil, fmt.Errorf("%w; with use_service: false, Services are not read", servicesErr)
	}

	if c.LabelSelector != "" {
		if err := f.join(ctx, &vms, &vmis, virt.VMs.At(c.APIVersion), virt.VMIs.At(c.APIVersion)); err != nil {
			return nil, err
		}
	}
	if absent := f.absentNamespaces(ctx, vms.items, vmis.items); len(absent) > 0 {
		s.Warnings = append(s.Warnings, "a namespace in the namespaces option does not exist: "+phrase.SomeOf(absent))
	}
	s.VMs, s.VMIs = keepUsable(vms.items), keepUsable(vmis.items)
	s.Services = slices.DeleteFunc(services.items, func(candidate service) bool { return !candidate.leadsToGuest() })
	s.warnOfForbidden(vms.forbidden, vmis.forbidden, services.forbidden)
	if domainErr != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("host names lack the base domain, so set base_domain: %v", domainErr))
	}
	return s, nil
}

func (l *listing[T]) read(ctx context.Context, f *fetcher, query object.Query) (err error) {
	if len(f.named) > 0 {
		return l.readEach(ctx, f.client, query, f.named, false)
	}
	l.items, err = client.ListAs[T](ctx, f.client, query)
	if l.readable, l.clusterWide = err == nil, err == nil; !client.IsForbidden(err) {
		return err
	}
	l.refusal = err
	namespaces, err := f.discover()
	if client.IsForbidden(err) {
		return fmt.Errorf("%w; nor can namespaces be listed, so name them in the namespaces option", l.refusal)
	} else if err != nil {
		return err
	}
	return l.readEach(ctx, f.client, query, namespaces, true)
}

func (l *listing[T]) readEach(ctx context.Context, api *client.Client, query object.Query, namespaces []string, discovered bool) error {
	found, refusals := make([][]T, len(namespaces)), make([]error, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for i, namespace := range namespaces {
		inOne := query
		inOne.Namespace = namespace
		group.Go(guard.Panics(func() (err error) {
			if found[i], err = client.ListAs[T](ctx, api, inOne); discovered && client.IsForbidden(err) {
				refusals[i], err = err, nil
			}
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		return err
	}
	l.items = slices.Concat(found...)
	for i, refusal := range refusals {
		if refusal != nil {
			l.forbidden = append(l.forbidden, namespaces[i])
		}
	}
	l.readable = len(l.forbidden) < len(namespaces)
	return nil
}

// absentNamespaces returns the named namespaces that are known not to exist. A list there succeeds, and is empty.
func (f *fetcher) absentNamespaces(ctx context.Context, vms, vmis []vm) []string {
	inUse := map[string]bool{}
	for _, found := range [][]vm{vms, vmis} {
		for i := range found {
			inUse[found[i].Metadata.Namespace] = true
		}
	}
	empty := those(f.named, inUse, false)
	var group errgroup.Group
	group.SetLimit(concurrentLists)
	for i, name := range empty {
		group.Go(guard.Panics(func() error {
			if namespace, err := f.client.Get(ctx, object.Namespaces.Named("", name)); namespace != nil || err != nil {
				empty[i] = ""
			}
			return nil
		}))
	}
	if group.Wait() != nil {
		return nil
	}
	return slices.DeleteFunc(empty, func(name string) bool { return name == "" })
}

// discoverNamespaces prefers OpenShift's Projects, which every user may list, and which are that user's own.
func discoverNamespaces(ctx context.Context, api *client.Client) ([]string, error) {
	type named struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	projects := object.Resource{APIVersion: "project.openshift.io/v1", Kind: "Project", Plural: "projects", ClusterScoped: true}
	found, err := client.ListAs[named](ctx, api, projects.In(""))
	// Authorisation comes before routing, so an API that does not exist can answer 403 too.
	if client.IsAPIMissing(err) || client.IsForbidden(err) {
		found, err = client.ListAs[named](ctx, api, object.Namespaces.In(""))
	}
	names := make([]string, len(found))
	for i, namespace := range found {
		names[i] = namespace.Metadata.Name
	}
	return names, err
}

// baseDomain is empty, and no error, where the cluster is not OpenShift or will not tell this user.
func baseDomain(ctx context.Context, api *client.Client) (string, error) {
	dnses := object.Resource{APIVersion: "config.openshift.io/v1", Kind: "DNS", Plural: "dnses", ClusterScoped: true}
	dns, err := api.Get(ctx, dnses.Named("", "cluster"))
	if client.IsAPIMissing(err) || client.IsForbidden(err) {
		err = nil
	}
	return dns.String("spec", "baseDomain"), err
}

func (s *snapshot) warnOfForbidden(vms, vmis, services []string) {
	warn := func(kinds, effect string, namespaces []string) {
		if len(namespaces) > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s may not be listed (403 Forbidden) in %s, so %s. "+
				"The namespaces option says which to read", kinds, phrase.SomeOf(namespaces), effect))
		}
	}
	noVMs, noVMIs, inUse := setOf(vms), setOf(vmis), map[string]bool{}
	for i := range s.VMIs {
		inUse[s.VMIs[i].Metadata.Namespace] = true
	}
	warn("VMs and VMIs", "no hosts come from there", those(vms, noVMIs, true))
	warn("VMs", "only running ones come from there", those(vms, noVMIs, false))
	warn("VMIs", "hosts there have no address", those(vmis, noVMs, false))
	warn("Services", "hosts there get their interface's address", those(services, inUse, true))
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// those returns the names that are in the set, or those that are not.
func those(names []string, set map[string]bool, in bool) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return set[name] != in })
}
