package disk

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/flow/volume"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// provide creates, moves or grows the PVC.
func (j *job) provide(ctx context.Context, wanted disks.Request) error {
	// No disk is made for a VM that cannot take it.
	if _, _, err := j.plan(ctx, func(context.Context) (string, error) { return dataVolume, nil }); err != nil {
		return err
	}
	attached := j.attached(j.pair.VM) != nil
	if attached && j.StorageClassName != "" {
		if done, err := j.resumeMove(ctx); done || err != nil {
			return err
		}
	}
	name := j.diskName()
	if attached {
		if name = vmspec.PVCOf(j.attached(j.pair.VM)); name == "" {
			return fmt.Errorf("the volume %s of %s is not a PVC or DataVolume, so it has no size or storage class", j.volume, j.ref())
		}
	}
	m := volume.NewManager(j.Task, j.Namespace, name)
	if err := m.Read(ctx, volume.DataVolumeWanted); err != nil {
		return err
	}

	// A PVC that has no class gets one only until it is bound.
	class := m.Volume.ClassName()
	switch otherClass := j.StorageClassName != "" && class != j.StorageClassName && (class != "" || m.Volume.Bound()); {
	case !m.Volume.Exists() && vmspec.IsTemplated(j.pair.VM, name):
		return fmt.Errorf("KubeVirt has not made the DataVolume %s of %s yet; wait for the VM first", name, j.ref())
	case !m.Volume.Exists() && attached && (vmspec.IsMoved(name) || name != j.diskName()):
		return fmt.Errorf("the disk %s of %s is missing, and a new one would not have its data", name, j.ref())
	// Without access modes CDI needs the class's profile, and the DataVolume would stand in the way of the corrected task.
	case !m.Volume.Exists() && len(j.AccessModes) == 0 && j.classIsMissing(ctx):
		return fmt.Errorf("cannot create the disk %s of %s: there is no storage class %s", name, j.ref(), j.StorageClassName)
	case !m.Volume.Exists() && wanted.Source == nil && m.HasCDI():
		wanted.Source = disks.BlankSource()
	case otherClass && attached:
		return j.move(ctx, m, wanted)
	case otherClass:
		return fmt.Errorf("%s has the storage class %s; only a disk that is attached can be moved, so attach it without storage_class_name first",
			m.Volume.Title(), cmp.Or(class, `""`))
	case name != j.diskName():
		// The source was that of the disk which this one has replaced.
		wanted.Source = nil
	}
	if vmspec.IsMoved(name) || name != j.diskName() {
		wanted = wanted.RoundedTo(m.Volume)
	}
	// Only a bound PVC can grow, and one that CDI is filling is bound when that ends.
	if j.Waiting.Wait && m.Volume.HasSource() && !m.Volume.Bound() && wanted.Outgrows(m.Volume) && !virt.AwaitsConsumer(m.Volume.DataVolume) {
		if j.provided = m.Volume; j.CheckMode {
			j.RecordUnknown(m.Ref().String())
			return nil
		}
		if _, err := m.Await(ctx, j.Waiter, disks.Request{}, m.NewJudge()); err != nil {
			return err
		}
	}
	_, err := m.Provide(ctx, wanted)
	if j.provided = m.Volume; err != nil || j.CheckMode {
		return err
	}
	// Filling a disk can take hours.
	return j.read(ctx)
}

func (j *job) classIsMissing(ctx context.Context) bool {
	ref := object.StorageClasses.Named("", j.StorageClassName)
	if j.StorageClassName == "" || j.Expects(ref) {
		return false
	}
	found, err := j.Client.Get(ctx, ref)
	// CDI keeps a profile of each class, which it lets every user read.
	if client.IsForbidden(err) {
		found, err = j.Client.Get(ctx, virt.StorageProfiles.Named("", j.StorageClassName))
	}
	return found == nil && err == nil
}

// warnOfMovedCopy is for a disk that was moved and then detached, after which only its name tells of the move.
func (j *job) warnOfMovedCopy(ctx context.Context) {
	if vmspec.IsMoved(j.diskName()) {
		return
	}
	if copies := slices.DeleteFunc(j.disksNamedAfter(ctx, j.diskName()), func(name string) bool { return name == j.diskName() }); len(copies) > 0 {
		j.Warnf("%s gets the disk %s, but a move has copied a disk of that name to %s, which may have newer data; give that as name to attach it instead",
			j.ref(), j.diskName(), phrase.SomeOf(copies))
	}
}

// disksNamedAfter returns a PVC and those that it has been moved to or from, as far as the task may list them.
func (j *job) disksNamedAfter(ctx context.Context, disk string) []string {
	pvcs, _ := j.Client.Find(ctx, object.PVCs.In(j.Namespace))
	var names []string
	for _, pvc := range pvcs {
		if name := pvc.Name(); !pvc.Deleting() && (name == disk || vmspec.MovedFrom(name, disk) || vmspec.MovedFrom(disk, name)) {
			names = append(names, name)
		}
	}
	return names
}

// destroy detaches the disk and deletes it.
func (j *job) destroy(ctx context.Context) error {
	name := j.Name
	if attached := j.attached(j.pair.VM); attached != nil {
		if name = vmspec.PVCOf(attached); j.Name != "" && name != j.Name {
			return fmt.Errorf("nothing was deleted, because the volume %s of %s is on %s, which has replaced %s; "+
				"give volume alone to delete the disk that is attached, or delete the old one with kubevirt_pvc", j.volume, j.ref(), name, j.Name)
		}
	} else if name == "" {
		// An earlier run may have ended while the guest was letting go.
		name = vmspec.PVCOf(j.pair.VMI.Item(j.volume, "spec", "volumes"))
	}
	if name == "" {
		if left := j.disksNamedAfter(ctx, j.diskName()); left != nil {
			j.Warnf("%s has no disk in the volume %s, so none was deleted; %s may be left of it, which name deletes", j.ref(), j.volume, phrase.SomeOf(left))
		}
		return j.converge(ctx)
	}
	j.insist()
	m := volume.NewManager(j.Task, j.Namespace, name)
	if err := m.Read(ctx, volume.DataVolumeWanted); err != nil {
		return err
	}
	// The VM's own need ends with the detach, unless another of its volumes has the disk.
	after, _, err := j.plan(ctx, j.findSource)
	if err != nil {
		return err
	}
	detached := len(ownership.New(after).Uses(name)) == 0
	ownUse := func(use ownership.Use) bool {
		return detached && ownership.Same(use.User, after) && use.Way != ownership.Migrating
	}
	if m.Volume.Exists() {
		if err := m.RefuseIfUsed(ctx, ownUse); err != nil {
			return err
		}
		if images := m.Publishers(ctx); images != nil {
			return fmt.Errorf("%s was not deleted, because it is an image: %s; kubevirt_pvc deletes it all the same", m.Ref(), images)
		}
		if j.attached(j.pair.VM) == nil && !slices.Contains(ownership.Mounted(j.pair.VMI.Items("spec", "volumes")), name) {
			j.Warnf("%s does not have the disk %s, which is deleted because nothing else uses it either", j.ref(), name)
		}
	}
	if err := j.converge(ctx); err != nil {
		return err
	}
	writes := len(j.Changes.Entries())
	err = m.RemoveIgnoring(ctx, func(use ownership.Use) bool { return j.CheckMode && ownUse(use) })
	if len(j.Changes.Entries()) > writes {
		j.result.DeletedVolumes = []string{name}
		j.warnOfOlderCopies(ctx, name)
	}
	return err
}

// warnOfOlderCopies names what the moves of a deleted disk have left, which a task with its first name would attach again.
func (j *job) warnOfOlderCopies(ctx context.Context, deleted string) {
	if !vmspec.IsMoved(deleted) {
		return
	}
	if left := slices.DeleteFunc(j.disksNamedAfter(ctx, deleted), func(name string) bool { return name == deleted }); len(left) > 0 {
		j.Warnf("the data of %s from before a move is still in %s, which a task that names it attaches as it is; kubevirt_pvc deletes it", deleted, phrase.SomeOf(left))
	}
}
