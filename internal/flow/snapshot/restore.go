package snapshot

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"virtgo.kubevirt/internal/flow/console"
	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Restore puts a VM back as a snapshot has it.
func Restore(ctx context.Context, t *task.Task, request Request) (Result, error) {
	return run(ctx, t, request, func(j *job, ctx context.Context) error {
		j.result.DeletedVolumes = []string{}
		find := j.read
		if j.Latest {
			find = j.findLatest
		}
		if err := find(ctx); err != nil {
			return err
		}
		if j.snapshot == nil {
			return j.missingSnapshot(ctx)
		}
		r := &restoration{job: j, control: vmflow.NewControl(j.Task, j.vmRef(), nil)}
		defer r.control.Close()
		err := r.run(ctx)
		j.result.Restore = j.Redactor.Object(r.restore)
		return err
	})
}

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
		return fmt.Errorf("%s has no snapshot to restore", j.vmRef())
	}
	return fmt.Errorf("%s has no complete snapshot to restore; these are not ready or lack a disk: %s", j.vmRef(), phrase.SomeOf(passed))
}

// restoration is the state of one Restore.
type restoration struct {
	*job
	control *vmflow.Control
	content snapshots.Content
	// outage is nil if the VM's power is left alone.
	outage *outage
	// restore is nil until there is one of that name.
	restoreName string
	restore     object.Object
	// unowned is set if the restore tells KubeVirt to give no PVC to the VM.
	unowned bool
}

func (r *restoration) run(ctx context.Context) error {
	if err := r.checkSnapshot(ctx); err != nil {
		return err
	}
	pair := r.control.Pair()
	if pair.Heading() != power.Stopped && !r.StopVM {
		return fmt.Errorf("cannot restore %s: it is %s; stop it first, or give stop_vm: true to have it stopped and brought back", r.vmRef(), pair.Power())
	}
	doomed, err := r.checkDisks(ctx, pair.VM)
	if err != nil {
		return err
	}
	if err := r.prepare(ctx, pair); err != nil {
		return err
	}
	r.warnOfDoubt("")
	r.warnOfLostDisks(pair.VM)

	if err := r.stop(ctx, pair); err != nil {
		return r.leftHalted(err)
	}
	err = r.carryOut(ctx)
	r.reportDeleted(doomed, pair.VM)
	if err != nil {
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
	if !snapshots.IsOf(r.snapshot, vm) {
		return fmt.Errorf("%s is of an earlier VirtualMachine named %s, so KubeVirt does not restore it onto this one; kubevirt_vm_clone makes a new VM of it",
			r.ref(), r.VM)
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

// prepare finds the restore to rejoin, or else makes sure that a new one will be accepted, before the guest is stopped for it.
func (r *restoration) prepare(ctx context.Context, pair power.Pair) error {
	if recorded := recordedOutage(pair.VM); recorded != nil && pair.Heading() == power.Stopped && !recorded.stale(pair.VM) {
		r.outage = recorded
	}
	resumable := r.outage != nil && r.outage.unbroken(pair.VM)
	spent, err := r.findRestore(ctx, func(name string) bool { return resumable && name == r.outage.Restore })
	if err != nil {
		return err
	}
	var needsHalt bool
	if r.restore != nil {
		r.restoreName = r.restore.Name()
		r.Record(r.restoreRef().String(), nil, r.restore.Content())
	} else {
		if r.restoreName = object.GenerateName(r.VM + "-restore-"); resumable && spent[r.outage.Restore] == nil {
			r.restoreName = r.outage.Restore
		}
		if needsHalt, err = r.clearWay(ctx, spent, pair.VM); err != nil {
			return err
		}
	}
	if r.outage == nil {
		r.outage = newOutage(pair, r.restoreName, needsHalt)
	}
	return nil
}

// clearWay removes our ended restores and rehearses the new one. It reports whether KubeVirt refuses that until the VM is Halted.
func (r *restoration) clearWay(ctx context.Context, spent map[string]object.Object, vm object.Object) (needsHalt bool, err error) {
	for name, old := range spent {
		// Its task may have been cut off before it saw to the disks.
		if old.Bool("status", "complete") && old.String("spec", "virtualMachineSnapshotName") == r.Name && !r.CheckMode {
			if err := r.settleOwners(ctx, old, vm); err != nil {
				return false, err
			}
		}
		if err := r.Discard(ctx, virt.Restores.Named(r.Namespace, name), old); err != nil {
			return false, err
		}
		// KubeVirt would refuse a dry run on account of a failed restore that a real run removes.
		if r.CheckMode && !old.Bool("status", "complete") {
			return false, nil
		}
	}
	r.unowned = r.content.Independent() != nil
	rehearsed, err := r.Rehearse(ctx, r.restoreRef(), r.restoreFields())
	// KubeVirt knows the policy from 1.7.
	r.unowned = isUnowned(rehearsed)
	if virt.OnlyNeedsHalt(client.AsError(err).Status) {
		return true, nil
	}
	return false, err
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
		case snapshots.IsOurs(restore) || restore.Deleting():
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
	fields := snapshots.Marked(time.Now())
	fields.Set(object.Object{"target": virt.Reference(r.vmRef()), "virtualMachineSnapshotName": r.Name}, "spec")
	if r.unowned {
		fields.Set("None", "spec", "volumeOwnershipPolicy")
	}
	return fields
}

// stop leaves the VM without a VMI, and with what another task needs to know if this one is cut off.
func (r *restoration) stop(ctx context.Context, pair power.Pair) error {
	goal := power.Goal{State: power.Stopped}
	if r.outage != nil {
		goal.Halt = r.outage.halt(pair.VM)
	}
	if r.outage != nil || pair.VMI != nil {
		if err := r.control.Reach(ctx, goal, status.Target{}); err != nil {
			return err
		}
	}
	if r.CheckMode {
		return nil
	}
	_, err := r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
		if r.outage == nil {
			vm.Remove("metadata", "annotations", HaltedForRestore)
		}
		if names := snapshots.LosingHotplug(r.content.VM()); names != nil {
			vm.Set(strings.Join(names, ","), "metadata", "annotations", vmspec.RestoringHotplug)
		}
		return nil
	})
	return err
}

func (r *restoration) carryOut(ctx context.Context) (err error) {
	switch {
	case r.restore != nil:
	case r.CheckMode:
		r.restore = object.Merge(r.restoreRef().Stub(), r.restoreFields())
		r.Record(r.restoreRef().String(), nil, r.restore)
	default:
		if r.restore, err = r.Create(ctx, r.restoreRef(), r.restoreFields()); err != nil {
			return err
		}
	}
	// Even without a wait, the task has to stay for what it does after the restore.
	followsUp := r.outage != nil || r.content.Independent() != nil || snapshots.LosingHotplug(r.content.VM()) != nil
	if r.CheckMode || !r.Waiting.Wait && !followsUp {
		return nil
	}
	if r.restore, err = r.Until(ctx, r.restoreRef(), r.restore, "complete", status.Restore); err != nil {
		if task.LeftRunning(err) {
			err = fmt.Errorf("%w; the restore goes on, and another run of the task rejoins it", err)
		}
		return err
	}
	r.result.RestoredVolumes = snapshots.RestoredVolumes(r.restore)
	if err := r.settleOwners(ctx, r.restore, r.control.Pair().VM); err != nil {
		return err
	}
	_, err = r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
		vmspec.RepairHotplug(vm)
		return nil
	})
	return err
}

func (r *restoration) leftHalted(err error) error {
	if r.outage == nil || r.CheckMode || recordedOutage(r.control.Pair().VM) == nil {
		return err
	}
	return fmt.Errorf("%w; %s stays halted until a restore has succeeded, which gives it back its run strategy %s", err, r.vmRef(), r.outage.RunStrategy)
}

// resume brings the VM back. The record of the outage goes last, when KubeVirt needs nothing more.
func (r *restoration) resume(ctx context.Context) error {
	if r.outage.staysHalted() {
		r.Warnf("%s is left Halted: it was stopped, and giving it back the run strategy %s would start it", r.vmRef(), r.outage.RunStrategy)
	}
	if r.CheckMode {
		r.Record(r.vmRef().String(), object.Object{"power": "stopped"}, object.Object{"power": string(r.outage.Power)})
		return nil
	}
	_, err := r.Edit(ctx, r.vmRef(), func(vm object.Object) error {
		if !r.outage.staysHalted() {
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
			vm.Remove("metadata", "annotations", HaltedForRestore)
			return nil
		})
	}
	if err == nil && r.Waiting.Wait {
		err = r.control.Await(ctx, goal, status.Target{})
	}
	if console.WaitFailed(err) {
		r.result.Evidence = console.Gather(ctx, r.Task, r.vmRef().Stub()).Evidence
	}
	if err != nil {
		return fmt.Errorf("the restore is complete, but: %w", err)
	}
	return nil
}
