// Package kubevirt_pvc manages persistent volume claims (PVCs), and has CDI fill them.
//
// Without `cdi_source` it manages a plain PersistentVolumeClaim and needs no CDI. With one it manages a DataVolume of the
// same name, so that a VM waits for the data. It takes the options of `community.kubevirt.kubevirt_pvc`.
//
// A wait ends when the volume is filled, is ready for an upload, or waits for its first consumer on a class that binds
// on first use; `bound`, `populated` and `msg` tell which. An import that keeps failing ends it early, with the
// importer's last error.
//
// An existing PVC is never imported over or re-created. Its labels, annotations and size can change; any other
// difference fails the task and names the field.
package kubevirt_pvc

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/task"
)

type result struct {
	volume.Result
	task.Timing
}

// Module returns kubevirt_pvc.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_pvc", Defaults: map[string]any{"wait_timeout": 300}}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *result) error {
	t, err := task.Open(runner, opts.Common)
	if err != nil {
		return err
	}
	t.FieldValidation = opts.Validation.FieldValidation
	if opts.Force {
		t.Warn("force has no effect: replacing a PVC would destroy its data, so updates always merge")
	}

	manager := volume.NewManager(t, opts.Namespace, opts.Name)
	defer func() {
		manager.Report(&out.Result)
		out.Timing = t.Timing()
	}()
	if opts.State == "absent" {
		return manager.Remove(ctx)
	}
	request, err := opts.request(t.Warn)
	if err == nil {
		out.Msg, err = manager.Provide(ctx, request)
	}
	return err
}
