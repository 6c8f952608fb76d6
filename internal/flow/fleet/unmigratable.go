package fleet

import (
	"context"
	"errors"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

// Policy is the on_unmigratable option.
type Policy string

// The policies, beside failing.
const (
	skipIt Policy = "skip"
	stopIt Policy = "stop"
)

// WayBack is the entry of vms that starts a VM as it ran before the task stopped it.
type WayBack struct {
	// Name of the VM.
	Name string `json:"name"`
	// Its namespace.
	Namespace string `json:"namespace"`
	// Always `started`.
	State power.State `json:"state"`
	// The run strategy that it had.
	RunStrategy kubevirtv1.VirtualMachineRunStrategy `json:"run_strategy,omitzero"`
	// Returned in place of `run_strategy` for a VM that had `spec.running`.
	Running bool `json:"running,omitzero"`
}

func wayBackOf(vm object.Object) *WayBack {
	back := &WayBack{Name: vm.Name(), Namespace: vm.Namespace(), State: power.Started}
	switch strategy := status.RunStrategy(vm); {
	case vm.Bool("spec", "running"):
		back.Running = true
	// KubeVirt sets this one itself, for as long as a VM arrives from another cluster.
	case strategy != kubevirtv1.RunStrategyWaitAsReceiver:
		back.RunStrategy = strategy
	}
	return back
}

// unmigratable says why a guest cannot move, or is nil. One that is still starting may well run when its batch comes.
func unmigratable(vmi object.Object) error {
	if obstacle := migration.Obstacle(vmi); !errors.Is(obstacle, migration.ErrNotRunning) {
		return obstacle
	}
	return nil
}

// leaveBehind does what on_unmigratable says with a guest that cannot move.
func (f *Fleet) leaveBehind(ctx context.Context, m *member, vmi object.Object, obstacle error) error {
	switch {
	case f.opts.OnUnmigratable == skipIt:
		m.skipped = skip{reason: obstacle.Error()}
		m.task.Warnf("%s stays on the node %s: %v", m.ref, vmi.String("status", "nodeName"), obstacle)
		return nil
	case f.opts.OnUnmigratable != stopIt:
		return fmt.Errorf("cannot migrate %s: %w", m.ref, obstacle)
	case vmi.Owner(virt.VMs.Kind) == nil:
		return fmt.Errorf("cannot migrate %s: %w; it is not stopped, because a VMI without a VM could not be started again", vmi.Title(), obstacle)
	default:
		m.skipped = skip{reason: "it had to be stopped: " + obstacle.Error()}
		return f.stop(ctx, m)
	}
}

// stopIfStuck looks at a guest again before it is stopped, which may be hours after the list.
func (f *Fleet) stopIfStuck(ctx context.Context, m *member) error {
	vmi, err := f.Client.Get(ctx, virt.VMIs.Named(m.ref.Namespace, m.ref.Name))
	if err != nil {
		return err
	}
	if m.skipped = reasonNotToMove(vmi); m.skipped.applies() || vmi.String("status", "nodeName") != f.opts.SourceNode {
		return nil
	}
	if obstacle := unmigratable(vmi); obstacle != nil {
		return f.leaveBehind(ctx, m, vmi, obstacle)
	}
	return f.migrate(ctx, m)
}

func (f *Fleet) stop(ctx context.Context, m *member) error {
	vm, err := m.task.Require(ctx, m.ref)
	if err != nil {
		return err
	}
	options := f.optionsFor(m.ref.Namespace, m.ref.Name)
	options["state"] = string(power.Stopped)
	stopping, err := f.memberFrom("", options)
	if err != nil {
		return err
	}
	stopping.task, stopping.awaited = m.task, m.awaited
	err = f.runJob(ctx, stopping)
	m.entry.SourceNode = f.opts.SourceNode
	// Also after a wait that timed out: the guest is going down all the same.
	if m.task.Changes.Changed() {
		m.wayBack = wayBackOf(vm)
	}
	return err
}
