package task

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// predictedError ends a task in check mode that needs an object which an earlier task would have
// created. A flow returns it like any error, and the task then succeeds, with what it has of a result.
type predictedError struct{ ref object.Ref }

func (e *predictedError) Error() string {
	return fmt.Sprintf("%s does not exist yet, since check mode has only predicted it", e.ref)
}

// IsPredicted reports whether err is only that an object is predicted, and not there.
func IsPredicted(err error) bool {
	// Unlike errors.As, this does not look into joined errors, one of which is a real failure.
	for ; err != nil; err = errors.Unwrap(err) {
		if _, is := err.(*predictedError); is { //nolint:errorlint // see above
			return true
		}
	}
	return false
}

// NotFound is the error for an object that the task needs and has found missing.
func (t *Task) NotFound(ref object.Ref) error {
	return t.UnlessPredicted(ref, fmt.Errorf("%s not found: check the name and namespace", ref))
}

// UnlessPredicted returns err, which is about a missing object, unless an earlier task would have created that.
func (t *Task) UnlessPredicted(missing object.Ref, err error) error {
	if err != nil && t.Expects(missing) {
		return &predictedError{missing}
	}
	return err
}

// WouldCreate returns err. If that ends the task as a prediction, later tasks learn of the objects that it would have gone on to create.
func (t *Task) WouldCreate(err error, refs ...object.Ref) error {
	if IsPredicted(err) {
		for _, ref := range refs {
			t.Record(ref.String(), nil, ref.Stub())
			t.Foresee(ref, nil)
		}
	}
	return err
}

// Excuse reports whether err ends the task, or a Part, as a prediction. That is a change, unless the module only reads.
func (t *Task) Excuse(err error) bool {
	if !IsPredicted(err) {
		return false
	}
	if !t.runner.ReadOnly {
		t.RecordUnknown("a predicted object")
	}
	return true
}

// ExpectsMatch reports whether a query may be for an object or a kind that an earlier task would have created, so that
// a wait for it could never end. Labels are not remembered, so any selector may match.
func (t *Task) ExpectsMatch(query object.Query) bool {
	ref, found := t.Predicted().Find(func(ref object.Ref) bool {
		return ref.Kind == query.Kind && ref.Group() == query.Group() &&
			(query.Namespace == "" || query.Namespace == ref.Namespace) && (query.Name == "" || query.Name == ref.Name)
	})
	if found {
		t.WarnOfPrediction(ref.String())
	}
	return found || t.Predicted().Serves(query.Resource)
}

// Discover is [client.Client.Discover], which in check mode also finds a kind that an earlier task would have defined.
func (t *Task) Discover(ctx context.Context, apiVersion, kind string) (object.Resource, error) {
	served, err := t.Client.Discover(ctx, apiVersion, kind)
	if client.IsAPIMissing(err) {
		if defined, found := t.Predicted().Kind(apiVersion, kind); found {
			t.WarnOfPrediction("the kind " + defined.Kind)
			return defined, nil
		}
	}
	return served, err
}
