// Package kubevirt_vm_disk attaches a claim or DataVolume to a virtual machine, or detaches it.
//
// A running guest gets the disk at once, which needs KubeVirt's feature gate `DeclarativeHotplugVolumes` or
// `HotplugVolumes`; check mode cannot tell whether one is on. A stopped machine has it from its next start.
//
// The disk stays through restarts and later runs of `kubevirt_vm`. Detaching never deletes data, and is refused for
// a disk that comes from `dataVolumeTemplates`.
package kubevirt_vm_disk

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/hotplug"
)

type options struct {
	Disk   hotplug.Request `option:",group"`
	Common daytwo.Options  `option:",group"`
}

type result struct {
	hotplug.Result
	daytwo.Timing
}

// Module declares kubevirt_vm_disk.
func Module() ansible.Module { return ansible.Define(daytwo.Spec("kubevirt_vm_disk"), run) }

func run(ctx context.Context, ansibleTask *ansible.Task, opts *options, out *result) error {
	task, err := daytwo.Open(ansibleTask, opts.Common)
	if err != nil {
		return err
	}
	out.Result, err = hotplug.Ensure(ctx, task, opts.Disk)
	out.Timing = task.Timing()
	return err
}
