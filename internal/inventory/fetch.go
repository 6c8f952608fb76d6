package inventory

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/phrase"
)

// concurrentLists bounds the requests for one kind.
const concurrentLists = 8

// fetcher reads one snapshot. Whatever it cannot read fails it, short of a namespace that
// it only discovered: an AAP sync deletes the hosts that a partial inventory lacks.
type fetcher struct {
	client *cluster.Client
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
	// readable tells that at least one list succeeded.
	readable bool
}

func fetch(ctx context.Context, client *cluster.Client, c *config) (*snapshot, error) {
	group, ctx := errgroup.WithContext(ctx)
	f := &fetcher{client: client, named: c.Namespaces}
	f.discover = sync.OnceValues(func() ([]string, error) { return discoverNamespaces(ctx, client) })

	s := &snapshot{Version: snapshotVersion, Query: c.query(), Server: client.Connection().Config.Host}
	var vms, instances listing[machine]
	var services listing[service]
	var domainErr error
	machines := func(kind cluster.Resource, into *listing[machine]) {
		query := cluster.Query{Resource: kind.At(c.APIVersion), LabelSelector: c.LabelSelector}
		group.Go(ansible.Guard(func() error { return into.read(ctx, f, query) }))
	}
	machines(cluster.VirtualMachines, &vms)
	machines(cluster.VirtualMachineInstances, &instances)
	var servicesErr error
	if c.needsServices() {
		// This error waits its turn: one about the machines matters more.
		group.Go(ansible.Guard(func() error { servicesErr = services.read(ctx, f, cluster.Services.In("")); return nil }))
	}
	if c.needsDomain() {
		group.Go(ansible.Guard(func() error { s.BaseDomain, domainErr = baseDomain(ctx, client); return nil }))
	}
	switch err := group.Wait(); {
	case err != nil:
		return nil, err
	case !vms.readable && !instances.readable:
		return nil, fmt.Errorf("no namespace can be read: %w", vms.refusal)
	case servicesErr != nil:
		return nil, fmt.Errorf("%w; with use_service: false, Services are not read", servicesErr)
	}

	s.VMs, s.Instances = keepUsable(vms.items), keepUsable(instances.items)
	s.Services = slices.DeleteFunc(services.items, func(candidate service) bool { return !candidate.leadsToGuest() })
	s.warnOfForbidden(vms.forbidden, instances.forbidden, services.forbidden)
	if domainErr != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("host names lack the base domain, so set base_domain: %v", domainErr))
	}
	return s, nil
}

func (l *listing[T]) read(ctx context.Context, f *fetcher, query cluster.Query) (err error) {
	if len(f.named) > 0 {
		return l.readEach(ctx, f.client, query, f.named, false)
	}
	l.items, err = cluster.ListAs[T](ctx, f.client, query)
	if l.readable = err == nil; !cluster.IsForbidden(err) {
		return err
	}
	l.refusal = err
	namespaces, err := f.discover()
	if cluster.IsForbidden(err) {
		return fmt.Errorf("%w; nor can namespaces be listed, so name them in the namespaces option", l.refusal)
	} else if err != nil {
		return err
	}
	return l.readEach(ctx, f.client, query, namespaces, true)
}

func (l *listing[T]) readEach(ctx context.Context, client *cluster.Client, query cluster.Query, namespaces []string, discovered bool) error {
	found, refusals := make([][]T, len(namespaces)), make([]error, len(namespaces))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrentLists)
	for i, namespace := range namespaces {
		inOne := query
		inOne.Namespace = namespace
		group.Go(ansible.Guard(func() (err error) {
			if found[i], err = cluster.ListAs[T](ctx, client, inOne); discovered && cluster.IsForbidden(err) {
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

// discoverNamespaces prefers OpenShift's Projects, which every user may list, and which are that user's own.
func discoverNamespaces(ctx context.Context, client *cluster.Client) ([]string, error) {
	type named struct {
		Metadata struct {
			Name string `json:"name"`
		} `json:"metadata"`
	}
	projects := cluster.Resource{APIVersion: "project.openshift.io/v1", Kind: "Project", Plural: "projects", ClusterScoped: true}
	found, err := cluster.ListAs[named](ctx, client, projects.In(""))
	// Authorisation comes before routing, so an API that does not exist can answer 403 too.
	if cluster.IsAPIMissing(err) || cluster.IsForbidden(err) {
		found, err = cluster.ListAs[named](ctx, client, cluster.Namespaces.In(""))
	}
	names := make([]string, len(found))
	for i, namespace := range found {
		names[i] = namespace.Metadata.Name
	}
	return names, err
}

// baseDomain is empty, and no error, where the cluster is not OpenShift or will not tell this user.
func baseDomain(ctx context.Context, client *cluster.Client) (string, error) {
	dnses := cluster.Resource{APIVersion: "config.openshift.io/v1", Kind: "DNS", Plural: "dnses", ClusterScoped: true}
	dns, err := client.Get(ctx, dnses.Named("", "cluster"))
	if cluster.IsAPIMissing(err) || cluster.IsForbidden(err) {
		err = nil
	}
	return dns.String("spec", "baseDomain"), err
}

func (s *snapshot) warnOfForbidden(vms, instances, services []string) {
	warn := func(kinds, effect string, namespaces []string) {
		if len(namespaces) > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("%s may not be listed (403 Forbidden) in %s, so %s. "+
				"The namespaces option says which to read", kinds, phrase.SomeOf(namespaces), effect))
		}
	}
	noVMs, noInstances, inUse := setOf(vms), setOf(instances), map[string]bool{}
	for i := range s.Instances {
		inUse[s.Instances[i].Metadata.Namespace] = true
	}
	warn("virtual machines and instances", "no hosts come from there", those(vms, noInstances, true))
	warn("virtual machines", "only running ones come from there", those(vms, noInstances, false))
	warn("instances", "hosts there have no address", those(instances, noVMs, false))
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
