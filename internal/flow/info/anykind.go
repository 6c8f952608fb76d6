package info

import (
	"cmp"
	"context"

	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

// RunAnyKind is [Run] for a kind as the user spelled it, which is judged by its own signs or by a condition.
func RunAnyKind(ctx context.Context, t *task.Task, opts *Options, given object.Resource, condition *verdict.Condition, result *Result) error {
	// A name has to be refused before any request.
	if err := (object.Resource{APIVersion: "v1", Kind: given.Kind}).Named(opts.Namespace, opts.Name).Query().Validate(); err != nil {
		return err
	}
	resource, err := t.Discover(ctx, given.APIVersion, given.Kind)
	switch {
	case client.IsAPIMissing(err) && t.Waiting.Wait:
		resource, err = awaitKind(ctx, t, given)
		result.Duration = new(t.Waiter.Seconds())
	case client.IsAPIMissing(err):
		result.reportMissingAPI(t, err)
		return nil
	}
	if err = cmp.Or(err, virt.CheckName(resource.Named(opts.Namespace, opts.Name))); err != nil {
		return err
	}

	rule := RuleFor(ctx, t, resource, condition, &volume.Bindings{})
	matches, err := Run(ctx, t, opts, Search{Resource: resource, Aim: rule.Aim(), Judge: rule.Judge, AwaitAPI: true}, result)
	if err != nil || !t.Waiting.Wait {
		return err
	}
	for _, match := range matches {
		if WarnIfUnreported(ctx, t, rule, resource, match) {
			break
		}
	}
	return nil
}

// awaitKind asks discovery once a second, since watching definitions needs permissions in the whole cluster.
func awaitKind(ctx context.Context, t *task.Task, given object.Resource) (resource object.Resource, err error) {
	_, err = t.Waiter.Until(ctx, wait.Goal{
		Subject: "the kind " + given.Kind,
		Aim:     "be served",
		Judge: func() verdict.Verdict {
			var err error
			switch resource, err = t.Client.Discover(ctx, given.APIVersion, given.Kind); {
			case err == nil:
				return verdict.Donef("it is served")
			case client.IsAPIMissing(err) || client.AsError(err).Passing():
				return verdict.Pendingf("%s", client.AsError(err).Cause)
			default:
				return verdict.Failedf("%v", err)
			}
		},
	})
	return resource, err
}
