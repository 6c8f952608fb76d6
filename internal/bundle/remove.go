package bundle

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/vm"
)

// remove deletes one object. One whose kind is no longer served is gone already.
func (r *run) remove(ctx context.Context, e *entry) error {
	e.outcome.Method = converge.Deleted
	if e.unserved {
		return nil
	}
	stored, err := r.client.Get(ctx, e.ref)
	if cluster.IsAPIMissing(err) {
		r.warnUnserved(e)
		return nil
	} else if err != nil {
		return err
	}
	r.hideImportCredentials(stored)
	options := r.opts.DeleteOptions
	if e.outcome, err = r.writer.Delete(ctx, e.ref, stored, options); err != nil {
		return err
	}
	if e.outcome.Changed && e.is("kubevirt.io", "VirtualMachine") && (options == nil || options.PropagationPolicy != "Orphan") {
		e.deletedVolumes = vm.TemplatedDisks(stored)
	}
	return nil
}

// warnUnserved speaks up because a misspelt kind looks just the same, unless the bundle defines it.
func (r *run) warnUnserved(e *entry) {
	if e.definedBy == nil {
		r.task.Warn(fmt.Sprintf("the cluster does not serve the kind %s in %s, so nothing of it was deleted", e.ref.Kind, e.ref.APIVersion))
	}
}
