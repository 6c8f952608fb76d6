package inventory

import (
	"context"
	"maps"
	"slices"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// addPartners adds to a listing the VMs or VMIs that the label selector passed over although it picked the other of the pair.
func (f *fetcher) addPartners(ctx context.Context, l *listing[vm], kind object.Resource, missing map[key]bool) error {
	names := map[string][]string{}
	for wanted := range missing {
		if l.readable && !slices.Contains(l.forbidden, wanted.namespace) {
			names[wanted.namespace] = append(names[wanted.namespace], wanted.name)
		}
	}
	var all listing[vm]
	query, namespaces := kind.In(""), slices.Sorted(maps.Keys(names))
	if len(namespaces) == 1 && len(names[namespaces[0]]) == 1 {
		query.Name = names[namespaces[0]][0]
	}
	var err error
	if l.clusterWide && len(namespaces) > concurrentLists {
		all.items, err = client.ListAs[vm](ctx, f.client, query)
	} else {
		err = all.readEach(ctx, f.client, query, namespaces, false)
	}
	for i := range all.items {
		if missing[all.items[i].key()] {
			l.items = append(l.items, all.items[i])
		}
	}
	return err
}

// join gives each VM that the label selector picked its VMI, and each VMI its VM.
func (f *fetcher) join(ctx context.Context, vms, vmis *listing[vm], vmKind, vmiKind object.Resource) error {
	withoutVMI, withoutVM := unpaired(vms.items, vmis.items), unpaired(vmis.items, vms.items)
	if err := f.addPartners(ctx, vmis, vmiKind, withoutVMI); err != nil {
		return err
	}
	return f.addPartners(ctx, vms, vmKind, withoutVM)
}

func unpaired(these, others []vm) map[key]bool {
	alone := make(map[key]bool, len(these))
	for i := range these {
		alone[these[i].key()] = true
	}
	for i := range others {
		delete(alone, others[i].key())
	}
	return alone
}
