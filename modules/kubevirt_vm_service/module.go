// Package kubevirt_vm_service manages a Service in front of one virtual machine.
//
// The Service selects that machine and no other, also after a restart or a migration. The machine is not changed,
// and need not be running. Node ports that the cluster has assigned stay.
//
// The Service outlives the machine, so that one which is made again has the same address.
package kubevirt_vm_service

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/expose"
)

type options struct {
	Service expose.Request `option:",group"`
	// `absent` deletes the Service.
	State  string         `option:"state" default:"present" choices:"present,absent"`
	Common daytwo.Options `option:",group"`
}

func (*options) Rules() ansible.Rules {
	return ansible.Rules{RequiredIf: []ansible.RequiredIf{{Option: "state", Value: "present", Requires: []string{"vm"}}}}
}

type result struct {
	expose.Result
	daytwo.Timing
}

// Module declares kubevirt_vm_service.
func Module() ansible.Module { return ansible.Define(daytwo.Spec("kubevirt_vm_service"), run) }

func run(ctx context.Context, ansibleTask *ansible.Task, opts *options, out *result) error {
	task, err := daytwo.Open(ansibleTask, opts.Common)
	if err != nil {
		return err
	}
	do := expose.Ensure
	if opts.State == "absent" {
		do = expose.Remove
	}
	out.Result, err = do(ctx, task, opts.Service)
	out.Timing = task.Timing()
	return err
}
