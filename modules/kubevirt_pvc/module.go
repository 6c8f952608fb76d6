// Package kubevirt_pvc manages persistent volume claims, and has CDI fill them.
//
// Without `cdi_source` it manages a plain PersistentVolumeClaim and needs no CDI. With one it manages a DataVolume of the
// same name, so that a VM waits for the data. It takes the options of `community.kubevirt.kubevirt_pvc`.
//
// A wait ends when the volume is filled, is ready for an upload, or waits for its first consumer on a class that binds
// on first use; `bound`, `populated` and `msg` tell which. An import that keeps failing ends it early, with the
// importer's last error.
//
// An existing claim is never imported over or re-created. Its labels, annotations and size can change; any other
// difference fails the task and names the field.
package kubevirt_pvc

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/wait"
)

type result struct {
	storage.Result
	// Whole seconds that the task took. Returned with a wait, but not in check mode.
	Duration *int `json:"duration,omitempty"`
}

// Module returns kubevirt_pvc.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_pvc", Defaults: map[string]any{"wait_timeout": 300}}, run)
}

func run(ctx context.Context, task *ansible.Task, opts *options, out *result) error {
	writer, err := converge.Open(task, opts.Access, opts.Output)
	if err != nil {
		return err
	}
	writer.FieldValidation = opts.Validation.FieldValidation
	if err := opts.Waits.Settle(task.Given); err != nil {
		return err
	}
	if opts.Force {
		task.Warn("force has no effect: replacing a claim would destroy its data, so updates always merge")
	}

	manager := storage.NewManager(task, writer, opts.Waits, opts.Namespace, opts.Name)
	waiter := wait.Start(opts.Waits, task.Progress)
	if opts.State == "absent" {
		err = manager.Remove(ctx, waiter)
	} else {
		out.Msg, err = present(ctx, task, opts, manager, waiter)
	}
	manager.Report(&out.Result)
	if opts.Waits.Wait && !task.CheckMode {
		out.Duration = new(waiter.Seconds())
	}
	return err
}

func present(ctx context.Context, task *ansible.Task, opts *options, manager *storage.Manager, waiter *wait.Waiter) (string, error) {
	request, err := opts.request(task.Warn)
	if err != nil {
		return "", err
	}
	if err := manager.Read(ctx, request.Need()); err != nil {
		return "", err
	}
	if err := manager.Ensure(ctx, waiter, request); err != nil {
		return "", err
	}
	switch {
	case task.CheckMode && task.Changed():
		return "", nil
	case opts.Waits.Wait && !task.CheckMode:
		verdict, err := manager.Await(ctx, waiter, request, manager.NewJudge())
		return manager.Describe(verdict), err
	}
	manager.AwaitClaim(ctx)
	verdict := manager.Volume.Verdict(manager.Binding(ctx, manager.Volume))
	if verdict.State == wait.Stuck || verdict.State == wait.Failed {
		task.Warn(manager.Describe(verdict))
	}
	return manager.Describe(verdict), nil
}
