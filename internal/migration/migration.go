// Package migration live-migrates a virtual machine, or cancels its migration.
package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/operation"
)

// maxRounds bounds how often others' migrations may get in first.
const maxRounds = 8

// Result is what became of one machine. It is meaningful after a failure too.
type Result struct {
	// The node that the guest was on. Empty if it was not running.
	SourceNode string `json:"source_node"`
	// The node that the guest is on, or is going to. It equals `source_node` if the guest stays, and is empty while
	// the scheduler has yet to choose.
	TargetNode string `json:"target_node"`
	// The VirtualMachineInstanceMigration that the task made, joined or cancelled. Empty if there was none.
	Migration object.Object `json:"result"`
}

// move is the state of one Migrate or Cancel.
type move struct {
	*daytwo.Task
	ref    cluster.Ref
	goal   Goal
	result Result
	// shared is nil for a machine that moves alone.
	shared *Shared

	vmi, migration object.Object
}

// Migrate brings a machine to the goal, joining a migration that is under way. ref names a VirtualMachine, or an
// instance that has none.
func Migrate(ctx context.Context, task *daytwo.Task, ref cluster.Ref, goal Goal) (Result, error) {
	return (&move{Task: task, ref: ref, goal: goal}).run(ctx)
}

func (m *move) run(ctx context.Context) (Result, error) {
	// If the mirror is behind, KubeVirt refuses a second migration, and the next round asks the server.
	idle := m.shared.showsIdle(m.ref)
	for range maxRounds {
		if again, err := m.round(ctx, idle); !again || err != nil {
			return m.report(), err
		}
		idle = false
	}
	return m.report(), fmt.Errorf("cannot migrate %s: other migrations keep starting first", m.ref)
}

// Cancel aborts a machine's migration, if one is under way.
func Cancel(ctx context.Context, task *daytwo.Task, ref cluster.Ref) (Result, error) {
	m := &move{Task: task, ref: ref}
	active, err := m.read(ctx)
	if active == nil || err != nil {
		return m.report(), err
	}
	m.migration = active
	if _, err = m.Delete(ctx, m.migrationRef(), active, nil); err != nil || !m.Waits() {
		return m.report(), err
	}
	if err = m.Waiter.UntilGone(ctx, m.Client, m.migrationRef(), active.UID()); err == nil {
		err = m.readInstance(ctx)
	}
	if err == nil && m.result.TargetNode != "" && m.result.TargetNode != m.result.SourceNode {
		m.Warnf("%s had reached the node %s before its migration could be cancelled", ref, m.result.TargetNode)
	}
	return m.report(), err
}

func (m *move) report() Result {
	m.result.Migration = m.View.Object(m.migration)
	return m.result
}

func (m *move) migrationRef() cluster.Ref {
	return cluster.Migrations.Named(m.ref.Namespace, m.migration.Name())
}

// read returns the migration under way, if any. It reads the instance last, so that one which has just ended shows there.
func (m *move) read(ctx context.Context) (active object.Object, err error) {
	if err := m.ref.Validate(); err != nil {
		return nil, err
	}
	query := cluster.Migrations.In(m.ref.Namespace)
	if len(validation.IsValidLabelValue(m.ref.Name)) == 0 {
		query.LabelSelector = kubevirtv1.MigrationSelectorLabel + "=" + m.ref.Name
	}
	listing, err := m.Client.List(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, migration := range listing.Items {
		if isMoving(migration, m.ref) {
			active = migration
		}
	}
	return active, m.readInstance(ctx)
}

func isMoving(migration object.Object, ref cluster.Ref) bool {
	return migration.Namespace() == ref.Namespace && migration.String("spec", "vmiName") == ref.Name && !ended(migration)
}

func (m *move) readInstance(ctx context.Context) (err error) {
	if m.vmi, err = m.Client.Get(ctx, cluster.VirtualMachineInstances.Named(m.ref.Namespace, m.ref.Name)); err == nil && m.vmi == nil {
		_, err = m.Require(ctx, m.ref)
	}
	m.result.SourceNode, m.result.TargetNode = cmp.Or(m.result.SourceNode, nodeOf(m.vmi)), nodeOf(m.vmi)
	return err
}

// round makes one attempt. idle says that no migration is thought to be under way.
func (m *move) round(ctx context.Context, idle bool) (again bool, err error) {
	var active object.Object
	if idle {
		err = m.readInstance(ctx)
	} else {
		active, err = m.read(ctx)
	}
	switch {
	case err != nil:
		return false, err
	case active != nil:
		return m.join(ctx, active)
	case m.goal.metOn(nodeOf(m.vmi)):
		return false, nil
	}

	spec, err := m.spec(ctx)
	if err != nil {
		return false, fmt.Errorf("cannot migrate %s: %w", m.ref, err)
	}
	name := converge.GenerateName(m.ref.Name + "-migration-")
	m.migration, err = m.Create(ctx, cluster.Migrations.Named(m.ref.Namespace, name), object.Object{"spec": map[string]any(spec)})
	if err != nil {
		if strings.Contains(cluster.AsError(err).Status.Message, "in-flight migration") {
			return true, nil
		}
		return false, err
	}
	m.result.TargetNode = m.goal.TargetNode
	if !m.Waits() {
		return false, nil
	}
	if err := m.await(ctx); err != nil {
		return false, err
	}
	if wanted := m.goal.TargetNode; wanted != "" && m.result.TargetNode != wanted {
		return false, fmt.Errorf("%s was migrated to the node %s, not to %s; check its nodeSelector", m.ref, m.result.TargetNode, wanted)
	}
	return false, nil
}

// join follows a migration that the task did not start. One that may end elsewhere is waited for even without wait.
func (m *move) join(ctx context.Context, active object.Object) (again bool, err error) {
	met, serves := m.goal.metOn(nodeOf(m.vmi)), m.goal.servedBy(active, m.vmi)
	m.migration, m.result.TargetNode = active, destination(active, m.vmi)
	if serves && !m.Waiting.Wait {
		return false, nil
	}
	if !met {
		m.Record(m.ref.String(), object.Object{"node": nodeOf(m.vmi)}, object.Object{"node": cmp.Or(m.goal.TargetNode, "another")})
	}
	if m.CheckMode {
		return false, nil
	}
	err = m.await(ctx)
	if !serves && !daytwo.LeftRunning(err) {
		return true, nil // How it ended does not matter, only where the machine is now.
	}
	return false, err
}

// spec checks that the instance can go, and returns the spec of its migration.
func (m *move) spec(ctx context.Context) (object.Object, error) {
	if err := Obstacle(m.vmi); err != nil {
		return nil, err
	}
	spec := object.Object{"vmiName": m.ref.Name}
	if m.goal.TargetNode == "" {
		return spec, nil
	}
	// The label usually repeats the node's name, which has to do for an identity that may not read nodes.
	hostname := m.goal.TargetNode
	switch node, err := m.Client.Get(ctx, cluster.Nodes.Named("", m.goal.TargetNode)); {
	case cluster.IsForbidden(err):
	case err != nil:
		return nil, err
	case node == nil:
		return nil, fmt.Errorf("there is no node %s (target_node)", m.goal.TargetNode)
	default:
		if err := misfit(m.vmi, node); err != nil {
			return nil, err
		}
		hostname = cmp.Or(node.Label(corev1.LabelHostname), hostname)
	}
	spec.Set(hostname, "addedNodeSelector", corev1.LabelHostname)
	return spec, nil
}

func (m *move) await(ctx context.Context) error {
	var err error
	if m.shared != nil {
		m.migration, err = m.shared.await(ctx, m.Task, m.migrationRef(), m.migration)
	} else {
		m.migration, err = m.Until(ctx, m.migrationRef(), m.migration, "succeed", operation.Migration)
	}
	if daytwo.LeftRunning(err) && !ended(m.migration) {
		return fmt.Errorf("%w; the migration is still running: run the task again to rejoin it, or stop it with kubevirt_vm_migrate's state: cancelled", err)
	}
	state := stateOf(m.migration, m.vmi)
	if err == nil && state.Bool("completed") {
		m.result.TargetNode = state.String("targetNode")
		return nil
	}
	readErr := m.readInstance(ctx)
	if err != nil && readErr == nil && m.result.TargetNode != "" {
		return fmt.Errorf("%w; the migration is over, and the guest is on the node %s", err, m.result.TargetNode)
	}
	return errors.Join(err, readErr)
}
