package resource

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// remove deletes one object. One whose kind is no longer served is gone already.
func (r *run) remove(ctx context.Context, e *entry) error {
	e.outcome.Method = object.Deleted
	if e.unserved {
		return nil
	}
	stored, err := r.Client.Get(ctx, e.ref)
	switch {
	case client.IsAPIMissing(err) && r.Predicted().Serves(e.ref.Resource):
		e.outcome.Changed = r.DeletePredicted(e.ref)
		return nil
	case client.IsAPIMissing(err):
		return r.nothingServed(ctx, e)
	case err != nil:
		return err
	}
	if !r.passesSelectors(e, stored) {
		return nil
	}
	if e.isVM() || e.is("pool.kubevirt.io", "VirtualMachinePool") {
		e.outcome, e.disks, err = r.survey.DeleteVM(ctx, r.Task, e.ref, stored, r.opts.DeleteOptions)
		return err
	}
	switch {
	case e.is(virt.Snapshots.Group(), virt.Snapshots.Kind):
		err = r.survey.RefuseIfNeeded(ctx, r.Task, stored)
	case e.is(virt.Clones.Group(), virt.Clones.Kind):
		err = r.survey.RefuseIfHoldsData(ctx, r.Task, stored, r.opts.DeleteOptions)
	default:
		err = r.warnOfUsers(ctx, e, stored)
	}
	if err != nil {
		return err
	}
	e.outcome, err = r.Delete(ctx, e.ref, stored, r.opts.DeleteOptions)
	return err
}

// nothingServed judges the deletion of a kind that is not served under the given API version.
// It speaks up because a misspelt kind looks just the same, unless the bundle defines it.
func (r *run) nothingServed(ctx context.Context, e *entry) error {
	if e.definedBy != nil {
		return nil
	}
	if e.ref.APIVersion != "v1" {
		if served, err := r.Client.Discover(ctx, e.ref.Group()+"/", e.ref.Kind); err == nil && served.APIVersion != e.ref.APIVersion {
			return fmt.Errorf("the cluster serves the kind %s as %s, not as %s", e.ref.Kind, served.APIVersion, e.ref.APIVersion)
		}
	}
	r.Warnf("the cluster does not serve the kind %s in %s, so nothing of it was deleted", e.ref.Kind, e.ref.APIVersion)
	return nil
}
