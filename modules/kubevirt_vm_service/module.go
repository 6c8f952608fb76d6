// Package kubevirt_vm_service manages a Service in front of one VM.
//
// The Service selects that VM and no other, also after a restart or a migration. The VM is not changed,
// and need not be running. Node ports that the cluster has assigned stay.
//
// The Service outlives the VM, so that one which is made again has the same address.
package kubevirt_vm_service

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/service"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Service service.Request `option:",group"`
	// `absent` deletes the Service.
	State  string       `option:"state" default:"present" choices:"present,absent"`
	Common task.Options `option:",group"`
}

func (*options) Rules() ansible.Rules {
	return ansible.Rules{RequiredIf: []ansible.RequiredIf{{Option: "state", Value: "present", Requires: []string{"vm"}}}}
}

// Module declares kubevirt_vm_service.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_service"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *service.Result) error {
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	do := service.Ensure
	if opts.State == "absent" {
		do = service.Remove
	}
	*out, err = do(ctx, t, opts.Service)
	return err
}
