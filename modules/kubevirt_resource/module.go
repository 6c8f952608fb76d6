// Package kubevirt_resource applies or deletes Kubernetes objects of any kind.
//
// Takes manifests from the task, a file, a URL or a template, under the option
// names of `kubernetes.core.k8s`. All are read and checked before the first write.
// Namespaces and CustomResourceDefinitions go first, and are deleted last.
//
// A VirtualMachine gets the typing of `kubevirt_vm`, and keeps its firmware
// identity, MAC addresses and hot-plugged disks as it does there.
//
// A wait begins when every object is written. It ends when each is ready by the signs
// of its kind; a VirtualMachine whose run strategy is `Halted` has to be stopped.
package kubevirt_resource

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/resource"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	Objects    resource.Options        `option:",group"`
	Validation apply.ValidationOptions `option:",group"`
	Output     redact.Options          `option:",group"`
	Connection config.Options          `option:",group"`
}

// Module declares kubevirt_resource.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_resource"}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, res *resource.Result) error {
	resource.HideSources(runner)
	task.HideArguments(runner)
	if err := opts.Objects.Settle(runner.Given, runner.LeftBlank); err != nil {
		return err
	}
	t, err := task.Open(runner, task.Options{Waiting: opts.Objects.Waiting, Output: opts.Output, Connection: opts.Connection})
	if err != nil {
		return err
	}
	t.FieldValidation = opts.Objects.FieldValidation(opts.Validation.FieldValidation)
	return resource.Run(ctx, t, &opts.Objects, res)
}
