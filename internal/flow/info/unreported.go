package info

import (
	"context"
	"strings"
	"time"

	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/status"
)

// firstStatusWithin is how long a controller is given to write a new object's status.
// Some custom kinds never get one, so it cannot be waited for to the end.
const firstStatusWithin = 10 * time.Second

// RuleFor returns the rule for one kind, under which a new custom object is not ready
// just because its controller has not yet seen it. condition may be nil.
func RuleFor(ctx context.Context, t *task.Task, resource object.Resource, condition *verdict.Condition, classes *volume.Bindings) status.Rule {
	timeout, _ := t.Waiting.Limits()
	return status.Rule{
		Condition: condition,
		Binding:   func(class string) disks.Binding { return classes.Of(ctx, t.Client, class) },
		TooNew: func(o object.Object) bool {
			return createdWithin(o, min(firstStatusWithin, timeout/4), time.Now()) && unreported(ctx, t.Client, resource, o)
		},
	}
}

// WarnIfUnreported warns of an object that a wait took for ready only because nothing has written its status, and tells whether it did.
func WarnIfUnreported(ctx context.Context, t *task.Task, rule status.Rule, resource object.Resource, o object.Object) bool {
	if rule.Condition != nil || !unreported(ctx, t.Client, resource, o) {
		return false
	}
	t.Warnf("%s has no status yet, so the wait only found that it exists; say what to wait for in wait_condition", o.Title())
	return true
}

// createdWithin looks both ways, so that a cluster whose clock is far ahead cannot hold up the wait.
func createdWithin(o object.Object, span time.Duration, now time.Time) bool {
	created, err := time.Parse(time.RFC3339, o.CreationTimestamp())
	return err == nil && now.Sub(created).Abs() < span
}

// unreported finds an object without a status, of a custom kind that can have one.
func unreported(ctx context.Context, client *client.Client, resource object.Resource, o object.Object) bool {
	if len(o.Map("status")) > 0 || !strings.Contains(resource.Group(), ".") || strings.HasSuffix(resource.Group(), "authorization.k8s.io") {
		return false
	}
	hasStatus, _ := client.HasStatus(ctx, resource)
	return hasStatus
}
