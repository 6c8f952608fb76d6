// Package kubevirt_vm creates, changes, deletes and powers a KubeVirt virtual machine.
//
// Takes the options of kubevirt.core's module of this name, and the common ones of community.kubevirt's.
//
// An update merges into the stored VirtualMachine, and keeps what the cluster added: the firmware UUID and
// serial, MAC addresses, and hot-plugged disks. A task that gives only a name and a power option leaves the rest alone.
//
// With a wait, the task returns once the machine is ready, stopped, paused or gone, and fails early with the
// cause if it is stuck. Even without one, a power state waits, up to `wait_timeout`, until KubeVirt can take
// its request: a machine that is still stopping cannot be started yet.
package kubevirt_vm

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/tunnel"
	"virtgo.kubevirt/internal/view"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmtask"
)

type options struct {
	VM         vmtask.Options             `option:",group"`
	Validation converge.ValidationOptions `option:",group"`
	Output     view.Options               `option:",group"`
	Connection connection.Options         `option:",group"`
}

type result struct {
	vmtask.Result
	// Arguments that lead ssh to this guest through the API server, for `ansible_ssh_common_args` in `add_host`.
	// They hold no secret, and name files on the host that ran the task. Not returned by a delete.
	SSHArgs string `json:"ssh_args,omitzero"`
}

// Module declares kubevirt_vm.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_vm"}, run)
}

func run(ctx context.Context, task *ansible.Task, opts *options, res *result) error {
	task.EditInvocation(view.MaskArguments)
	job, err := vmtask.Prepare(opts.VM, task.Given)
	if err != nil {
		return err
	}
	writer, err := converge.Open(task, opts.Connection, opts.Output)
	if err != nil {
		return err
	}
	writer.FieldValidation = opts.Validation.FieldValidation
	err = vmtask.Runner{Writer: writer, Progress: task.Progress}.Run(ctx, job, &res.Result)
	if job.State != vm.Absent {
		res.SSHArgs = tunnel.SSHArgs(opts.Connection, writer.Client.Connection(), res.Stored)
	}
	return err
}
