// Package kubevirt_vm_info describes KubeVirt virtual machines.
//
// Returns the VirtualMachines that match a name or selectors, and can wait
// until they are ready or stopped.
//
// Without a wait, no match is an empty success. A wait that finds nothing fails.
package kubevirt_vm_info

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/lookup"
	"virtgo.kubevirt/internal/vmstate"
)

type options struct {
	// The API version to read the virtual machines in.
	APIVersion string `option:"api_version" default:"kubevirt.io/v1"`
	// Set this to `false` to wait until the matches are stopped rather than ready.
	// It does not filter them, and does nothing without a wait.
	Running *bool `option:"running"`

	Lookup     lookup.Options     `option:",group"`
	Connection connection.Options `option:",group"`
}

// Module declares kubevirt_vm_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_vm_info", ReadOnly: true}, run)
}

func run(ctx context.Context, task *ansible.Task, opts *options, res *lookup.Result) error {
	if err := opts.Lookup.Settle(task.Given); err != nil {
		return err
	}
	if opts.Running != nil && !opts.Lookup.Waiting.Wait && !task.Given("wait") {
		task.Warn("running only says what a wait waits for and does not filter the result; add wait: true or remove it")
	}
	client, err := cluster.Connect(task, opts.Connection)
	if err != nil {
		return err
	}

	search := lookup.Search{Resource: cluster.VirtualMachines.At(opts.APIVersion), Aim: "be ready", Judge: vmstate.MachineReady}
	if opts.Running != nil && !*opts.Running {
		search.Aim, search.Judge = "be stopped", vmstate.MachineStopped
	}
	_, err = lookup.Run(ctx, task, client, &opts.Lookup, search, res)
	return err
}
