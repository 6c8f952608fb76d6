package disk

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/move"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// maxRounds bounds how often a refusal is put down to a VM that has changed since it was read.
const maxRounds = 5

// change brings the VM's spec to what is wanted. A running guest needs KubeVirt's own action: it
// works under either feature gate and names a missing one, where an edit would silently wait for a restart.
func (j *job) change(ctx context.Context) error {
	var doubt func()
	for round := 1; ; round++ {
		before := j.pair.VM
		after, s, err := j.plan(ctx, j.findSource)
		if err != nil {
			return err
		}
		if object.Equal(before["spec"], after["spec"]) {
			if doubt != nil {
				doubt()
			}
			j.warnIfReplaced()
			if err := j.catchUp(ctx); err != nil {
				return err
			}
			return j.write(ctx, s)
		}
		if err := j.warnOfChange(ctx, after); err != nil {
			return err
		}
		if _, err := j.Unlocked(ctx, before); err != nil {
			return err
		}
		if !s.hot || j.CheckMode || j.changesMedium(before) {
			return j.write(ctx, s)
		}

		record := func() {
			j.Record(j.ref().String(), before.Content(), after.Content())
			j.WarnIfManaged(before, false)
		}
		receipt, err := j.send(ctx, after)
		if receipt.Uncertain {
			doubt = record
		}
		switch {
		case err == nil:
			record()
			if err := j.read(ctx); err != nil || j.BootOrder == nil {
				return err
			}
			return j.write(ctx, s)
		case client.AsError(err).Unanswered:
			j.RecordUnknown(j.ref().String())
		case client.IsConflict(err) && round < maxRounds:
			if err := j.read(ctx); err != nil {
				return err
			}
			continue
		}
		return task.ExplainGate(err)
	}
}

// plan returns the VM as it is to be, but for its boot order, or why it cannot be so. It writes nothing.
func (j *job) plan(ctx context.Context, findSource func(context.Context) (string, error)) (after object.Object, s setting, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot %s: %w", j.step(), err)
		}
	}()
	before := j.pair.VM
	s.hot = isHot(j.pair)
	if j.needsVolume(before) {
		if s.source, err = findSource(ctx); err != nil {
			return nil, s, err
		}
	}
	s.fixedMedia = j.changesMedium(before) && !j.Cluster(ctx).EmptyDrives()
	after = before.Clone()
	if err := j.apply(after, s); err != nil || object.Equal(before["spec"], after["spec"]) {
		return after, s, err
	}
	return after, s, j.obstacle(ctx, s)
}

func (j *job) apply(vm object.Object, s setting) error {
	switch {
	case s.source != "":
		vmspec.Undeclare(vm, j.volume)
	case j.needsVolume(vm):
		return errors.New("somebody else has just detached it")
	}
	return j.edit(vm, s)
}

// obstacle says why KubeVirt would refuse a change of the volumes, or accept it and do nothing.
func (j *job) obstacle(ctx context.Context, s setting) error {
	medium := j.changesMedium(j.pair.VM)
	switch unfinished := move.Unfinished(j.pair); {
	case unfinished != nil:
		return fmt.Errorf("its storage migration of %s has not ended", unfinished[0])
	case medium && s.hot && !j.Cluster(ctx).PlugsEdits():
		return fmt.Errorf("KubeVirt changes no medium of a running guest while the feature gate %s is on; stop the VM first", live.RequestGate)
	case s.hot && j.strategyBarsHotplug(ctx):
		return errors.New(noHotplugUnderMigration)
	default:
		return nil
	}
}

// write edits the VM itself, and sets the boot order.
func (j *job) write(ctx context.Context, s setting) error {
	var reordered bool
	edit := func(vm object.Object) error {
		if err := j.apply(vm, s); err != nil {
			return fmt.Errorf("cannot %s: %w", j.step(), err)
		}
		unordered := vm.Clone()
		j.order(vm, j.volume)
		reordered = reordered || j.pair.LiveUID() != "" && !object.Equal(unordered["spec"], vm["spec"])
		return nil
	}
	if after := j.pair.VM.Clone(); j.pair.VM == nil || edit(after) == nil && object.Equal(j.pair.VM["spec"], after["spec"]) {
		return nil
	}
	written, err := j.Edit(ctx, j.ref(), edit)
	if written != nil {
		j.pair.VM = written
	}
	if virt.EmptyDriveRefused.In(client.AsError(err).Status.Message) {
		err = fmt.Errorf("cannot %s: %w", j.step(), noEmptyDrive())
	}
	if reordered && err == nil {
		j.result.RestartRequired = true
		j.Warnf("%s gets its new boot order at its next start", j.ref())
	}
	return err
}

// findSource prefers the DataVolume, for whose data KubeVirt then waits. KubeVirt would accept a disk that does not exist.
func (j *job) findSource(ctx context.Context) (string, error) {
	if j.provided.Exists() {
		return sourceOf(j.provided), nil
	}
	source := dataVolume
	disk, err := j.Client.Get(ctx, virt.DataVolumes.Named(j.Namespace, j.diskName()))
	if disk == nil && (err == nil || client.IsAPIMissing(err)) {
		source = plainPVC
		disk, err = j.Client.Get(ctx, object.PVCs.Named(j.Namespace, j.diskName()))
	}
	switch owner := disk.Owner(j.ref().Kind); {
	case err != nil:
		return "", err
	case disk == nil && j.Expects(virt.DataVolumes.Named(j.Namespace, j.diskName())):
		return dataVolume, nil
	case disk == nil && j.Expects(object.PVCs.Named(j.Namespace, j.diskName())):
		return plainPVC, nil
	case disk == nil:
		return "", fmt.Errorf("there is no PVC or DataVolume %s in the namespace; give a size to create one", j.diskName())
	case disk.Deleting():
		return "", fmt.Errorf("%s is being deleted", disk.Title())
	case owner != nil && !ownership.Owns(j.pair.VM, disk):
		j.Warnf("%s belongs to the VirtualMachine %s, and goes with it unless this collection deletes that VM", disk.Title(), owner.String("name"))
	}
	return source, nil
}

func sourceOf(disk disks.Volume) string {
	if disk.DataVolume != nil {
		return dataVolume
	}
	return plainPVC
}

// warnIfReplaced says so when the volume is on another disk than the one that the task names, unless it asks for that move.
func (j *job) warnIfReplaced() {
	pvc := vmspec.PVCOf(j.attached(j.pair.VM))
	if asked := j.StorageClassName != "" && vmspec.MovedFrom(pvc, j.Name); pvc != "" && j.Name != "" && pvc != j.Name && !asked {
		j.Warnf("%s: the volume %s is on %s, which a snapshot restore or a move put in place of %s", j.ref(), j.volume, pvc, j.Name)
	}
}

// warnOfChange says what the user may not expect of a change that is about to be made.
func (j *job) warnOfChange(ctx context.Context, after object.Object) error {
	before := j.pair.VM
	if j.removes() && (vmspec.Declares(before, j.volume) || vmspec.IsTemplated(before, vmspec.PVCOf(j.attached(before)))) {
		j.Warnf("the kubevirt_vm task of %s declares the volume %s, and attaches it again unless it is removed there too", j.ref(), j.volume)
	}
	j.warnIfReplaced()
	switch {
	case !isHot(j.pair):
	case j.State == absent && isDrive(before, j.volume):
		j.result.RestartRequired = true
		j.Warnf("%s loses the CD-ROM drive %s too, at its next start; state: ejected keeps a drive", j.ref(), j.volume)
	case !vmspec.RestartRequired(before) && j.Cluster(ctx).FlagsHotplug(j.pair.VMI):
		j.result.RestartRequired = true
		j.Warnf("%s gets the change without a restart, but KubeVirt before 1.7 marks it RestartRequired under the rollout strategy Stage, "+
			"so restart_if_required would restart it", j.ref())
	}
	if !j.needsVolume(before) {
		return nil
	}
	if !isDrive(after, j.volume) {
		j.warnOfMovedCopy(ctx)
		view, err := j.survey.Read(ctx, j.Task, j.Namespace, virt.VMs, virt.VMIs)
		if err != nil {
			return err
		}
		if uses := view.Uses(j.diskName()).Without(func(user object.Object) bool { return ownership.Same(user, before) }); len(uses) > 0 {
			j.Warnf("%s gets the disk %s although %s; two guests that write to one disk can corrupt it", j.ref(), j.diskName(), uses)
		}
		view.WarnIfPartial(j.Task, j.ref(), "it cannot be sure that no other guest writes to the disk")
	}
	return j.survey.CheckWrite(ctx, j.Task, before, after)
}
