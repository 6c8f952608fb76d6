package snapshot

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/snapshots"
)

// missingSnapshot also looks for the VM if the snapshot is only predicted, so that check mode finds a mistyped one.
func (j *job) missingSnapshot(ctx context.Context) error {
	if j.VM != "" && j.Predicted().Has(j.ref()) {
		if _, err := j.Require(ctx, j.vmRef()); err != nil {
			return err
		}
	}
	return j.NotFound(j.ref())
}

// findLatest picks the VM's newest complete snapshot.
func (j *job) findLatest(ctx context.Context) error {
	vm, err := j.Require(ctx, j.vmRef())
	if err != nil {
		return err
	}
	// Whose it is has not been remembered.
	if newer, found := j.Predicted().Find(func(ref object.Ref) bool { return ref == virt.Snapshots.Named(j.Namespace, ref.Name) }); found {
		return j.NotFound(newer)
	}
	all, err := j.snapshotsOf(ctx, vm)
	if err != nil {
		return err
	}
	var passed []string
	for _, snapshot := range all {
		switch complete, err := isComplete(ctx, j.Task, snapshot); {
		case err != nil:
			return err
		case complete:
			if j.Name, j.snapshot = snapshot.Name(), snapshot; passed != nil {
				j.Warnf("%s is the newest complete snapshot of %s; newer ones are not ready or lack a disk: %s", j.ref(), j.VM, phrase.SomeOf(passed))
			}
			return nil
		}
		passed = append(passed, snapshot.Name())
	}
	if passed == nil {
		return fmt.Errorf("%s has no snapshot to restore; latest takes none of an earlier VM of that name", j.vmRef())
	}
	return fmt.Errorf("%s has no complete snapshot to restore; these are not ready or lack a disk: %s", j.vmRef(), phrase.SomeOf(passed))
}

func (r *restoration) checkSnapshot(ctx context.Context) error {
	vm, err := r.Require(ctx, r.vmRef())
	if err != nil {
		return err
	}
	if !snapshots.Fits(r.snapshot, vm) {
		return fmt.Errorf("%s is of an earlier VirtualMachine named %s, so KubeVirt does not restore it onto this one; kubevirt_vm_clone makes a new VM of it",
			r.ref(), r.VM)
	}
	if !snapshots.IsOf(r.snapshot, vm) {
		r.Warnf("%s is of an earlier VirtualMachine named %s, whose spec and disks take the place of this one's", r.ref(), r.VM)
	}
	if err := r.awaitReady(ctx); err != nil {
		return err
	}
	if r.content, err = ReadContent(ctx, r.Task, r.snapshot); err != nil {
		return err
	}
	gaps := snapshots.GapsOf(r.snapshot, r.content.VM())
	if r.result.ExcludedVolumes = gaps.Volumes(); gaps != nil && !r.AllowPartial {
		return fmt.Errorf("%s lacks %s, which a restore would leave as it is now; accept that with allow_partial: true", r.ref(), gaps)
	}
	if _, err := r.Unlocked(ctx, vm); err != nil {
		return err
	}
	return r.control.Read(ctx)
}
