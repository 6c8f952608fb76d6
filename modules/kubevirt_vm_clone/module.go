// Package kubevirt_vm_clone makes a new VM from another one, or from a snapshot.
//
// The clone is stopped, has copies of the disks, and gets its own MAC addresses and firmware ids. What is on the
// disks, such as the host name and SSH keys, is copied as it is. The task warns of a `hostname` or a static address
// that the clone keeps. It drops the labels and annotations by which Argo CD, Flux or Helm would take the clone for theirs.
//
// An existing VM of that name is no change if this module cloned it from the same source, and a failure otherwise.
//
// It needs KubeVirt's feature gate `Snapshot`, and storage that has snapshots for every persistent disk.
package kubevirt_vm_clone

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/clone"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

type options struct {
	// Name of the new VM.
	Name string `option:"name,required"`
	// Namespace of the source and of the new VM.
	Namespace string `option:"namespace,required"`
	// The VM to copy. It may be running.
	VM string `option:"vm"`
	// The VirtualMachineSnapshot to copy, in place of `vm`.
	Snapshot string `option:"snapshot"`

	Common task.Options `option:",group"`
}

func (*options) Rules() ansible.Rules {
	sources := [][]string{{"vm", "snapshot"}}
	return ansible.Rules{MutuallyExclusive: sources, RequiredOneOf: sources}
}

type result struct {
	// The new VirtualMachine. Empty while it does not exist: in check mode, or without a wait.
	VM object.Object `json:"result"`
	task.Timing
}

// Module declares kubevirt_vm_clone.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_clone"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *result) error {
	out.VM = object.Object{}
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	source := virt.VMs.Named(opts.Namespace, opts.VM)
	if opts.Snapshot != "" {
		source = virt.Snapshots.Named(opts.Namespace, opts.Snapshot)
	}
	vm, err := clone.Ensure(ctx, t, source, virt.VMs.Named(opts.Namespace, opts.Name))
	out.VM, out.Timing = t.Redactor.Object(vm), t.Timing()
	return err
}
