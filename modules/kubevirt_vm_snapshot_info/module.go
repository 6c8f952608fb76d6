// Package kubevirt_vm_snapshot_info lists the snapshots of VMs, newest first.
//
// For each it says when it was taken, whether it is ready, and which persistent disks it lacks. No match is an empty success.
package kubevirt_vm_snapshot_info

import (
	"context"
	"errors"
	"strings"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

type options struct {
	// Return only the snapshots of a VM of this name. The VM itself need not exist any more.
	VM string `option:"vm"`
	// Return only the snapshot of this name.
	Name string `option:"name,keep_blank"`
	// The namespace to look in. Without it, all namespaces are searched.
	Namespace string `option:"namespace,keep_blank"`
	// Label selectors that a snapshot's own labels must all match.
	LabelSelectors []string `option:"label_selectors"`

	Output     redact.ReadOptions `option:",group"`
	Connection config.Options     `option:",group"`
}

type result struct {
	// Each snapshot in brief, newest first.
	Snapshots []snapshot.Description `json:"snapshots"`
	// The VirtualMachineSnapshots, in the same order.
	Resources []object.Object `json:"resources"`
}

// Module declares kubevirt_vm_snapshot_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_vm_snapshot_info", ReadOnly: true}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *result) error {
	if runner.LeftBlank("vm") {
		return errors.New("vm is blank, which would list the snapshots of every VM; give a name, or leave the option out")
	}
	t, err := task.Open(runner, task.Options{Output: redact.Options{ReadOptions: opts.Output}, Connection: opts.Connection})
	if err != nil {
		return err
	}
	if err := virt.VMs.Named(opts.Namespace, opts.VM).Query().Validate(); err != nil {
		return err
	}
	query := virt.Snapshots.Named(opts.Namespace, opts.Name).Query()
	query.LabelSelector = strings.Join(opts.LabelSelectors, ",")
	t.ExpectsMatch(query) // for its warning
	found, described, err := snapshot.List(ctx, t, query, opts.VM)
	out.Snapshots, out.Resources = append([]snapshot.Description{}, described...), t.Redactor.Objects(found)
	return err
}
