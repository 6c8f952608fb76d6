package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/migration"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vmstate"
)

// planMigrations picks the machines to migrate. It writes nothing.
func (f *Fleet) planMigrations(ctx context.Context) error {
	if err := f.checkNode(ctx); err != nil {
		return err
	}
	listing, err := f.writer.Client.List(ctx, cluster.VirtualMachineInstances.In(f.opts.Namespace))
	if err != nil {
		return err
	}
	instances := map[cluster.Ref]object.Object{}
	for _, vmi := range listing.Items {
		instances[refOf(vmi)] = vmi
	}
	// Without a selector the instances are picked, so that those which have no VirtualMachine leave the node too.
	if f.opts.selector() != "" {
		if listing, err = f.writer.Client.List(ctx, f.selection()); err != nil {
			return err
		}
		if len(listing.Items) == 0 {
			f.warnOfNoMatch()
		}
	}

	for _, picked := range listing.Items {
		vmi, node := instances[refOf(picked)], f.opts.SourceNode
		if node == "" || vmi.String("status", "nodeName") == node && !vmstate.Finished(vmi) {
			f.members = append(f.members, f.migrant(refOf(picked), vmi))
		}
	}
	slices.SortFunc(f.members, func(a, b *member) int {
		return cmp.Or(cmp.Compare(a.ref.Namespace, b.ref.Namespace), cmp.Compare(a.ref.Name, b.ref.Name))
	})
	if slices.ContainsFunc(f.members, func(m *member) bool { return m.rolls }) {
		f.migrations, err = migration.Share(ctx, f.writer.Client, f.opts.Namespace, f.opts.Waiting.PollInterval())
	}
	return err
}

func refOf(o object.Object) cluster.Ref {
	return cluster.VirtualMachines.Named(o.Namespace(), o.Name())
}

// checkNode refuses a node that does not exist, which would otherwise look empty.
func (f *Fleet) checkNode(ctx context.Context) error {
	name := f.opts.SourceNode
	if name == "" {
		return nil
	}
	switch node, err := f.writer.Client.Get(ctx, cluster.Nodes.Named("", name)); {
	case cluster.IsForbidden(err):
		f.task.Warn(fmt.Sprintf("cannot tell whether the node %s exists and is cordoned: %v", name, err))
	case err != nil:
		return err
	case node == nil:
		return fmt.Errorf("there is no node %s (source_node)", name)
	case !node.Bool("spec", "unschedulable"):
		f.task.Warn(fmt.Sprintf("the node %s is schedulable, so virtual machines may come back to it; cordon it first to keep it empty", name))
	}
	return nil
}

func (f *Fleet) migrant(ref cluster.Ref, vmi object.Object) *member {
	m := f.newMember(ref)
	m.work = func(context.Context, *member) error { return nil }
	m.skipped = reasonNotToMove(vmi)
	switch obstacle := migration.Obstacle(vmi); {
	case m.skipped != "":
	// A guest that is still starting may well run when its batch comes.
	case obstacle != nil && !errors.Is(obstacle, migration.ErrNotRunning):
		// Inside the roll it would stop every run at the same place, though nothing was tried.
		m.work = func(context.Context, *member) error { return fmt.Errorf("cannot migrate %s: %w", ref, obstacle) }
	default:
		m.work, m.rolls, m.inRoll = f.migrate, true, true
	}
	return m
}

// reasonNotToMove says why there is no guest that has to move, or returns "".
func reasonNotToMove(vmi object.Object) string {
	switch {
	case vmi == nil || vmstate.Finished(vmi):
		return isStopped
	case vmi.Deleting():
		return "it is shutting down"
	default:
		return ""
	}
}

func (f *Fleet) migrate(ctx context.Context, m *member) error {
	waiting := f.opts.Waiting
	waiting.Wait = waiting.Wait || m.awaited
	task := daytwo.New(f.writerOf(m), waiting, f.progressOf(m))
	result, err := f.migrations.Migrate(ctx, task, m.ref, migration.Goal{SourceNode: f.opts.SourceNode})
	m.entry.SourceNode, m.entry.TargetNode = result.SourceNode, result.TargetNode
	if m.log.Changed() || err == nil && result.SourceNode != "" || cluster.IsOutage(err) {
		return err
	}

	// No migration was begun, which may be because of what has become of the guest since the list.
	vmi, readErr := f.writer.Client.Get(ctx, cluster.VirtualMachineInstances.Named(m.ref.Namespace, m.ref.Name))
	if readErr != nil {
		return cmp.Or(err, readErr)
	}
	if m.skipped = reasonNotToMove(vmi); m.skipped != "" {
		return nil
	}
	m.inRoll = migration.Obstacle(vmi) == nil
	return err
}
