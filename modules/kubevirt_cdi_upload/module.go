// Package kubevirt_cdi_upload sends a local disk image into a volume.
//
// It streams the file through CDI's upload proxy, and creates the volume first if that is missing and `size` is given.
// CDI converts raw, ISO, qcow2, VMDK, VDI, VHD and VHDX images, also when compressed with gzip, xz or zstd.
// It takes the options of `community.kubevirt.kubevirt_cdi_upload`.
//
// A volume that is already filled is no change, whatever the file holds now, and one that was not made for an upload is
// never written to. A transfer that fails is tried again from its start.
//
// The task always waits for the upload server; `wait` decides whether it also waits for the conversion. `wait_timeout`
// does not count the transfer, which fails only when nothing has moved for `stuck_timeout`. When the proxy refuses, the
// result has `req_method`, `req_url`, `req_reason` and `req_status_code`.
package kubevirt_cdi_upload

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/upload"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Upload upload.Options `option:",group"`
	// Accepted from community.kubevirt, with no effect: updates always merge.
	MergeType []string `option:"merge_type" choices:"json,merge,strategic-merge"`

	Common task.Options `option:",group"`
}

// Module declares kubevirt_cdi_upload.
func Module() ansible.Module {
	return ansible.Define(task.Spec("kubevirt_cdi_upload"), run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *upload.Result) error {
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	return upload.Run(ctx, t, opts.Upload, out)
}
