// Package kubevirt_fleet creates, changes, powers, restarts or migrates many VMs in one task.
//
// `vms` lists them, each with the options of `kubevirt_vm`. Or `label_selectors` picks existing ones for an edit or a
// power state, or `source_node` with `state: migrated` empties a node.
//
// Every entry is validated before the first write. One failure neither hides nor undoes the others, and running the
// task again finishes the rest. Restarts and migrations roll in batches. `wait_timeout` is for each VM, from its turn on.
package kubevirt_fleet

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/fleet"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Fleet      fleet.Options           `option:",group"`
	Validation apply.ValidationOptions `option:",group"`
	Output     redact.ReadOptions      `option:",group"`
	Connection config.Options          `option:",group"`
}

// Module declares kubevirt_fleet.
func Module() ansible.Module {
	return ansible.Define(task.Spec("kubevirt_fleet"), run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, result *fleet.Result) error {
	task.HideArguments(runner)
	result.VMs = []fleet.Entry{}
	if runner.Given("source_node") {
		result.Stopped = []fleet.WayBack{}
	}
	prepared, err := fleet.Prepare(runner, opts.Fleet)
	if err != nil {
		return err
	}
	// The result holds no objects, and diffs are always masked.
	t, err := task.Open(runner, task.Options{Waiting: opts.Fleet.Waiting, Output: redact.Options{ReadOptions: opts.Output}, Connection: opts.Connection})
	if err != nil {
		return err
	}
	t.FieldValidation = opts.Validation.FieldValidation
	return prepared.Run(ctx, t, result)
}
