// Package kubevirt_vm_disk adds, grows, moves and removes one disk of a VM, and changes its CD-ROMs.
//
// A running guest gets a disk at once, which needs KubeVirt's feature gate `DeclarativeHotplugVolumes` or
// `HotplugVolumes`; check mode cannot tell whether one is on. A stopped VM has it from its next start. Changing the
// medium of a running guest, and an empty CD-ROM drive, need the first of those gates.
//
// The disk stays through restarts and later runs of `kubevirt_vm`, also after a move. Only `delete_data` deletes data.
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
