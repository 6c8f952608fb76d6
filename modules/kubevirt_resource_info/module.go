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
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/lookup"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/readiness"
	"virtgo.kubevirt/internal/wait"
)

type options struct {
	// The API version to read the objects in.
	APIVersion string `option:"api_version" aliases:"api,version" default:"v1"`
	// The kind of the objects. A plural or short name works too.
	Kind string `option:"kind,required"`
	// A status condition to wait for, in place of readiness. Implies `wait`.
	WaitCondition *wait.Condition `option:"wait_condition"`

	Lookup     lookup.Options     `option:",group"`
	Connection connection.Options `option:",group"`
}

// Module declares kubevirt_resource_info.
func Module() ansible.Module {
	return ansible.Define(ansible.Spec{Name: "kubevirt_resource_info", ReadOnly: true}, run)
}

func run(ctx context.Context, task *ansible.Task, opts *options, res *lookup.Result) error {
	res.Resources = []object.Object{}
	if err := errors.Join(opts.WaitCondition.Settle(), opts.Lookup.Settle(task.Given, "wait_condition")); err != nil {
		return err
	}
	// The kind is not located yet, and a name has to be refused before any request.
	if err := (cluster.Resource{APIVersion: opts.APIVersion, Kind: opts.Kind}).Named(opts.Lookup.Namespace, opts.Lookup.Name).Query().Validate(); err != nil {
		return err
	}
	client, err := cluster.Connect(task, opts.Connection)
	if err != nil {
		return err
	}

	waits := opts.Lookup.Waiting.Wait
	waiter := wait.Start(opts.Lookup.Waiting, task.Progress)
	resource, err := client.Discover(ctx, opts.APIVersion, opts.Kind)
	if cluster.IsAPIMissing(err) && !task.Given("api_version") {
		// The core kinds never change, so there is nothing to wait for.
		if err = fmt.Errorf("%w; give the kind's api_version", err); waits {
			return err
		}
	}
	switch {
	case cluster.IsAPIMissing(err) && waits:
		resource, err = awaitKind(ctx, client, waiter, opts)
		res.Duration = new(waiter.Seconds())
	case cluster.IsAPIMissing(err):
		res.ReportMissingAPI(task, err)
		return nil
	}
	if err != nil {
		return err
	}

	rule := readiness.Rule{Condition: opts.WaitCondition, Binding: readiness.Bindings(ctx, client)}
	rule = rule.Patient(ctx, client, resource, opts.Lookup.Waiting.WaitTimeout)
	search := lookup.Search{Resource: resource, Aim: rule.Aim(), Judge: rule.Judge, AwaitAPI: true, Waiter: waiter}
	matches, err := lookup.Run(ctx, task, client, &opts.Lookup, search, res)
	if err != nil || !waits {
		return err
	}
	for _, match := range matches {
		if doubt := rule.Doubt(ctx, client, resource, match); doubt != "" {
			task.Warn(doubt)
			break
		}
	}
	return nil
}

// awaitKind asks discovery once a second, since watching definitions needs rights in the whole cluster.
func awaitKind(ctx context.Context, client *cluster.Client, waiter *wait.Waiter, opts *options) (resource cluster.Resource, err error) {
	_, err = waiter.Until(ctx, wait.Goal{
		Subject: "the kind " + opts.Kind,
		Aim:     "be served",
		Judge: func() wait.Verdict {
			var err error
			switch resource, err = client.Discover(ctx, opts.APIVersion, opts.Kind); {
			case err == nil:
				return wait.Verdictf(wait.Done, "it is served")
			case cluster.IsAPIMissing(err) || cluster.AsError(err).Passing():
				return wait.Verdictf(wait.Pending, "%s", cluster.AsError(err).Cause)
			default:
				return wait.Verdictf(wait.Failed, "%v", err)
			}
		},
	})
	return resource, err
}
