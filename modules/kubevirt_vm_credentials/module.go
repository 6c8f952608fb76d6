// Package kubevirt_vm_credentials replaces a guest user's whole authorized_keys, or sets the password, through the guest agent.
//
// This can lock Ansible out. Once the module has a user's keys, KubeVirt rewrites that file every five minutes. Keys from
// the image, from cloud-init or added in the guest are lost. The task warns when it takes a user over.
//
// The keys and the password are kept in Secrets that belong to the VM, and are named in its `accessCredentials`. A running guest
// needs one restart for a user's first keys and first password. After that, changes reach it while it runs.
//
// With a wait, the task returns once the agent has written the credentials for the first time. KubeVirt gives no signal
// for a later change, so `delivery` then says that it is on its way.
//
// `absent` empties the Secret and leaves it listed, because dropping the entry would revoke nothing.
package kubevirt_vm_credentials

import (
	"context"
	"errors"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/credentials"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Credentials credentials.Options `option:",group"`
	Common      task.Options        `option:",group"`
}

// Module declares kubevirt_vm_credentials.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_credentials"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *credentials.Result) error {
	if given := opts.Credentials; given.State == "absent" && given.SSHKeys == nil && runner.LeftBlank("guest_password") {
		return errors.New("guest_password is empty, so the task would remove the user's keys too; give any password to remove only that, or leave the option out")
	}
	grants, err := opts.Credentials.Grants()
	if err != nil {
		return err
	}
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	return credentials.Run(ctx, t, opts.Credentials, grants, out)
}
