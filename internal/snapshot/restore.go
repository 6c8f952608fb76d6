package snapshot

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/operation"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/vmtask"
	"virtgo.kubevirt/internal/wait"
)

// Restore puts a machine back as a snapshot has it.
func Restore(ctx context.Context, task *daytwo.Task, request Request) (Result, error) {
	return run(ctx, task, request, func(j *job, ctx context.Context) error {
		if err := j.read(ctx); err != nil {
			return err
		}
		if j.snapshot == nil {
			return fmt.Errorf("%s not found: check the name and namespace", j.ref())
		}
		r := &restoration{job: j, control: vmtask.Runner{Writer: j.Writer, Progress: j.Progress}.Control(j.vmRef(), j.Waiting)}
		defer r.control.Close()
		j.Waiter = r.control.Waiter()
		err := r.run(ctx)
		j.result.Restore = j.View.Object(r.restore)
		return err
	})
}

// restoration is the state of one Restore.
type restoration struct {
	*job
	control *vmtask.Control
	// captured is the VM in the snapshot.
	captured object.Object
	// outage is nil if the machine's power is left alone.
	outage *outage
	// restore is nil until there is one of that name.
	restoreName string
	restore     object.Object
}

func (r *restoration) run(ctx context.Context) error {
	if err := r.checkSnapshot(ctx); err != nil {
		return err
	}
	machine := r.control.Machine()
	if machine.Heading() != vm.Stopped && !r.StopVM {
		return fmt.Errorf("cannot restore %s: it is %s; stop it first, or give stop_vm: true to have it stopped and brought back", r.vmRef(), machine.Power())
	}
	if err := r.prepare(ctx, machine); err != nil {
		return err
	}
	r.warnOfLostDisks(machine.VM)

	if err := r.stop(ctx, machine); err != nil {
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
	machine, err := r.Require(ctx, r.vmRef())
	if err != nil {
		return err
	}
	if !isOf(r.snapshot, machine) {
		return fmt.Errorf("%s is of an earlier VirtualMachine named %s, so KubeVirt does not restore it onto this one; kubevirt_vm_clone makes a new machine of it",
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
	if _, err := r.Unlocked(ctx, machine); err != nil {
		return err
	}
	return r.control.Read(ctx)
}

// prepare finds the restore to rejoin, or else makes sure that a new one will be accepted, before the guest is stopped for it.
func (r *restoration) prepare(ctx context.Context, machine vm.Machine) error {
	var recorded *outage
	if machine.Heading() == vm.Stopped {
		recorded = recordedOutage(machine.VM)
	}
	r.restoreName = converge.GenerateName(r.VM + "-restore-")
	resumable := recorded != nil && recorded.unbroken(machine.VM)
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
		r.outage = newOutage(machine, r.restoreName)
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
		ref := cluster.Restores.Named(r.Namespace, name)
		if err := r.Discard(ctx, ref, old); err != nil {
			return err
		}
	}
	_, err = r.Client.Create(ctx, r.restoreRef(), object.Merge(r.restoreRef().Stub(), r.restoreFields()), cluster.WriteOptions{DryRun: true})
	return daytwo.ExplainGate(err)
}

// findRestore takes up the machine's restore from this snapshot that is open, or that is complete and pending.
// It returns our other ended ones by name. A failed one has to go: KubeVirt counts it as in progress for ever.
func (r *restoration) findRestore(ctx context.Context, pending func(name string) bool) (map[string]object.Object, error) {
	listing, err := r.Client.List(ctx, cluster.Restores.In(r.Namespace))
	spent := map[string]object.Object{}
	for _, restore := range listing.Items {
		from, verdict := restore.String("spec", "virtualMachineSnapshotName"), operation.Restore(restore)
		open := verdict.State == wait.Pending || verdict.State == wait.Stuck
		switch {
		case restore.String("spec", "target", "name") != r.VM:
		case from == r.Name && (open || verdict.State == wait.Done && pending(restore.Name())):
			r.restore = restore
		case open:
			return nil, fmt.Errorf("cannot restore %s: %s is restoring it from the snapshot %s (%s)", r.vmRef(), restore.Title(), from, verdict.Summary)
		case isOurs(restore) || restore.Deleting():
			spent[restore.Name()] = restore
		case verdict.State == wait.Failed:
			return nil, fmt.Errorf("cannot restore %s: KubeVirt takes no other restore until %s is deleted (%s)", r.vmRef(), restore.Title(), verdict.Summary)
		}
	}
	return spent, err
}

func (r *restoration) restoreRef() cluster.Ref {
	return cluster.Restores.Named(r.Namespace, r.restoreName)
}

func (r *restoration) restoreFields() object.Object {
	fields := marked()
	fields.Set(object.Object{"target": daytwo.Reference(r.vmRef()), "virtualMachineSnapshotName": r.Name}, "spec")
	return fields
}

func (r *restoration) warnOfLostDisks(machine object.Object) {
	for _, volume := range vm.Volumes(machine) {
		name, claim := volume.String("name"), vm.ClaimOf(volume)
		if claim == "" || vm.Volume(r.captured, name) != nil {
			continue
		}
		fate := "detaches"
		if vm.IsTemplated(machine, claim) {
			fate = "deletes"
		}
		r.Warnf("%s got the volume %s after the snapshot, so the restore %s its disk %s", r.vmRef(), name, fate, claim)
	}
}

func (r *restoration) stop(ctx context.Context, machine vm.Machine) error {
	goal := vm.Goal{State: vm.Stopped}
	if r.outage != nil {
		goal.Halt = r.outage.halt(machine.VM)
	} else if machine.VMI == nil {
		return nil
	}
	return r.control.Reach(ctx, goal, vmstate.Target{})
}

func (r *restoration) carryOut(ctx context.Context) (err error) {
	if r.restore == nil {
		if r.restore, err = r.Create(ctx, r.restoreRef(), r.restoreFields()); err != nil {
			return err
		}
	}
	// Even without a wait, the task has to stay for what it does after the restore.
	followsUp := r.outage != nil || slices.ContainsFunc(vm.Volumes(r.captured), vm.Hotpluggable)
	if r.CheckMode || !r.Waiting.Wait && !followsUp {
		return nil
	}
	if r.restore, err = r.Until(ctx, r.restoreRef(), r.restore, "complete", operation.Restore); err != nil {
		if daytwo.LeftRunning(err) {
			err = fmt.Errorf("%w; the restore goes on, and another run of the task rejoins it", err)
		}
		return err
	}
	r.result.RestoredVolumes = map[string]string{}
	for _, volume := range r.restore.Items("status", "restores") {
		r.result.RestoredVolumes[volume.String("volumeName")] = volume.String("persistentVolumeClaim")
	}
	_, err = r.Edit(ctx, r.vmRef(), func(machine object.Object) error {
		keepHotpluggable(machine, r.captured)
		return nil
	})
	return err
}

// keepHotpluggable repairs what KubeVirt loses when it turns a hot-plugged DataVolume into a plain claim.
// Without the mark the disk could not be unplugged, and the machine's own task would drop it.
func keepHotpluggable(machine, captured object.Object) {
	for _, volume := range vm.Volumes(machine) {
		if claim := volume.Map("persistentVolumeClaim"); claim != nil && vm.Hotpluggable(vm.Volume(captured, volume.String("name"))) {
			claim["hotpluggable"] = true
		}
	}
}

func (r *restoration) leftHalted(err error) error {
	if r.outage == nil || r.CheckMode || recordedOutage(r.control.Machine().VM) == nil {
		return err
	}
	return fmt.Errorf("%w; %s stays halted until a restore has succeeded, which gives it back its run strategy %s", err, r.vmRef(), r.outage.RunStrategy)
}

// resume brings the machine back. The record of the outage goes last, when KubeVirt needs nothing more.
func (r *restoration) resume(ctx context.Context) error {
	if r.outage.rerunsOnce() {
		r.Warnf("%s is left Halted: it has had its one run, and the run strategy Once would start it again", r.vmRef())
	}
	if r.CheckMode {
		r.Record(r.vmRef().String(), object.Object{"power": "stopped"}, object.Object{"power": string(r.outage.Power)})
		return nil
	}
	_, err := r.Edit(ctx, r.vmRef(), func(machine object.Object) error {
		if !r.outage.rerunsOnce() {
			maps.Copy(machine, object.Merge(machine, withStrategy(machine, r.outage.RunStrategy)))
		}
		return nil
	})
	goal := vm.Goal{State: r.outage.Power}
	if err == nil {
		err = r.control.Power(ctx, goal)
	}
	if err == nil {
		_, err = r.Edit(ctx, r.vmRef(), func(machine object.Object) error {
			machine.Remove("metadata", "annotations", haltedForRestore)
			return nil
		})
	}
	if err == nil && r.Waiting.Wait {
		err = r.control.Await(ctx, goal, vmstate.Target{})
	}
	if err != nil {
		return fmt.Errorf("the restore is complete, but: %w", err)
	}
	return nil
}
