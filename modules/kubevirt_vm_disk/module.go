// Package kubevirt_vm_disk attaches a PVC or DataVolume to a VM, or detaches it.
//
// A running guest gets the disk at once, which needs KubeVirt's feature gate `DeclarativeHotplugVolumes` or
// `HotplugVolumes`; check mode cannot tell whether one is on. A stopped VM has it from its next start.
//
// The disk stays through restarts and later runs of `kubevirt_vm`. Detaching never deletes data, and is refused for
// a disk that comes from `dataVolumeTemplates`.
package kubevirt_vm_disk

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/disk"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Disk   disk.Request `option:",group"`
	Common task.Options `option:",group"`
}

// Module declares kubevirt_vm_disk.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_disk"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *disk.Result) error {
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	*out, err = disk.Ensure(ctx, t, opts.Disk)
	return err
}
