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
	"virtgo.kubevirt/internal/bundle"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/view"
)

type options struct {
	Bundle     bundle.Options             `option:",group"`
	Validation converge.ValidationOptions `option:",group"`
	Output     view.Options               `option:",group"`
	Connection connection.Options         `option:",group"`
}

// Module declares kubevirt_resource.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_resource"}, run)
}

func run(ctx context.Context, task *ansible.Task, opts *options, res *bundle.Result) error {
	bundle.HideSources(task)
	writer, err := converge.Open(task, opts.Connection, opts.Output)
	if err != nil {
		return err
	}
	writer.FieldValidation = opts.Validation.FieldValidation
	return bundle.Run(ctx, task, writer, &opts.Bundle, res)
}
