package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// planMigrations picks the VMs to migrate. It writes nothing.
func (f *Fleet) planMigrations(ctx context.Context) error {
	if err := f.checkNode(ctx); err != nil {
		return err
	}
	listing, err := f.Client.List(ctx, virt.VMIs.In(f.opts.Namespace))
	if err != nil {
		return err
	}
	vmis := map[object.Ref]object.Object{}
	for _, vmi := range listing.Items {
		vmis[refOf(vmi)] = vmi
	}
	// Without a selector the VMIs are picked, so that those which have no VirtualMachine leave the node too.
	if f.opts.selector() != "" {
		if listing, err = f.Client.List(ctx, f.selection()); err != nil {
			return err
		}
		if len(listing.Items) == 0 {
			f.warnOfNoMatch()
		}
	}

	for _, picked := range listing.Items {
		vmi, node := vmis[refOf(picked)], f.opts.SourceNode
		if node == "" || vmi.String("status", "nodeName") == node && !vmi.Finished() {
			f.members = append(f.members, f.migrant(refOf(picked), vmi))
		}
	}
	slices.SortFunc(f.members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.ref.Namespace, b.ref.Namespace), cmp.Compare(a.ref.Name, b.ref.Name))
	})
	if slices.ContainsFunc(f.members, func(m *member) bool { return m.rolls }) {
		f.migrations, err = migration.Share(ctx, f.Client, f.opts.Namespace, f.opts.Waiting.PollInterval())
	}
	return err
}

func refOf(o object.Object) object.Ref {
	return virt.VMs.Named(o.Namespace(), o.Name())
}

// checkNode refuses a node that does not exist, which would otherwise look empty.
func (f *Fleet) checkNode(ctx context.Context) error {
	name := f.opts.SourceNode
	if name == "" {
		return nil
	}
	switch node, err := f.Client.Get(ctx, object.Nodes.Named("", name)); {
	case client.IsForbidden(err):
		f.Warnf("cannot tell whether the node %s exists and is cordoned: %v", name, err)
	case err != nil:
		return err
	case node == nil:
		return fmt.Errorf("there is no node %s (source_node)", name)
	case !node.Bool("spec", "unschedulable"):
		f.Warnf("the node %s is schedulable, so VMs may come back to it; cordon it first to keep it empty", name)
	}
	return nil
}

func (f *Fleet) migrant(ref object.Ref, vmi object.Object) *member {
	m := &member{ref: ref, task: f.part()}
	m.work = func(context.Context, *member) error { return nil }
	m.skipped = reasonNotToMove(vmi)
	switch obstacle := unmigratable(vmi); {
	case m.skipped.applies():
	case obstacle != nil && f.opts.OnUnmigratable == stopIt && vmi.Owner(virt.VMs.Kind) != nil:
		m.work, m.stops, m.inRoll = f.stopIfStuck, true, true
	case obstacle != nil:
		// Inside the roll it would stop every run at the same place, though nothing was tried.
		m.work = func(ctx context.Context, m *member) error { return f.leaveBehind(ctx, m, vmi, obstacle) }
	default:
		m.work, m.rolls, m.inRoll = f.migrate, true, true
	}
	return m
}

// reasonNotToMove says why there is no guest that has to move.
func reasonNotToMove(vmi object.Object) skip {
	switch {
	case vmi == nil || vmi.Finished():
		return isStopped
	case vmi.Deleting():
		return skip{reason: "it is shutting down"}
	default:
		return skip{}
	}
}

func (f *Fleet) migrate(ctx context.Context, m *member) error {
	waiting := f.opts.Waiting
	waiting.Wait = waiting.Wait || m.awaited
	result, err := migration.Migrate(ctx, m.task.Within(waiting), m.ref, migration.Goal{SourceNode: f.opts.SourceNode}, f.migrations)
	m.entry.SourceNode, m.entry.TargetNode = result.SourceNode, result.TargetNode
	if m.task.Changes.Changed() || err == nil && result.SourceNode != "" || client.IsOutage(err) {
		return err
	}

	// No migration was begun, which may be because of what has become of the guest since the list.
	vmi, readErr := f.Client.Get(ctx, virt.VMIs.Named(m.ref.Namespace, m.ref.Name))
	if readErr != nil {
		return cmp.Or(err, readErr)
	}
	if m.skipped = reasonNotToMove(vmi); m.skipped.applies() {
		return nil
	}
	// A guest with nowhere to go is never stopped, since a node may be cordoned only for the moment.
	stranded := errors.Is(err, migration.ErrNoNode)
	if m.inRoll = migration.Obstacle(vmi) == nil && !stranded; stranded && f.opts.OnUnmigratable == skipIt {
		return f.leaveBehind(ctx, m, vmi, errors.Unwrap(err))
	}
	if obstacle := unmigratable(vmi); obstacle != nil && err != nil {
		return f.leaveBehind(ctx, m, vmi, obstacle)
	}
	return err
}
