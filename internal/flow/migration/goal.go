package migration

import (
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/placement"
	"virtgo.kubevirt/internal/virt/status"
)

// ErrNotRunning is the cause when there is no guest to migrate.
var ErrNotRunning = errors.New("it is not running")

// Goal says where a VM is to be. The zero value asks for one migration, to any node.
type Goal struct {
	// TargetNode is the node to be on, and SourceNode the one not to be on.
	TargetNode, SourceNode string
}

// metOn reports whether a VM on that node, or on none for "", may stay.
func (g Goal) metOn(node string) bool {
	if g.TargetNode != "" {
		return node == g.TargetNode
	}
	return g.SourceNode != "" && node != g.SourceNode
}

// servedBy reports whether a migration under way is known to end where the goal wants the VM.
func (g Goal) servedBy(migration, vmi object.Object) bool {
	switch destination := destination(migration, vmi); {
	case migration.Deleting():
		return false
	case g.TargetNode != "":
		return destination == g.TargetNode
	default:
		return !g.metOn(nodeOf(vmi)) || destination != "" && destination != g.SourceNode
	}
}

// nodeOf returns the node that the guest is on, or "".
func nodeOf(vmi object.Object) string {
	if vmi.Finished() {
		return ""
	}
	return vmi.String("status", "nodeName")
}

// destination returns the node that a migration goes to, or "" while that is open.
func destination(migration, vmi object.Object) string {
	if node := status.MigrationState(migration, vmi).String("targetNode"); node != "" {
		return node
	}
	return migration.String("spec", "addedNodeSelector", corev1.LabelHostname)
}

func ended(migration object.Object) bool {
	phase := kubevirtv1.VirtualMachineInstanceMigrationPhase(migration.String("status", "phase"))
	return phase == kubevirtv1.MigrationSucceeded || phase == kubevirtv1.MigrationFailed
}

// Obstacle says why a VMI, which may be missing, cannot be migrated at all, or returns nil.
func Obstacle(vmi object.Object) error {
	rules, err := placement.RulesOf(vmi)
	switch {
	case vmi == nil || vmi.Finished():
		return ErrNotRunning
	case vmi.Deleting():
		return fmt.Errorf("%w: it is shutting down", ErrNotRunning)
	case status.Phase(vmi) != kubevirtv1.Running:
		return fmt.Errorf("%w yet: %s", ErrNotRunning, status.VMIReady(vmi).Summary)
	case live.Immovable(vmi) != "":
		return errors.New(live.Immovable(vmi))
	case rules.Pinned() != "":
		return fmt.Errorf("its %s ties it to the node %s", rules.Pinned(), nodeOf(vmi))
	default:
		return err
	}
}
