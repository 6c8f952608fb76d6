// Package vmi_info describes KubeVirt virtual machine instances (VMIs).
//
// Returns the VirtualMachineInstances that match a name or selectors, and can
// wait until they are ready, have an address or have a connected guest agent.
//
// Without a wait, no match is an empty success. A wait that finds nothing fails.
package vmi_info

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/info"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

type options struct {
	// The API version to read the VMIs in.
	APIVersion string `option:"api_version" default:"kubevirt.io/v1"`
	// Also ask each connected guest agent for the operating system, users and filesystems.
	GuestInfo bool `option:"guest_info" default:"false"`

	Lookup info.Options  `option:",group"`
	Target status.Target `option:",group"`
}

type result struct {
	info.Result
	// With `guest_info`, one entry for each VMI whose guest agent is connected.
	GuestInfo []info.Guest `json:"guest_info,omitzero"`
}

// Module declares vmi_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "vmi_info", Aliases: []string{"kubevirt_vmi_info"}, ReadOnly: true}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, res *result) error {
	if err := opts.Target.Settle(); err != nil {
		return err
	}
	t, err := info.Open(runner, &opts.Lookup, status.TargetOptions()...)
	if err != nil {
		return err
	}

	vmis, err := info.Run(ctx, t, &opts.Lookup, info.Search{
		Resource: virt.VMIs.At(opts.APIVersion),
		Aim:      opts.Target.Aim(),
		Judge:    func(vmi object.Object) verdict.Verdict { return opts.Target.Judge(vmi, vmi) },
	}, &res.Result)
	if err != nil || !opts.GuestInfo {
		return err
	}
	res.GuestInfo, err = info.AskAgents(ctx, t, vmis)
	return err
}
