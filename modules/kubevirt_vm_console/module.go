// Package kubevirt_vm_console takes a VM's serial console from anyone who has it, and answers its prompts.
//
// KubeVirt allows one connection to a console, and does not tell whether there is one. To only read the console,
// use `kubevirt_vm_console_info`, which disturbs nobody.
//
// The guest needs no network and no agent. The task waits for a VM that is starting. It is an action, and reports a change
// whenever it types. Check mode does not connect. A timeout shows what the console last said.
//
// What is sent never appears in the output, also when the guest echoes it. An echo does stay in the log of
// the VM's pod, and the next step's `expect` can match it.
package kubevirt_vm_console

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	console.DialogOptions
	// Seconds that the whole dialog may take, with the wait for the guest to start.
	WaitTimeout int `option:"wait_timeout" default:"600"`
	// Mask the VM's cloud-init data, the values of its Secrets, and whatever looks like a password or a private key in `console_log`.
	// What is sent is masked whatever this says.
	MaskSecrets bool `option:"mask_secrets" default:"true"`
	// On a local connection, print a line when a long dialog moves on.
	Progress   bool           `option:"progress" default:"true"`
	Connection config.Options `option:",group"`
}

// Module declares kubevirt_vm_console.
func Module() ansible.Module { return ansible.Define(ansible.Spec{Name: "kubevirt_vm_console"}, run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *console.Transcript) error {
	runner.EditInvocation(console.HideInputs)
	script, err := console.Compile(opts.Dialog)
	if err != nil {
		return err
	}
	t, err := task.Open(runner, task.Options{
		Waiting: wait.Options{Wait: true, WaitTimeout: opts.WaitTimeout, WaitSleep: 1, Progress: opts.Progress},
		Output:  redact.Options{MaskSecrets: opts.MaskSecrets}, Connection: opts.Connection,
	})
	if err != nil {
		return err
	}
	return console.Talk(ctx, t, opts.DialogOptions, script, out)
}
