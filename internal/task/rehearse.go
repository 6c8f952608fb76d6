package task

import (
	"context"

	"virtgo.kubevirt/internal/kube/object"
)

// Rehearse returns what [Task.Create] would store. That lacks the fields which the cluster's version does not know.
func (t *Task) Rehearse(ctx context.Context, ref object.Ref, fields object.Object) (object.Object, error) {
	reply, err := t.Client.Create(ctx, ref, object.Merge(ref.Stub(), fields), object.WriteOptions{DryRun: true})
	return reply.Object, ExplainGate(err)
}
