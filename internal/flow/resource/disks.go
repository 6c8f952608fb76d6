package resource

import (
	"context"

	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// checkDisks lets each VM know of the task's other writes, and refuses before the first one to put two VMs on one disk.
func (r *run) checkDisks(ctx context.Context) error {
	type write struct {
		e             *entry
		before, after object.Object
	}
	var writes []write
	read := map[object.Ref]bool{}
	for _, e := range r.inOrder() {
		if r.opts.State == Absent {
			if err := r.tolerate(ctx, e, r.announceDeletion(ctx, e)); err != nil {
				return err
			}
		}
		mounts := e.vm != nil && len(ownership.Mounted(vmspec.Volumes(e.wanted))) > 0
		if !mounts && (!e.isVM() || r.opts.JSONPatch == nil) {
			continue
		}
		stored, err := r.Client.Get(ctx, e.ref)
		switch {
		// An earlier object of the task may bring the permission or the kind. Otherwise the write reports it.
		case client.IsForbidden(err), client.IsAPIMissing(err):
			continue
		case err != nil:
			return err
		// The first write starts from this read, which so costs no request.
		case !read[e.ref]:
			e.known, read[e.ref] = new(stored), true
		}
		if stored.Deleting() {
			stored = nil
		}
		if stored == nil && !r.mayCreate() {
			continue
		}
		var merged object.Object
		if e.vm != nil {
			restored, err := vmflow.RestoredAmong(ctx, r.Task, stored, e.vm.Displaced(stored))
			if err != nil {
				return err
			}
			e.vm = new(e.vm.KeepingRestored(restored))
			merged = e.vm.Merge(e.ref, stored).Object
		} else if merged, _ = r.jsonPatched(e, stored); merged == nil {
			continue // the write reports it
		}
		r.survey.Expect(merged)
		writes = append(writes, write{e, stored, merged})
	}
	for _, w := range writes {
		if err := r.tolerate(ctx, w.e, r.survey.CheckWrite(ctx, r.Task, w.before, w.after)); err != nil {
			return err
		}
	}
	return nil
}

// announceDeletion tells the survey of an object that will go. One that label_selectors spare keeps its disks.
func (r *run) announceDeletion(ctx context.Context, e *entry) error {
	if !r.selector.Empty() && !e.unserved && e.known == nil {
		stored, err := r.Client.Get(ctx, e.ref)
		if err != nil && !client.IsAPIMissing(err) || !r.passesSelectors(e, stored) {
			return err
		}
	}
	r.survey.Leaving(e.ref, r.opts.DeleteOptions)
	return nil
}

// warnOfUsers speaks up for those who need a PVC or DataVolume that the task deletes by name.
func (r *run) warnOfUsers(ctx context.Context, e *entry, stored object.Object) error {
	isDisk := e.is(virt.DataVolumes.Group(), virt.DataVolumes.Kind) || e.is("", object.PVCs.Kind)
	if !isDisk || stored == nil || stored.Deleting() {
		return nil
	}
	view, err := r.survey.Read(ctx, r.Task, e.ref.Namespace, ownership.UserKinds()...)
	if err != nil {
		return err
	}
	if uses := view.UsesOf(stored).Without(func(user object.Object) bool { return r.survey.Leaves(ctx, r.Task, user) }); len(uses) > 0 {
		r.Warnf("%s is deleted although %s; kubevirt_pvc refuses to delete a disk that is in use", e.ref, uses)
	}
	view.WarnIfPartial(r.Task, e.ref, "it cannot be sure that nothing uses the disk")
	return nil
}
