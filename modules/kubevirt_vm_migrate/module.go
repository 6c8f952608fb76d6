// Package kubevirt_vm_migrate live-migrates a VM to another node.
//
// With `target_node` or `source_node` the task changes nothing if the guest is already where it should be. Without
// either it is an action, and migrates each time. A migration that is under way is joined.
//
// A VM that cannot be migrated fails the task beforehand, with KubeVirt's reason. A timeout leaves the
// migration running, and says so.
package kubevirt_vm_migrate

import (
	"context"
	"errors"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

type options struct {
	// Name of the VM, or of a VMI that has none.
	VM string `option:"vm,required"`
	// Namespace of the VM.
	Namespace string `option:"namespace,required"`
	// `cancelled` aborts the migration that is under way, if there is one.
	State string `option:"state" default:"migrated" choices:"migrated,cancelled"`
	// The node that the guest is to be on. It has to satisfy the VM's own node selector and affinity.
	TargetNode string `option:"target_node,keep_blank" only:"state=migrated"`
	// The node that the guest is to be off. A VM that is stopped or elsewhere is left alone.
	SourceNode string `option:"source_node,keep_blank" only:"state=migrated"`

	Common task.Options `option:",group"`
}

func (*options) Rules() ansible.Rules {
	return ansible.Rules{MutuallyExclusive: [][]string{{"target_node", "source_node"}}}
}

// Module declares kubevirt_vm_migrate.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_migrate"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *migration.Result) error {
	goal := migration.Goal{TargetNode: opts.TargetNode, SourceNode: opts.SourceNode}
	// An empty variable would otherwise turn "be there" into "move every time".
	if goal == (migration.Goal{}) && (runner.Given("target_node") || runner.Given("source_node")) {
		return errors.New("target_node or source_node is empty: name a node, or leave the option out to migrate to any")
	}
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	ref := virt.VMs.Named(opts.Namespace, opts.VM)
	if opts.State == "cancelled" {
		*out, err = migration.Cancel(ctx, t, ref)
	} else {
		*out, err = migration.Migrate(ctx, t, ref, goal, nil)
	}
	return err
}
