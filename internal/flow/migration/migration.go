// Package migration live-migrates a VM, or cancels its migration.
package migration

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

// maxRounds bounds how often others' migrations may get in first.
const maxRounds = 8

// Result is what became of one VM. It is meaningful after a failure too.
type Result struct {
	// The node that the guest was on. Empty if it was not running.
	SourceNode string `json:"source_node"`
	// The node that the guest is on, or is going to. It equals `source_node` if the guest stays, and is empty while
	// the scheduler has yet to choose.
	TargetNode string `json:"target_node"`
	// The VirtualMachineInstanceMigration that the task made, joined or cancelled. Empty if there was none.
	Migration object.Object `json:"result"`
	task.Timing
}

// move is the state of one Migrate or Cancel.
type move struct {
	*task.Task
	ref    object.Ref
	goal   Goal
	result Result
	// shared is nil for a VM that moves alone.
	shared *Shared

	vmi, migration object.Object
}

// Migrate brings a VM to the goal, joining a migration that is under way. ref names a VirtualMachine, or an
// VMI that has none. shared is nil for a VM that moves alone.
func Migrate(ctx context.Context, t *task.Task, ref object.Ref, goal Goal, shared *Shared) (Result, error) {
	m := &move{Task: t, ref: ref, goal: goal, shared: shared}
	// If the mirror is behind, KubeVirt refuses a second migration, and the next round asks the server.
	idle := m.shared.showsIdle(m.ref)
	for range maxRounds {
		if again, err := m.round(ctx, idle); !again || err != nil {
			return m.report(), explainRefusal(err)
		}
		idle = false
	}
	return m.report(), fmt.Errorf("cannot migrate %s: other migrations keep starting first", m.ref)
}

// Cancel aborts a VM's migration, if one is under way.
func Cancel(ctx context.Context, t *task.Task, ref object.Ref) (Result, error) {
	m := &move{Task: t, ref: ref}
	active, err := m.read(ctx)
	if active == nil || err != nil {
		return m.report(), explainRefusal(err)
	}
	m.migration = active
	if _, err = m.Delete(ctx, m.migrationRef(), active, nil); err != nil || !m.Waits() {
		return m.report(), explainRefusal(err)
	}
	if err = m.UntilGone(ctx, m.migrationRef(), active); err == nil {
		err = m.readVMI(ctx)
	}
	if err == nil && m.result.TargetNode != "" && m.result.TargetNode != m.result.SourceNode {
		m.Warnf("%s had reached the node %s before its migration could be cancelled", ref, m.result.TargetNode)
	}
	return m.report(), err
}

// UnderWay returns a VM's migration that has not ended, or nil.
func UnderWay(ctx context.Context, t *task.Task, ref object.Ref) (active object.Object, err error) {
	if err := ref.Validate(); err != nil {
		return nil, err
	}
	query := virt.Migrations.In(ref.Namespace)
	if len(validation.IsValidLabelValue(ref.Name)) == 0 {
		query.LabelSelector = kubevirtv1.MigrationSelectorLabel + "=" + ref.Name
	}
	listing, err := t.Client.List(ctx, query)
	if err != nil {
		return nil, err
	}
	for _, migration := range listing.Items {
		if isMoving(migration, ref) {
			active = migration
		}
	}
	return active, nil
}

func (m *move) report() Result {
	m.result.Migration, m.result.Timing = m.Redactor.Object(m.migration), m.Timing()
	return m.result
}

func (m *move) migrationRef() object.Ref {
	return virt.Migrations.Named(m.ref.Namespace, m.migration.Name())
}

// read returns the migration under way, if any. It reads the VMI last, so that one which has just ended shows there.
func (m *move) read(ctx context.Context) (active object.Object, err error) {
	if active, err = UnderWay(ctx, m.Task, m.ref); err != nil {
		return nil, err
	}
	return active, m.readVMI(ctx)
}

func isMoving(migration object.Object, ref object.Ref) bool {
	return migration.Namespace() == ref.Namespace && migration.String("spec", "vmiName") == ref.Name && !ended(migration)
}

func (m *move) readVMI(ctx context.Context) (err error) {
	if m.vmi, err = m.Client.Get(ctx, virt.VMIs.Named(m.ref.Namespace, m.ref.Name)); err == nil && m.vmi == nil {
		if _, err = m.Require(ctx, m.ref); err == nil && m.Predicted().Has(virt.VMIs.Named(m.ref.Namespace, m.ref.Name)) {
			err = m.NotFound(virt.VMIs.Named(m.ref.Namespace, m.ref.Name))
		}
	}
	m.result.SourceNode, m.result.TargetNode = cmp.Or(m.result.SourceNode, nodeOf(m.vmi)), nodeOf(m.vmi)
	return err
}

// round makes one attempt. idle says that no migration is thought to be under way.
func (m *move) round(ctx context.Context, idle bool) (again bool, err error) {
	var active object.Object
	if idle {
		err = m.readVMI(ctx)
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
	name := object.GenerateName(m.ref.Name + "-migration-")
	m.migration, err = m.Create(ctx, virt.Migrations.Named(m.ref.Namespace, name), object.Object{"spec": map[string]any(spec)})
	if err != nil {
		if virt.MigrationInFlight.In(client.AsError(err).Status.Message) {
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
	if !serves && !task.LeftRunning(err) {
		return true, nil // How it ended does not matter, only where the VM is now.
	}
	return false, err
}

// spec checks that the VMI can go, and returns the spec of its migration.
func (m *move) spec(ctx context.Context) (object.Object, error) {
	spec := object.Object{"vmiName": m.ref.Name}
	if m.goal.TargetNode == "" {
		return spec, Check(ctx, m.Task, m.vmi)
	}
	node, err := checkTarget(ctx, m.Task, m.vmi, m.goal.TargetNode)
	spec.Set(cmp.Or(node.Label(corev1.LabelHostname), m.goal.TargetNode), "addedNodeSelector", corev1.LabelHostname)
	return spec, err
}

// explainRefusal says what to do when the cluster refuses a request about migrations.
func explainRefusal(err error) error {
	refusal := client.AsError(err).Status
	if client.IsForbidden(err) && wording.NotAllowed.In(refusal.Message) && refusal.Details != nil && refusal.Details.Kind == virt.Migrations.Plural {
		return fmt.Errorf("%w; from KubeVirt 1.5, the roles admin and edit do not allow migrations: "+
			"have an administrator bind the ClusterRole kubevirt.io:migrate", err)
	}
	return err
}

func (m *move) await(ctx context.Context) error {
	var err error
	if m.shared != nil {
		m.migration, err = m.shared.await(ctx, m.Task, m.migrationRef(), m.migration)
	} else {
		m.migration, err = m.Until(ctx, m.migrationRef(), m.migration, "succeed", status.Migration)
	}
	if task.LeftRunning(err) && !ended(m.migration) {
		return fmt.Errorf("%w; the migration is still running: run the task again to rejoin it, or stop it with kubevirt_vm_migrate's state: cancelled", err)
	}
	state := status.MigrationState(m.migration, m.vmi)
	if err == nil && state.Bool("completed") {
		m.result.TargetNode = state.String("targetNode")
		return nil
	}
	readErr := m.readVMI(ctx)
	if err != nil && readErr == nil && m.result.TargetNode != "" {
		return fmt.Errorf("%w; the migration is over, and the guest is on the node %s", err, m.result.TargetNode)
	}
	return errors.Join(err, readErr)
}
