package task

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
)

// Require reads an object that has to be there, and to stay. If check mode has only predicted it, the error ends the task as a prediction.
func (t *Task) Require(ctx context.Context, ref object.Ref) (object.Object, error) {
	found, err := t.Client.Get(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, t.NotFound(ref)
	case found.Deleting():
		return nil, fmt.Errorf("%s is being deleted", ref)
	}
	return found, nil
}

// Create makes an object unless it exists, and returns it. A field that the cluster does not
// know fails it: KubeVirt would otherwise do something other than what was asked.
func (t *Task) Create(ctx context.Context, ref object.Ref, fields object.Object) (object.Object, error) {
	strict := t.Writer
	strict.FieldValidation = apply.Strict
	outcome, err := strict.Apply(ctx, apply.Goal{Ref: ref, Known: new(object.Object), Plan: apply.CreateOnly(object.Merge(ref.Stub(), fields))})
	if unknown, found := errors.AsType[*apply.UnknownFieldsError](err); found {
		return nil, fmt.Errorf("cannot create %s: the cluster's KubeVirt is too old to know the field %s", ref, strings.Join(unknown.Paths, ", ")+phrase.InBrackets(virt.Needs(unknown.Paths...)))
	}
	// After a lost reply, KubeVirt's webhook refuses the second attempt on account of the first.
	if client.AsError(err).Uncertain {
		if made, _ := t.Client.Get(ctx, ref); made != nil {
			t.Record(ref.String(), nil, made.Content())
			return made, nil
		}
	}
	return outcome.Object, ExplainGate(err)
}

// Rehearse returns what [Task.Create] would store. That lacks the fields which the cluster's version does not know.
func (t *Task) Rehearse(ctx context.Context, ref object.Ref, fields object.Object) (object.Object, error) {
	reply, err := t.Client.Create(ctx, ref, object.Merge(ref.Stub(), fields), object.WriteOptions{DryRun: true})
	return reply.Object, ExplainGate(err)
}

// Edit applies a change to a copy of an existing object, writes what differs, and returns the outcome.
// change is called again after a lost race.
func (t *Task) Edit(ctx context.Context, ref object.Ref, change func(object.Object) error) (object.Object, error) {
	outcome, err := t.Apply(ctx, apply.Goal{Ref: ref, Plan: func(stored object.Object) (*object.Write, error) {
		if stored == nil {
			return nil, fmt.Errorf("%s has been deleted", ref)
		}
		wanted := stored.Clone()
		if err := change(wanted); err != nil {
			return nil, err
		}
		return object.Update(stored, wanted), nil
	}})
	return outcome.Object, err
}

// Lasting reads an object, and takes one that is being deleted for missing, once it has gone.
func (t *Task) Lasting(ctx context.Context, ref object.Ref) (object.Object, error) {
	found, err := t.Client.Get(ctx, ref)
	if found.Deleting() {
		return nil, t.UntilNameFree(ctx, ref, found)
	}
	return found, err
}

// Remove deletes the object that was just read as stored, and waits until it is gone if the task waits.
func (t *Task) Remove(ctx context.Context, ref object.Ref, stored object.Object) error {
	if _, err := t.Delete(ctx, ref, stored, nil); err != nil || !t.Waits() {
		return err
	}
	return t.UntilGone(ctx, ref, stored)
}

// Discard removes the record of an operation that has ended, and waits until it is gone. That is tidying, and no change.
func (t *Task) Discard(ctx context.Context, ref object.Ref, ended object.Object) error {
	return t.Outlast(ctx, func(ctx context.Context) error {
		_, err := t.Client.Delete(ctx, ref, *metav1.NewPreconditionDeleteOptions(ended.UID()))
		if err != nil && !client.IsNotFound(err) && !client.IsConflict(err) {
			return err
		}
		return t.UntilGone(ctx, ref, ended)
	}, ref)
}

// ExplainGate adds to a refusal which feature gate is missing, and where it is set.
func ExplainGate(err error) error {
	gate := virt.MissingGate(client.AsError(err).Status.Message)
	if gate == "" {
		return err
	}
	return fmt.Errorf("%w (an administrator has to turn on the feature gate %s, under spec.configuration.developerConfiguration in the KubeVirt resource)", err, gate)
}
