package bundle

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/vmtask"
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
	var disks []string
	if e.is("kubevirt.io", "VirtualMachine") {
		disks = vmtask.OwnedDisks(ctx, r.writer, e.ref, stored, r.opts.DeleteOptions)
	}
	e.outcome, err = r.writer.Delete(ctx, e.ref, stored, r.opts.DeleteOptions)
	if err == nil || e.outcome.Changed {
		e.deletedVolumes = disks
	}
	return err
}

// warnUnserved speaks up because a misspelt kind looks just the same, unless the bundle defines it.
func (r *run) warnUnserved(e *entry) {
	if e.definedBy == nil {
		r.task.Warn(fmt.Sprintf("the cluster does not serve the kind %s in %s, so nothing of it was deleted", e.ref.Kind, e.ref.APIVersion))
	}
}
