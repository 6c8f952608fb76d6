package survey

import (
	"context"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Fate is what became of the disks of a deleted VM. Both lists are nil unless the delete took effect, or may have.
type Fate struct{ Deleted, Released []string }

// DeleteVM is [apply.Writer.Delete] for a VM, or for a pool, which takes its VMs along. The disks that others need are released, and survive.
func (s *Survey) DeleteVM(ctx context.Context, t *task.Task, ref object.Ref, stored object.Object, opts *apply.DeleteOptions) (apply.Outcome, Fate, error) {
	untouched := apply.Outcome{Method: object.Deleted, Before: stored, Object: stored}
	deletion := ownership.Deletion{Deleted: []string{}}
	if stored != nil && !orphans(opts) {
		var err error
		if deletion, err = s.deletion(ctx, t, ref, stored); err != nil {
			return untouched, Fate{}, fmt.Errorf("%s was not deleted, because it is unknown which disks would go with it: %w", ref, err)
		}
	}
	if len(deletion.Shared) > 0 {
		if err := rehearseDelete(ctx, t, ref, stored, opts); err != nil {
			return untouched, Fate{}, err
		}
	}
	for _, disk := range deletion.Shared {
		if err := anchor(ctx, t, disk.Object); err != nil {
			return untouched, Fate{}, fmt.Errorf("%s was not deleted, because its disk %s would go with it, and %s; "+
				"detach the disk there, or keep all disks with propagationPolicy: Orphan in delete_options: %w", ref, disk.Object.Name(), whyKept(disk), err)
		}
	}
	outcome, err := t.Delete(ctx, ref, stored, opts)
	if err != nil && !outcome.Changed {
		return outcome, Fate{}, err
	}

	fate := Fate{Deleted: deletion.Deleted, Released: []string{}}
	for _, disk := range deletion.Shared {
		name := disk.Object.Name()
		if !slices.Contains(fate.Released, name) {
			fate.Released = append(fate.Released, name)
		}
		t.Warnf("%s: its disk %s is kept, because %s; it no longer belongs to any VM, and kubevirt_pvc deletes it", ref, name, whyKept(disk))
		// The anchor alone keeps the disk too, so a task that ends here loses nothing.
		// A pool's VM outlasts the pool for a moment, in which it would adopt a disk that has no anchor.
		if err == nil && ref.Kind == virt.VMs.Kind {
			err = release(ctx, t, disk.Object, stored)
		}
	}
	return outcome, fate, err
}

func whyKept(disk ownership.SharedDisk) string {
	if len(disk.Uses) == 0 {
		return "it was in use when an earlier delete was cut off"
	}
	return disk.Uses.String()
}

func orphans(opts *apply.DeleteOptions) bool {
	return opts != nil && opts.PropagationPolicy == "Orphan"
}

// deletion sums up the VMs that go with a VM or a pool.
func (s *Survey) deletion(ctx context.Context, t *task.Task, ref object.Ref, stored object.Object) (ownership.Deletion, error) {
	if ref.Kind == virt.VMs.Kind {
		return s.deletionOf(ctx, t, ref, stored, nil)
	}
	view, err := s.Read(ctx, t, ref.Namespace, virt.VMs)
	if err != nil {
		return ownership.Deletion{}, err
	}
	if len(vmspec.TemplatedDisks(stored.Map("spec", "virtualMachineTemplate"))) > 0 {
		view.WarnIfPartial(t, ref, inexact)
	}
	sum := ownership.Deletion{Deleted: []string{}}
	for _, vm := range view.All(virt.VMs) {
		if !ownership.Owns(stored, vm) {
			continue
		}
		deletion, err := s.deletionOf(ctx, t, ref, vm, stored)
		if err != nil {
			return ownership.Deletion{}, err
		}
		sum.Deleted, sum.Shared = append(sum.Deleted, deletion.Deleted...), append(sum.Shared, deletion.Shared...)
	}
	slices.Sort(sum.Deleted)
	return sum, nil
}

const inexact = "deleted_volumes may not be exact, and a disk that something else uses may go with the VM"

// deletionOf asks about users only if the VM owns a disk. pool is nil unless the VM goes with its pool.
func (s *Survey) deletionOf(ctx context.Context, t *task.Task, ref object.Ref, vm, pool object.Object) (ownership.Deletion, error) {
	view, err := s.Read(ctx, t, ref.Namespace, ownership.DiskKinds()...)
	if err != nil {
		return ownership.Deletion{}, err
	}
	dependents := append(view.Dependents(vm), view.presumedDependents(vm)...)
	if len(dependents) > 0 {
		if view, err = s.Read(ctx, t, ref.Namespace, AllKinds()...); err != nil {
			return ownership.Deletion{}, err
		}
	}
	// Only an edit can have detached a disk that the VM still owns, and every edit of the spec raises the generation.
	if len(ownership.Mounted(vmspec.Volumes(vm))) > 0 || vm.Generation() > 1 {
		view.WarnIfPartial(t, ref, inexact)
	}
	return view.Deletion(vm, dependents, func(other object.Object) bool {
		return pool != nil && ownership.Owns(pool, other) || s.Leaves(ctx, t, other)
	}), nil
}

// presumedDependents stands in for the disks that may not be listed, by what KubeVirt usually gives to a VM.
func (v View) presumedDependents(vm object.Object) []object.Object {
	var presumed []object.Object
	presume := func(kind object.Resource, names []string) {
		for _, name := range names {
			if disk := kind.Named(vm.Namespace(), name).Stub(); v.Refused[kind] != nil {
				disk.Set([]object.Object{ownership.ReferenceTo(vm)}, "metadata", "ownerReferences")
				presumed = append(presumed, disk)
			}
		}
	}
	presume(virt.DataVolumes, vmspec.TemplatedDisks(vm))
	presume(object.PVCs, vmspec.RestoredPVCs(vm))
	return presumed
}

// Leaves reports whether the task deletes an object. A delete that the cluster would refuse does not count.
func (s *Survey) Leaves(ctx context.Context, t *task.Task, o object.Object) bool {
	s.mu.Lock()
	opts, planned := s.leaving[identity{o.Kind(), o.Namespace(), o.Name()}]
	s.mu.Unlock()
	// An orphaned VMI keeps running on its disks.
	return planned && !orphans(opts) && rehearseDelete(ctx, t, refTo(o), o, opts) == nil
}

func rehearseDelete(ctx context.Context, t *task.Task, ref object.Ref, stored object.Object, opts *apply.DeleteOptions) error {
	rehearsal := t.Writer
	rehearsal.CheckMode, rehearsal.DiffMode, rehearsal.Changes = true, false, &apply.ChangeSet{}
	_, err := rehearsal.Delete(ctx, ref, stored, opts)
	return err
}

func anchor(ctx context.Context, t *task.Task, disk object.Object) error {
	_, err := withoutDiff(t).Edit(ctx, refTo(disk), func(current object.Object) error {
		ownership.Anchor(current)
		return nil
	})
	return err
}

// release shows both of its writes as one, since the anchor comes and goes.
func release(ctx context.Context, t *task.Task, disk, vm object.Object) error {
	_, err := withoutDiff(t).Edit(ctx, refTo(disk), func(current object.Object) error {
		ownership.Release(current, vm)
		return nil
	})
	if err == nil {
		t.Record(disk.Title(), object.Object{"owner": vm.Title()}, object.Object{"owner": "none"})
	}
	return err
}

func withoutDiff(t *task.Task) *task.Task {
	quiet := *t
	quiet.DiffMode = false
	return &quiet
}

// refTo takes an object of one of AllKinds.
func refTo(o object.Object) object.Ref {
	kinds := AllKinds()
	kind := kinds[slices.IndexFunc(kinds, func(kind object.Resource) bool { return kind.Kind == o.Kind() })]
	return kind.At(o.String("apiVersion")).Named(o.Namespace(), o.Name())
}
