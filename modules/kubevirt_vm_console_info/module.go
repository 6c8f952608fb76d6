// Package kubevirt_vm_console_info reads a VM's serial console, and takes a screenshot.
//
// The lines come from the log of the VM's pod, so nobody who is on the console is disturbed. The log starts
// anew when the VM restarts or migrates. The task never reports a change, also when it saves a screenshot.
package kubevirt_vm_console_info

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	console.ViewOptions
	// Mask the VM's cloud-init data, the values of its Secrets, and whatever looks like a password or a private key in the lines.
	// A screenshot is never masked.
	MaskSecrets bool           `option:"mask_secrets" default:"true"`
	Connection  config.Options `option:",group"`
}

// Module declares kubevirt_vm_console_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_vm_console_info", ReadOnly: true}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *console.View) error {
	t, err := task.Open(runner, task.Options{Output: redact.Options{MaskSecrets: opts.MaskSecrets}, Connection: opts.Connection})
	if err != nil {
		return err
	}
	return console.Look(ctx, t, opts.ViewOptions, out)
}
