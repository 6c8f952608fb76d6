// Package kubevirt_vm creates, changes, deletes and powers a KubeVirt virtual machine (VM).
//
// Takes the options of kubevirt.core's module of this name, and the common ones of community.kubevirt's.
//
// An update merges into the stored VirtualMachine, and keeps what the cluster added: the firmware UUID and
// serial, MAC addresses, and hot-plugged disks. A task that gives only a name and a power option leaves the rest alone.
// `state: patched` edits a VM without ever creating or starting one.
//
// With a wait, the task returns once the VM is ready, stopped, paused or gone, and fails early with the
// cause if it is stuck. Even without one, a power state waits, up to `wait_timeout`, until KubeVirt can take
// its request: a VM that is still stopping cannot be started yet.
package kubevirt_vm

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/tunnel"
	"virtgo.kubevirt/internal/virt/power"
)

type options struct {
	VM         vm.Options              `option:",group"`
	Validation apply.ValidationOptions `option:",group"`
	Output     redact.Options          `option:",group"`
	Connection config.Options          `option:",group"`
}

type result struct {
	vm.Result
	// Arguments that lead ssh to this guest through the API server, for `ansible_ssh_common_args` in `add_host`.
	// They hold no secret, and name files on the host that ran the task. Not returned by a delete.
	SSHArgs string `json:"ssh_args,omitzero"`
}

// Module declares kubevirt_vm.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_vm"}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, res *result) error {
	task.HideArguments(runner)
	job, err := vm.Prepare(opts.VM, runner.Given)
	if err != nil {
		return err
	}
	t, err := task.Open(runner, task.Options{Waiting: job.Waiting, Output: opts.Output, Connection: opts.Connection})
	if err != nil {
		return err
	}
	t.FieldValidation = opts.Validation.FieldValidation
	err = vm.Run(ctx, t, job, nil, &res.Result)
	if job.State != power.Absent {
		res.SSHArgs = tunnel.SSHArgs(opts.Connection, t.Client.Connection(), res.Stored)
	}
	return err
}
