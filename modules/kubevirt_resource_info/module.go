// Package kubevirt_resource_info describes Kubernetes objects of any kind.
//
// Returns the objects that match a name or selectors, under the option names of
// `kubernetes.core.k8s_info`, and can wait until they are ready by the signs of their kind.
//
// Without a wait, no match is an empty success. A wait outlasts objects, and
// their CustomResourceDefinition, that do not exist yet or vanish for a while, and fails if it finds nothing in the end.
package kubevirt_resource_info

import (
	"context"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/info"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
)

type options struct {
	// The API version to read the objects in. A kind that `v1` lacks is looked for in every API group.
	APIVersion string `option:"api_version" aliases:"api,version" default:"v1"`
	// The kind of the objects. A plural or short name works too.
	Kind string `option:"kind,required"`
	// A status condition to wait for, in place of readiness. Implies `wait`.
	WaitCondition *verdict.Condition `option:"wait_condition"`

	Lookup info.Options `option:",group"`
}

// Module declares kubevirt_resource_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_resource_info", ReadOnly: true}, run)
}

func run(ctx context.Context, runner *ansible.Runner, opts *options, res *info.Result) error {
	res.Resources = []object.Object{}
	if err := opts.WaitCondition.Settle(); err != nil {
		return err
	}
	t, err := info.Open(runner, &opts.Lookup, "wait_condition")
	if err != nil {
		return err
	}
	return info.RunAnyKind(ctx, t, &opts.Lookup, object.Resource{APIVersion: opts.APIVersion, Kind: opts.Kind}, opts.WaitCondition, res)
}
