package resource

import (
	"context"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
)

// remove deletes one object. One whose kind is no longer served is gone already.
func (r *run) remove(ctx context.Context, e *entry) error {
	e.outcome.Method = object.Deleted
	if e.unserved {
		return nil
	}
	stored, err := r.Client.Get(ctx, e.ref)
	if client.IsAPIMissing(err) {
		r.warnUnserved(e)
		return nil
	} else if err != nil {
		return err
	}
	if e.is("kubevirt.io", "VirtualMachine") {
		e.outcome, e.disks, err = r.survey.DeleteVM(ctx, r.Task, e.ref, stored, r.opts.DeleteOptions)
		return err
	}
	if err := r.warnOfUsers(ctx, e, stored); err != nil {
		return err
	}
	e.outcome, err = r.Delete(ctx, e.ref, stored, r.opts.DeleteOptions)
	return err
}

// warnUnserved speaks up because a misspelt kind looks just the same, unless the bundle defines it.
func (r *run) warnUnserved(e *entry) {
	if e.definedBy == nil {
		r.Warnf("the cluster does not serve the kind %s in %s, so nothing of it was deleted", e.ref.Kind, e.ref.APIVersion)
	}
}
