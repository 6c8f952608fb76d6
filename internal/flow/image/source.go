package image

import (
	"context"
	"fmt"
	"path"

	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// origin names the VM or snapshot that is copied and, once that is known, its volume. It is empty for cdi_source.
func (j *job) origin() string {
	switch {
	case j.VM != "":
		return path.Join(virt.VMs.Kind, j.VM, j.Volume)
	case j.Snapshot != "":
		return path.Join(virt.Snapshots.Kind, j.Snapshot, j.Volume)
	default:
		return ""
	}
}

// sameOrigin reports whether a version was made from what the task names, which may leave the volume out.
func (j *job) sameOrigin(version object.Object) bool {
	stored := version.Annotation(snapshots.ClonedFrom)
	return stored == j.origin() || j.Volume == "" && path.Dir(stored) == j.origin()
}

// findSource settles what CDI copies, and refuses a disk that a guest may be writing to.
func (j *job) findSource(ctx context.Context) error {
	switch {
	case j.VM != "":
		return j.fromVM(ctx)
	case j.Snapshot != "":
		return j.fromSnapshot(ctx)
	case j.wanted.Source.Kind == "pvc":
		return j.refuseIfLive(ctx, j.sourcePVC())
	default:
		return nil
	}
}

func (j *job) sourcePVC() object.Ref {
	return object.PVCs.Named(j.wanted.Source.Fields.String("namespace"), j.wanted.Source.Fields.String("name"))
}

func (j *job) copyFrom(volume, kind, name string) {
	j.Volume = volume
	j.wanted.Source = &disks.Source{Kind: kind, Fields: object.Object{"namespace": j.Namespace, "name": name}}
}

func (j *job) fromVM(ctx context.Context) error {
	vm, err := j.Require(ctx, virt.VMs.Named(j.Namespace, j.VM))
	if err != nil {
		return err
	}
	volume, err := vmspec.PickPersistent(vm, j.Volume)
	if err != nil {
		return fmt.Errorf("%s %w", vm.Title(), err)
	}
	if err := move.CheckComplete(vm); err != nil {
		return err
	}
	if runs(vm) {
		return fmt.Errorf("%s is not stopped, so its disk may change during the copy; stop it, or publish a snapshot of it", vm.Title())
	}
	ref := object.PVCs.Named(j.Namespace, vmspec.PVCOf(volume))
	pvc, err := j.Require(ctx, ref)
	if err != nil {
		return err
	}
	if !(disks.Volume{PVC: pvc}).Bound() {
		return fmt.Errorf("%s holds no data yet; on storage that binds on first use, start the VM once", ref)
	}
	j.copyFrom(volume.String("name"), "pvc", ref.Name)
	return j.refuseIfLive(ctx, ref)
}

func (j *job) fromSnapshot(ctx context.Context) error {
	ref := virt.Snapshots.Named(j.Namespace, j.Snapshot)
	taken, err := j.Require(ctx, ref)
	if err != nil {
		return err
	}
	if taken, err = j.Until(ctx, ref, taken, "be ready", status.Snapshot); err != nil {
		return err
	}
	content, err := snapshot.ReadContent(ctx, j.Task, taken)
	if err != nil {
		return err
	}
	backup, err := content.PickBackup(j.Volume)
	if err != nil {
		return fmt.Errorf("%s %w", ref, err)
	}
	if doubt := snapshots.Doubt(taken); doubt != "" {
		j.Warnf("%s has the indication %s, so the image is as after a power cut", ref, doubt)
	}
	j.copyFrom(backup.String("volumeName"), "snapshot", backup.String("volumeSnapshotName"))
	return nil
}

// runs reports whether a VM has a guest, or is about to.
func runs(vm object.Object) bool {
	pair := power.FromStatus(vm)
	return pair.LiveUID() != "" || pair.Heading() != power.Stopped
}

func (j *job) refuseIfLive(ctx context.Context, pvc object.Ref) error {
	view, err := new(survey.Survey).Read(ctx, j.Task, pvc.Namespace, virt.VMs, virt.VMIs)
	if err != nil {
		return err
	}
	view.WarnIfPartial(j.Task, pvc, "it cannot be sure that no guest is writing to the disk")
	if uses := view.Uses(pvc.Name).Without(func(user object.Object) bool { return user.Kind() == virt.VMs.Kind && !runs(user) }); len(uses) > 0 {
		return fmt.Errorf("%s may change during the copy, because %s and is not stopped; stop it, or publish a snapshot of it", pvc, uses)
	}
	return nil
}
