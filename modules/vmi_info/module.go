// Package vmi_info describes KubeVirt virtual machine instances.
//
// Returns the VirtualMachineInstances that match a name or selectors, and can
// wait until they are ready, have an address or have a connected guest agent.
//
// Without a wait, no match is an empty success. A wait that finds nothing fails.
package vmi_info

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/lookup"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

type options struct {
	// The API version to read the instances in.
	APIVersion string `option:"api_version" default:"kubevirt.io/v1"`
	// Also ask each connected guest agent for the operating system, users and filesystems.
	GuestInfo bool `option:"guest_info" default:"false"`

	Lookup     lookup.Options     `option:",group"`
	Target     vmstate.Target     `option:",group"`
	Connection connection.Options `option:",group"`
}

type result struct {
	lookup.Result
	// With `guest_info`, one entry for each instance whose guest agent is connected.
	GuestInfo []guest `json:"guest_info,omitzero"`
}

// Module declares vmi_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "vmi_info", Aliases: []string{"kubevirt_vmi_info"}, ReadOnly: true}, run)
}

func run(ctx context.Context, task *ansible.Task, opts *options, res *result) error {
	if err := opts.Lookup.Settle(task.Given, vmstate.TargetOptions()...); err != nil {
		return err
	}
	if err := opts.Target.WaitCondition.Settle(); err != nil {
		return err
	}
	client, err := cluster.Connect(task, opts.Connection)
	if err != nil {
		return err
	}

	instances, err := lookup.Run(ctx, task, client, &opts.Lookup, lookup.Search{
		Resource: cluster.VirtualMachineInstances.At(opts.APIVersion),
		Aim:      opts.Target.Aim(),
		Judge:    func(vmi object.Object) wait.Verdict { return opts.Target.Judge(vmi, vmi) },
	}, &res.Result)
	if err != nil || !opts.GuestInfo {
		return err
	}
	res.GuestInfo, err = askAgents(ctx, client, instances)
	return err
}
