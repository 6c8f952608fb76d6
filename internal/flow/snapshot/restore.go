package snapshot

import (
	"context"
	"fmt"
	"time"

	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/object"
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
	r.warnOfLostStores(ctx, pair.VM)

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
