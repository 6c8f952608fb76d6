// Package kubevirt_image publishes a golden image that new VMs get their disks from.
//
// It fills a new DataVolume from a stopped VM's disk, a snapshot or any source of CDI's. Only then does it point the
// DataSource `name` at that, so nobody ever gets half an image. VMs that exist keep their disks.
//
// It refuses the disk of a running VM, and a DataSource that a DataImportCron manages. With `wait: false` it only
// starts the copy, and a later run with the same `version` publishes it.
package kubevirt_image

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/image"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Image  image.Request `option:",group"`
	Common task.Options  `option:",group"`
}

func (*options) Rules() ansible.Rules {
	sources := []string{"vm", "snapshot", "cdi_source"}
	return ansible.Rules{MutuallyExclusive: [][]string{sources, {"volume", "cdi_source"}}, RequiredOneOf: [][]string{sources}}
}

// Module declares kubevirt_image.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_image"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *image.Result) error {
	t, err := task.Open(runner, opts.Common, "keep_last")
	if err != nil {
		return err
	}
	*out, err = image.Publish(ctx, t, opts.Image)
	return err
}
