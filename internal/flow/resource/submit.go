package resource

import (
	"cmp"
	"context"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// isReview tells the kinds that only ask a question, such as SelfSubjectAccessReview.
func (e *entry) isReview() bool {
	group := e.ref.Group()
	return strings.HasSuffix(e.ref.Kind, "Review") && (group == "authentication.k8s.io" || strings.HasPrefix(group, "authorization."))
}

// submit sends an object of a kind that is created and never stored. A review changes nothing, and so
// is sent in check mode too. The others are not: the APIs that serve them may carry out a dry run for real.
func (r *run) submit(ctx context.Context, e *entry) error {
	body := object.Merge(nil, e.wanted)
	e.outcome.Method, e.outcome.Object = object.Created, body
	if token := body.String("spec", "token"); token != "" {
		r.Mask(token)
	}
	if !r.CheckMode || e.isReview() {
		// The name is for messages alone; a review must have none.
		reply, err := r.Client.Create(ctx, e.ref.Named(e.ref.Namespace, cmp.Or(e.ref.Name, "request")), body, object.WriteOptions{})
		for _, warning := range reply.Warnings {
			r.Warn(warning)
		}
		e.outcome.Object = reply.Object
		// An OpenShift ProjectRequest is answered so when its project exists.
		if client.AsError(err).Status.Reason == metav1.StatusReasonAlreadyExists {
			err = nil
			if !reply.Uncertain {
				return nil
			}
		}
		if e.isReview() || err != nil && !reply.Uncertain {
			return err
		} else if err != nil {
			e.outcome.Changed = true
			r.RecordUnknown(e.title())
			return err
		}
	}
	e.outcome.Changed = true
	r.Record(e.title(), nil, body.Content())
	return nil
}
