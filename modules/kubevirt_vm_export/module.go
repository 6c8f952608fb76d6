// Package kubevirt_vm_export downloads a disk of a stopped VM, a snapshot or a PVC into a file.
//
// It makes a VirtualMachineExport, streams the disk, and removes the export and its token again. The data takes KubeVirt's
// export proxy if that has an Ingress or a Route, and otherwise a port-forward through the API server.
//
// An existing `dest` is no change, unless `force` is set. The file appears only when it is whole. It is as large as
// the volume, so an image that was uploaded comes back with zeros after it. For a VM that is running, export a snapshot.
//
// A raw download that is cut resumes. A later task resumes it too if the disk cannot have changed: for a snapshot, or
// while the export of a killed task is still there.
//
// The task always waits for the export's server; `wait` decides whether it also waits until the export is gone.
// `wait_timeout` does not count the transfer, which fails only when nothing new has come for `stuck_timeout`.
package kubevirt_vm_export

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/export"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Export export.Options `option:",group"`
	Common task.Options   `option:",group"`
}

// Module declares kubevirt_vm_export.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_export"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *export.Result) error {
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	return export.Run(ctx, t, opts.Export, out)
}
