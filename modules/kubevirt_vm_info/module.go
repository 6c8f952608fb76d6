// Package kubevirt_vm_info describes KubeVirt virtual machines (VMs).
//
// Returns the VirtualMachines that match a name or selectors, and can wait
// until they are ready or stopped. With `summary`, returns a report: each VM's status, node, addresses, size and disks.
//
// Without a wait, no match is an empty success. A wait that finds nothing fails.
package kubevirt_vm_info

import (
	"cmp"
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/info"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/summary"
)

type options struct {
	// The API version to read the VMs in.
	APIVersion string `option:"api_version" default:"kubevirt.io/v1"`
	// Set this to `false` to wait until the matches are stopped rather than ready.
	// It does not filter them, and does nothing without a wait.
	Running *bool `option:"running"`
	// Return a short report on each VM as `vms`, in place of `resources`. It takes at most seven lists, however many VMs there are.
	Summary bool `option:"summary" default:"false"`

	Lookup info.Options `option:",group"`
}

type result struct {
	info.Result
	// With `summary`, one entry for each match. `resources` is then empty.
	VMs []summary.VM `json:"vms,omitzero"`
}

// Module declares kubevirt_vm_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_vm_info", ReadOnly: true}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, res *result) error {
	if opts.Running != nil && !runner.Given("wait_count") && !runner.Given("wait") {
		runner.Warn("running only says what a wait waits for and does not filter the result; add wait: true or remove it")
	}
	t, err := info.Open(runner, &opts.Lookup)
	if err != nil {
		return err
	}

	search := info.Search{Resource: virt.VMs.At(opts.APIVersion), Aim: "be ready", Judge: status.VMReady}
	if opts.Running != nil && !*opts.Running {
		search.Aim, search.Judge, search.AwaitsStop = "be stopped", status.VMStopped, true
	}
	vms, err := info.Run(ctx, t, &opts.Lookup, search, &res.Result)
	if !opts.Summary {
		return err
	}
	var summaryErr error
	res.Resources = []object.Object{}
	res.VMs, summaryErr = info.Summarize(ctx, t, &opts.Lookup, vms)
	return cmp.Or(err, summaryErr)
}
