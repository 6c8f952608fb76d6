package readiness

import (
	"context"
	"fmt"
	"strings"
	"time"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
)

// firstStatusWithin is how long a controller is given to write a new object's status.
// Some custom kinds never get one, so it cannot be waited for to the end.
const firstStatusWithin = 10 * time.Second

// Patient returns the rule for one kind, under which a new custom object is not ready
// just because its controller has not yet seen it. timeout is that of the wait, in seconds.
func (r Rule) Patient(ctx context.Context, client *cluster.Client, resource cluster.Resource, timeout int) Rule {
	grace := min(firstStatusWithin, time.Duration(timeout)*time.Second/4)
	r.tooNew = func(o object.Object) bool {
		return createdWithin(o, grace, time.Now()) && unreported(ctx, client, resource, o)
	}
	return r
}

// Doubt returns a warning, or "", about an object that a wait took for ready only because nothing has written its status.
func (r Rule) Doubt(ctx context.Context, client *cluster.Client, resource cluster.Resource, o object.Object) string {
	if r.Condition != nil || !unreported(ctx, client, resource, o) {
		return ""
	}
	return fmt.Sprintf("%s has no status yet, so the wait only found that it exists; say what to wait for in wait_condition", o.Title())
}

// createdWithin looks both ways, so that a cluster whose clock is far ahead cannot hold up the wait.
func createdWithin(o object.Object, span time.Duration, now time.Time) bool {
	created, err := time.Parse(time.RFC3339, o.String("metadata", "creationTimestamp"))
	return err == nil && now.Sub(created).Abs() < span
}

// unreported finds an object without a status, of a custom kind that can have one.
func unreported(ctx context.Context, client *cluster.Client, resource cluster.Resource, o object.Object) bool {
	if len(o.Map("status")) > 0 || !strings.Contains(resource.Group(), ".") || strings.HasSuffix(resource.Group(), "authorization.k8s.io") {
		return false
	}
	hasStatus, _ := client.HasStatus(ctx, resource)
	return hasStatus
}
