package info

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/summary"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// source is a kind that a summary draws on.
type source struct {
	query object.Query
	// lacking is what the summary is without it, and needed says whether a VM has any use for it.
	lacking string
	needed  func(vm object.Object) bool
}

func sources(opts *Options) []source {
	stoppedWith := func(kind object.Resource) func(object.Object) bool {
		return func(vm object.Object) bool {
			return vm.Get("spec", "instancetype") != nil && !vmspec.HasGuest(vm) && summary.InstancetypeKind(vm) == kind
		}
	}
	revisions := virt.Revisions.In(opts.Namespace)
	revisions.LabelSelector = "instancetype.kubevirt.io/object-kind in (" + virt.Instancetypes.Kind + "," + virt.ClusterInstancetypes.Kind + ")"
	const noSize = "may lack the vCPUs and memory of stopped VMs that have an instancetype"
	return []source{
		{virt.VMIs.Named(opts.Namespace, opts.Name).Query(), "lacks what the running guests have", vmspec.HasGuest},
		{object.PVCs.In(opts.Namespace), "lacks the present sizes and classes of disks", func(vm object.Object) bool {
			return slices.ContainsFunc(vmspec.Volumes(vm), func(volume object.Object) bool { return vmspec.PVCOf(volume) != "" })
		}},
		{virt.ClusterInstancetypes.In(""), noSize, stoppedWith(virt.ClusterInstancetypes)},
		{virt.Instancetypes.In(opts.Namespace), noSize, stoppedWith(virt.Instancetypes)},
		{revisions, "goes by instancetypes as they are now, not as KubeVirt has pinned them", func(vm object.Object) bool {
			return !vmspec.HasGuest(vm) && summary.Revision(vm) != ""
		}},
		{object.Nodes.In(""), "shows a pending nodeSelector or affinity only where that names nodes", func(vm object.Object) bool {
			spec := vm.Map("spec", "template", "spec")
			edited := vm.Int("status", "observedGeneration") != vm.Generation()
			return vmspec.HasGuest(vm) && edited && (spec["nodeSelector"] != nil || spec["affinity"] != nil)
		}},
	}
}

// Summarize reports on VMs. It lists each related kind once, however many they are, and only if one of them needs it.
func Summarize(ctx context.Context, t *task.Task, opts *Options, vms []object.Object) ([]summary.VM, error) {
	needed := slices.DeleteFunc(sources(opts), func(s source) bool { return !slices.ContainsFunc(vms, s.needed) })
	found := make([][]object.Object, len(needed))
	group, ctx := errgroup.WithContext(ctx)
	for i, s := range needed {
		group.Go(guard.Panics(func() (err error) {
			if found[i], err = t.Client.Find(ctx, s.query); client.IsForbidden(err) {
				t.Warnf("the summary %s, since it needs the permission to read %s: %v", s.lacking, s.query.Plural, err)
				return nil
			}
			return err
		}))
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	related := summary.Index{}
	for i, s := range needed {
		related.Add(s.query.Kind, found[i])
	}
	lines := make([]summary.VM, len(vms))
	for i, vm := range vms {
		lines[i] = summary.Of(vm, related)
	}
	return lines, nil
}
