// Package kubevirt_vm_guest_info asks a VM's guest agent for the operating system, host name, users and filesystems.
//
// The guest needs qemu-guest-agent. Without a connected agent the task fails at once and says why, unless `wait` is set.
// KubeVirt answers from a cache, so the use of a filesystem can be five minutes old.
package kubevirt_vm_guest_info

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/flow/info"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	console.GuestOptions
	Waiting    wait.Options   `option:",group"`
	Connection config.Options `option:",group"`
}

// Module declares kubevirt_vm_guest_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_vm_guest_info", ReadOnly: true, Defaults: map[string]any{"wait_timeout": 600}}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *info.AgentReport) error {
	t, err := task.Open(runner, task.Options{Waiting: opts.Waiting, Connection: opts.Connection})
	if err != nil {
		return err
	}
	return info.AskAgent(ctx, t, opts.GuestOptions, out)
}
