// Package kubevirt_vm_clone makes a new virtual machine from another one, or from a snapshot.
//
// The clone is stopped, has copies of the disks, and gets its own MAC addresses and firmware ids. What is on the
// disks, such as the host name and SSH keys, is copied as it is.
//
// An existing machine of that name is no change if this module cloned it from the same source, and a failure otherwise.
//
// It needs KubeVirt's feature gate `Snapshot`, and storage that has snapshots for every persistent disk.
package kubevirt_vm_clone

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/clone"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/object"
)

type options struct {
	// Name of the new virtual machine.
	Name string `option:"name,required"`
	// Namespace of the source and of the new machine.
	Namespace string `option:"namespace,required"`
	// The virtual machine to copy. It may be running.
	VM string `option:"vm"`
	// The VirtualMachineSnapshot to copy, in place of `vm`.
	Snapshot string `option:"snapshot"`

	Common daytwo.Options `option:",group"`
}

func (*options) Rules() ansible.Rules {
	sources := [][]string{{"vm", "snapshot"}}
	return ansible.Rules{MutuallyExclusive: sources, RequiredOneOf: sources}
}

type result struct {
	// The new VirtualMachine. Empty while it does not exist: in check mode, or without a wait.
	Machine object.Object `json:"result"`
	daytwo.Timing
}

// Module declares kubevirt_vm_clone.
func Module() ansible.Module { return ansible.Define(daytwo.Spec("kubevirt_vm_clone"), run) }

func run(ctx context.Context, ansibleTask *ansible.Task, opts *options, out *result) error {
	out.Machine = object.Object{}
	task, err := daytwo.Open(ansibleTask, opts.Common)
	if err != nil {
		return err
	}
	source := cluster.VirtualMachines.Named(opts.Namespace, opts.VM)
	if opts.Snapshot != "" {
		source = cluster.Snapshots.Named(opts.Namespace, opts.Snapshot)
	}
	machine, err := clone.Ensure(ctx, task, source, cluster.VirtualMachines.Named(opts.Namespace, opts.Name))
	out.Machine, out.Timing = task.View.Object(machine), task.Timing()
	return err
}
