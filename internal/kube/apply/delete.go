package apply

import (
	"cmp"
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// DeleteOptions is the delete_options option. Its keys keep the API's spelling, as in the peers.
type DeleteOptions struct {
	// What happens to the objects that this one owns: deleted before it, deleted after it, or kept.
	PropagationPolicy string `option:"propagationPolicy" choices:"Foreground,Background,Orphan"`
	// Seconds that the object is given to end, for kinds that have a grace period.
	GracePeriodSeconds *int `option:"gracePeriodSeconds"`
	// Delete only if the object is still in this state.
	Preconditions *Preconditions `option:"preconditions"`
}

// Preconditions tie a delete to one state of an object.
type Preconditions struct {
	// The resource version that the object must have.
	ResourceVersion string `option:"resourceVersion"`
	// The UID that the object must have.
	UID string `option:"uid"`
}

// Delete removes the object that the caller has just read as stored, and looked
// over; never a later one of the same name. One that is missing or already
// being deleted is no change. opts may be nil.
func (w *Writer) Delete(ctx context.Context, ref object.Ref, stored object.Object, opts *DeleteOptions) (Outcome, error) {
	outcome := Outcome{Method: object.Deleted, Before: stored, Object: stored}
	if stored == nil || stored.Deleting() {
		outcome.Changed = stored == nil && w.DeletePredicted(ref)
		return outcome, nil
	}
	if !w.CheckMode {
		w.withdraw(ref, stored)
	}
	w.Guard(stored)
	opts = cmp.Or(opts, &DeleteOptions{})

	reply, err := w.Client.Delete(ctx, ref, opts.request(stored, w.CheckMode))
	for _, warning := range reply.Warnings {
		w.Warn(warning)
	}
	// A 404 that names something else, such as the namespace or what a webhook looked for, proves nothing.
	alreadyGone := client.IsNotFound(err) && missingName(err) == ref.Name
	unverified := err != nil && reply.ReplyLost && !alreadyGone
	if !alreadyGone && (client.IsNotFound(err) || client.IsConflict(err) && opts.Preconditions == nil || hidesSuccess(err)) {
		if current, readErr := w.Client.Get(ctx, ref); readErr == nil {
			alreadyGone, unverified = current.UID() != stored.UID() || current.Deleting(), false
		}
	}
	if unverified && !client.AsError(err).Unanswered {
		err = outcomeUnknown(err)
	}
	outcome.Changed = err == nil || alreadyGone && reply.Uncertain || unverified
	if outcome.Changed {
		w.Record(ref.String(), stored.Content(), nil)
		w.WarnIfManaged(stored, true)
	}
	// An object without finalizers is answered with a Status instead.
	if reply.Object.Kind() == stored.Kind() {
		outcome.Object = reply.Object
	}
	if alreadyGone {
		return outcome, nil
	}
	return outcome, err
}

func (o *DeleteOptions) request(stored object.Object, dryRun bool) metav1.DeleteOptions {
	given := cmp.Or(o.Preconditions, &Preconditions{})
	request := metav1.DeleteOptions{
		Preconditions: &metav1.Preconditions{UID: new(types.UID(cmp.Or(given.UID, stored.UID())))},
	}
	if given.ResourceVersion != "" {
		request.Preconditions.ResourceVersion = &given.ResourceVersion
	}
	if o.PropagationPolicy != "" {
		request.PropagationPolicy = new(metav1.DeletionPropagation(o.PropagationPolicy))
	}
	if o.GracePeriodSeconds != nil {
		request.GracePeriodSeconds = new(int64(*o.GracePeriodSeconds))
	}
	if dryRun {
		request.DryRun = []string{metav1.DryRunAll}
	}
	return request
}
