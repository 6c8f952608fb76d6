package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"

	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Restore puts a VM back as a snapshot has it.
func Restore(ctx context.Context, t *task.Task, request Request) (Result, error) {
	return run(ctx, t, request, func(j *job, ctx context.Context) error {
		if err := j.read(ctx); err != nil {
			return err
		}
		if j.snapshot == nil {
			return fmt.Errorf("%s not found: check the name and namespace", j.ref())
		}
		r := &restoration{job: j, control: vmflow.NewControl(j.Task, j.vmRef(), nil)}
		defer r.control.Close()
		err := r.run(ctx)
		j.result.Restore = j.Redactor.Object(r.restore)
		return err
	})
}

// restoration is the state of one Restore.
type restoration struct {
	*job
	control *vmflow.Control
	// captured is the VM in the snapshot.
	captured object.Object
	// outage is nil if the VM's power is left alone.
	outage *outage
	// restore is nil until there is one of that name.
	restoreName string
	restore     object.Object
}

func (r *restoration) run(ctx context.Context) error {
	if err := r.checkSnapshot(ctx); err != nil {
		return err
	}
	pair := r.control.Pair()
	if pair.Heading() != power.Stopped && !r.StopVM {
		return fmt.Errorf("cannot restore %s: it is %s; stop it first, or give stop_vm: true to have it stopped and brought back", r.vmRef(), pair.Power())
	}
	if err := r.prepare(ctx, pair); err != nil {
		return err
	}
	r.warnOfLostDisks(pair.VM)

	if err := r.stop(ctx, pair); err != nil {
		return r.leftHalted(err)
	}
	if err := r.carryOut(ctx); err != nil {
		return r.leftHalted(err)
	}
	if r.outage == nil {
		return nil
	}
	return r.resume(ctx)
}

func (r *restoration) checkSnapshot(ctx context.Context) error {
	vm, err := r.Require(ctx, r.vmRef())
	if err != nil {
		return err
	}
	if !isOf(r.snapshot, vm) {
		return fmt.Errorf("%s is of an earlier VirtualMachine named %s, so KubeVirt does not restore it onto this one; kubevirt_vm_clone makes a new VM of it",
			r.ref(), r.VM)
	}
	if err := r.awaitReady(ctx); err != nil {
		return err
	}
	if r.captured, err = readCaptured(ctx, r.Task, r.snapshot); err != nil {
		return err
	}
	gaps := gapsOf(r.snapshot, r.captured)
	if r.result.ExcludedVolumes = gaps.volumes(); gaps != nil && !r.AllowPartial {
		return fmt.Errorf("%s lacks %s, which a restore would leave as it is now; accept that with allow_partial: true", r.ref(), gaps)
	}
	if _, err := r.Unlocked(ctx, vm); err != nil {
		return err
	}
	return r.control.Read(ctx)
}

// prepare finds the restore to rejoin, or else makes sure that a new one will be accepted, before the guest is stopped for it.
func (r *restoration) prepare(ctx context.Context, pair power.Pair) error {
	var recorded *outage
	if pair.Heading() == power.Stopped {
		recorded = recordedOutage(pair.VM)
	}
	r.restoreName = object.GenerateName(r.VM + "-restore-")
	resumable := recorded != nil && recorded.unbroken(pair.VM)
	spent, err := r.findRestore(ctx, func(name string) bool { return resumable && name == recorded.Restore })
	if err != nil {
		return err
	}
	if r.restore != nil {
		r.restoreName = r.restore.Name()
	} else if resumable && spent[recorded.Restore] == nil {
		r.restoreName = recorded.Restore
	}
	if r.outage = recorded; recorded == nil {
		r.outage = newOutage(pair, r.restoreName)
	}

	switch {
	case r.restore != nil:
		r.Record(r.restoreRef().String(), nil, r.restore.Content())
		return nil
	case r.CheckMode && len(spent) > 0:
		// KubeVirt would refuse a dry run on account of a failed restore that a real run removes.
		r.restore = object.Merge(r.restoreRef().Stub(), r.restoreFields())
		r.Record(r.restoreRef().String(), nil, r.restore)
		return nil
	case r.CheckMode:
		return nil
	}
	for name, old := range spent {
		ref := virt.Restores.Named(r.Namespace, name)
		if err := r.Discard(ctx, ref, old); err != nil {
			return err
		}
	}
	_, err = r.Client.Create(ctx, r.restoreRef(), object.Merge(r.restoreRef().Stub(), r.restoreFields()), object.WriteOptions{DryRun: true})
	return task.ExplainGate(err)
}

// findRestore takes up the VM's restore from this snapshot that is open, or that is complete and pending.
// It returns our other ended ones by name. A failed one has to go: KubeVirt counts it as in progress for ever.
func (r *restoration) findRestore(ctx context.Context, pending func(name string) bool) (map[string]object.Object, error) {
	listing, err := r.Client.List(ctx, virt.Restores.In(r.Namespace))
	spent := map[string]object.Object{}
	for _, restore := range listing.Items {
		from, judged := restore.String("spec", "virtualMachineSnapshotName"), status.Restore(restore)
		open := judged.State == verdict.Pending || judged.State == verdict.Stuck
		switch {
		case restore.String("spec", "target", "name") != r.VM:
		case from == r.Name && (open || judged.State == verdict.Done && pending(restore.Name())):
			r.restore = restore
		case open:
			return nil, fmt.Errorf("cannot restore %s: %s is restoring it from the snapshot %s (%s)", r.vmRef(), restore.Title(), from, judged.Summary)
		case isOurs(restore) || restore.Deleting():
			spent[restore.Name()] = restore
		case judged.State == verdict.Failed:
			return nil, fmt.Errorf("cannot restore %s: KubeVirt takes no other restore until %s is deleted (%s)", r.vmRef(), restore.Title(), judged.Summary)
		}
	}
	return spent, err
}

func (r *restoration) restoreRef() object.Ref {
	return virt.Restores.Named(r.Namespace, r.restoreName)
}

func (r *restoration) restoreFields() object.Object {
	fields := marked()
	fields.Set(object.Object{"target": virt.Reference(r.vmRef()), "virtualMachineSnapshotName": r.Name}, "spec")
	return fields
}

func (r *restoration) warnOfLostDisks(vm object.Object) {
	for _, volume := range vmspec.Volumes(vm) {
		name, pvc := volume.String("name"), vmspec.PVCOf(volume)
		if pvc == "" || vmspec.Volume(r.captured, name) != nil {
			continue
		}
		fate := "detaches"
		if vmspec.IsTemplated(vm, pvc) {
			fate = "deletes"
		}
		r.Warnf("%s got the volume %s after the snapshot, so the restore %s its disk %s", r.vmRef(), name, fate, pvc)
	}
}

func (r *restoration) stop(ctx context.Context, pair power.Pair) error {
	goal := power.Goal{State: power.Stopped}
	if r.outage != nil {
		goal.Halt = r.outage.halt(pair.VM)
	} else if pair.VMI == nil {
		return nil
	}
	return r.control.Reach(ctx, goal, status.Target{})
}

func (r *restoration) carryOut(ctx context.Context) (err error) {
	if r.restore == nil {
		if r.restore, err = r.Create(ctx, r.restoreRef(), r.restoreFields()); err != nil {
			return err
		}
	}
	// Even without a wait, the task has to stay for what it does after the restore.
	followsUp := r.outage != nil || slices.ContainsFunc(vmspec.Volumes(r.captured), vmspec.Hotpluggable)
	if r.CheckMode || !r.Waiting.Wait && !followsUp {
		return nil
	}
	if r.restore, err = r.Until(ctx, r.restoreRef(), r.restore, "complete", status.Restore); err != nil {
		if task.LeftRunning(err) {
			err = fmt.Errorf("%w; the restore goes on, and another run of the task rejoins it", err)
		}
		return err
	}
	r.result.RestoredVolumes = map[string]string{}
	for _, volume := range r.restore.Items("status", "restores") {
		r.result.RestoredVolumes[volume.String("volumeName")] = volume.String("persistentVolumeClaim")
	}
	_, err = r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
		keepHotpluggable(vm, r.captured)
		return nil
	})
	return err
}

// keepHotpluggable repairs what KubeVirt loses when it turns a hot-plugged DataVolume into a plain PVC.
// Without the mark the disk could not be unplugged, and the VM's own task would drop it.
func keepHotpluggable(vm, captured object.Object) {
	for _, volume := range vmspec.Volumes(vm) {
		if pvc := volume.Map("persistentVolumeClaim"); pvc != nil && vmspec.Hotpluggable(vmspec.Volume(captured, volume.String("name"))) {
			pvc["hotpluggable"] = true
		}
	}
}

func (r *restoration) leftHalted(err error) error {
	if r.outage == nil || r.CheckMode || recordedOutage(r.control.Pair().VM) == nil {
		return err
	}
	return fmt.Errorf("%w; %s stays halted until a restore has succeeded, which gives it back its run strategy %s", err, r.vmRef(), r.outage.RunStrategy)
}

// resume brings the VM back. The record of the outage goes last, when KubeVirt needs nothing more.
func (r *restoration) resume(ctx context.Context) error {
	if r.outage.rerunsOnce() {
		r.Warnf("%s is left Halted: it has had its one run, and the run strategy Once would start it again", r.vmRef())
	}
	if r.CheckMode {
		r.Record(r.vmRef().String(), object.Object{"power": "stopped"}, object.Object{"power": string(r.outage.Power)})
		return nil
	}
	_, err := r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
		if !r.outage.rerunsOnce() {
			maps.Copy(vm, object.Merge(vm, withStrategy(vm, r.outage.RunStrategy)))
		}
		return nil
	})
	goal := power.Goal{State: r.outage.Power}
	if err == nil {
		err = r.control.Power(ctx, goal)
	}
	if err == nil {
		_, err = r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
			vm.Remove("metadata", "annotations", haltedForRestore)
			return nil
		})
	}
	if err == nil && r.Waiting.Wait {
		err = r.control.Await(ctx, goal, status.Target{})
	}
	if err != nil {
		return fmt.Errorf("the restore is complete, but: %w", err)
	}
	return nil
}
