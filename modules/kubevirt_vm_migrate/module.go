// Package kubevirt_vm_migrate live-migrates a virtual machine to another node.
//
// With `target_node` or `source_node` the task changes nothing if the guest is already where it should be. Without
// either it is an action, and migrates each time. A migration that is under way is joined.
//
// A machine that cannot be migrated fails the task beforehand, with KubeVirt's reason. A timeout leaves the
// migration running, and says so.
package kubevirt_vm_migrate

import (
	"context"
	"errors"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/migration"
)

type options struct {
	// Name of the virtual machine, or of an instance that has none.
	VM string `option:"vm,required"`
	// Namespace of the virtual machine.
	Namespace string `option:"namespace,required"`
	// `cancelled` aborts the migration that is under way, if there is one.
	State string `option:"state" default:"migrated" choices:"migrated,cancelled"`
	// The node that the guest is to be on. It has to satisfy the machine's own node selector and affinity.
	TargetNode string `option:"target_node"`
	// The node that the guest is to be off. A machine that is stopped or elsewhere is left alone.
	SourceNode string `option:"source_node"`

	Common daytwo.Options `option:",group"`
}

func (*options) Rules() ansible.Rules {
	return ansible.Rules{MutuallyExclusive: [][]string{{"target_node", "source_node"}}}
}

type result struct {
	migration.Result
	daytwo.Timing
}

// Module declares kubevirt_vm_migrate.
func Module() ansible.Module { return ansible.Define(daytwo.Spec("kubevirt_vm_migrate"), run) }

func run(ctx context.Context, ansibleTask *ansible.Task, opts *options, out *result) error {
	goal := migration.Goal{TargetNode: opts.TargetNode, SourceNode: opts.SourceNode}
	// An empty variable would otherwise turn "be there" into "move every time".
	if goal == (migration.Goal{}) && (ansibleTask.Given("target_node") || ansibleTask.Given("source_node")) {
		return errors.New("target_node or source_node is empty: name a node, or leave the option out to migrate to any")
	}
	task, err := daytwo.Open(ansibleTask, opts.Common)
	if err != nil {
		return err
	}
	ref := cluster.VirtualMachines.Named(opts.Namespace, opts.VM)
	if opts.State == "cancelled" {
		out.Result, err = migration.Cancel(ctx, task, ref)
	} else {
		out.Result, err = migration.Migrate(ctx, task, ref, goal)
	}
	out.Timing = task.Timing()
	return err
}
