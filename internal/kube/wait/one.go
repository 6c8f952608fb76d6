package wait

import (
	"context"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
)

// UntilObject waits on a single object, which judge gets as nil while it is
// missing. It returns the last state seen, after a failure too, and adds the
// object's recent warnings to the error.
func (w *Waiter) UntilObject(ctx context.Context, client *client.Client, ref object.Ref, aim string, judge func(object.Object) verdict.Verdict) (object.Object, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mirrors, err := w.Follow(ctx, client, Source{Query: ref.Query()})
	if err != nil {
		return nil, err
	}
	item := mirrors[0].Item(ref.Namespace, ref.Name)

	var last object.Object
	_, err = w.Until(ctx, Goal{
		Subject: ref.String(),
		Aim:     aim,
		Feeds:   []Feed{item},
		Judge: func() verdict.Verdict {
			current := item.Get()
			if current != nil {
				last = current
			}
			return judge(current)
		},
		Evidence: func(ctx context.Context) []string { return RecentWarnings(ctx, client, last) },
	})
	return last, err
}

// UntilGone waits for the deletion of the object that has this UID.
func (w *Waiter) UntilGone(ctx context.Context, client *client.Client, ref object.Ref, uid string) error {
	_, err := w.UntilObject(ctx, client, ref, "be deleted", func(current object.Object) verdict.Verdict { return verdict.Gone(uid, current) })
	return err
}
