// Package kubevirt_fleet creates, changes, powers, restarts or migrates many virtual machines in one task.
//
// `vms` lists them, each with the options of `kubevirt_vm`. Or `label_selectors` picks existing ones for a power
// state, or `source_node` with `state: migrated` empties a node.
//
// Every entry is validated before the first write. One failure neither hides nor undoes the others, and running the
// task again finishes the rest. Restarts and migrations roll in batches. `wait_timeout` is for each machine, from its turn on.
package kubevirt_fleet

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/fleet"
	"virtgo.kubevirt/internal/view"
)

type options struct {
	Fleet      fleet.Options              `option:",group"`
	Validation converge.ValidationOptions `option:",group"`
	Output     view.ReadOptions           `option:",group"`
	Connection connection.Options         `option:",group"`
}

// Module declares kubevirt_fleet.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_fleet", Defaults: map[string]any{"wait": true, "wait_timeout": 600}}, run)
}

func run(ctx context.Context, task *ansible.Task, opts *options, result *fleet.Result) error {
	task.EditInvocation(view.MaskArguments)
	result.VMs = []fleet.Entry{}
	prepared, err := fleet.Prepare(task, opts.Fleet)
	if err != nil {
		return err
	}
	// The result holds no objects, and diffs are always masked.
	writer, err := converge.Open(task, opts.Connection, view.Options{ReadOptions: opts.Output})
	if err != nil {
		return err
	}
	writer.FieldValidation = opts.Validation.FieldValidation
	return prepared.Run(ctx, writer, result)
}
