// Package disk attaches a persistent disk to a VM, or detaches it, while the guest runs or not.
package disk

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// The keys of a volume's source.
const (
	dataVolume = "dataVolume"
	plainPVC   = "persistentVolumeClaim"
)

// maxRounds bounds how often a refusal is put down to a VM that has changed since it was read.
const maxRounds = 5

// Result is what became of a disk. It is meaningful after a failure too.
type Result struct {
	// Name of the volume in the VM.
	Volume string `json:"volume"`
	// The device that KubeVirt gave the disk, such as `sda`. Empty while no guest has it. The guest may name it otherwise.
	Device string `json:"device"`
	// The VirtualMachine as it was last seen. Empty if there is none.
	VM object.Object `json:"result"`
	task.Timing
}

// job is the state of one Ensure.
type job struct {
	*task.Task
	Request
	pair power.Pair
	// volume is the name that the disk has, or had, in the VM.
	volume string
}

// Ensure attaches or detaches the disk.
func Ensure(ctx context.Context, t *task.Task, request Request) (Result, error) {
	j := &job{Task: t, Request: request, volume: vmspec.VolumeName(request.Name)}
	err := j.run(ctx)
	result := Result{Timing: t.Timing(), Volume: j.volume, VM: t.Redactor.Object(j.pair.VM)}
	if j.attached(j.pair.VM) != nil {
		result.Device = statusOf(j.pair.VMI, j.volume).String("target")
	}
	return result, err
}

func (j *job) run(ctx context.Context) error {
	if err := object.PVCs.Named(j.Namespace, j.Name).Validate(); err != nil {
		return err
	}
	if err := j.change(ctx); err != nil || !j.Waits() {
		return err
	}
	// A volume of this name that is on another disk is none of the task's business.
	if j.State == "absent" && j.attached(j.pair.VM) == nil && vmspec.Volume(j.pair.VM, j.volume) != nil {
		return nil
	}
	return j.await(ctx)
}

func (j *job) ref() object.Ref { return virt.VMs.Named(j.Namespace, j.VM) }

func (j *job) vmiRef() object.Ref {
	return virt.VMIs.Named(j.Namespace, j.VM)
}

func (j *job) step() string {
	if j.State == "absent" {
		return fmt.Sprintf("detach %s from %s", j.Name, j.ref())
	}
	return fmt.Sprintf("attach %s to %s", j.Name, j.ref())
}

// read fetches the VM, once its spec shows any earlier request for this disk.
func (j *job) read(ctx context.Context) (err error) {
	if j.pair.VM, err = j.Require(ctx, j.ref()); err != nil {
		return err
	}
	if volume := j.attached(j.pair.VM); volume != nil {
		j.volume = volume.String("name")
	}
	j.pair.VM, err = j.Until(ctx, j.ref(), j.pair.VM, "take up a request", func(vm object.Object) verdict.Verdict {
		if requestQueued(vm, j.volume) {
			return verdict.Pendingf("a request for the volume %s is queued", j.volume)
		}
		return verdict.Donef("no request is queued")
	})
	if err == nil {
		j.pair.VMI, err = j.Client.Get(ctx, j.vmiRef())
	}
	return err
}

// change brings the VM's spec to what is wanted. A running guest needs KubeVirt's own action: it
// works under either feature gate and names a missing one, where an edit would silently wait for a restart.
func (j *job) change(ctx context.Context) error {
	var doubt func()
	for round := 1; ; round++ {
		if err := j.read(ctx); err != nil {
			return err
		}
		before, hot := j.pair.VM, isHot(j.pair)
		edit, err := j.editor(ctx, hot)
		if err != nil {
			return err
		}
		after := before.Clone()
		if err := edit(after); err != nil {
			return err
		}
		if object.Equal(before["spec"], after["spec"]) {
			if doubt != nil {
				doubt()
			}
			return nil
		}
		if _, err := j.Unlocked(ctx, before); err != nil {
			return err
		}
		if !hot || j.CheckMode {
			j.pair.VM, err = j.Edit(ctx, j.ref(), edit)
			return err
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
			return j.read(ctx)
		case client.AsError(err).Unanswered:
			j.RecordUnknown(j.ref().String())
		case client.IsConflict(err) && round < maxRounds:
			continue
		}
		return task.ExplainGate(err)
	}
}

// editor looks the disk up if it has to be attached, warns of what the user may not expect, and returns the edit.
func (j *job) editor(ctx context.Context, hot bool) (func(object.Object) error, error) {
	var source string
	switch volume := j.attached(j.pair.VM); {
	case volume == nil && j.State != "absent":
		var err error
		if source, err = j.findSource(ctx); err != nil {
			return nil, fmt.Errorf("cannot %s: %w", j.step(), err)
		}
	case volume == nil:
	case j.State == "absent" && vmspec.Declares(j.pair.VM, j.volume):
		j.Warnf("the kubevirt_vm task of %s declares the volume %s, and attaches it again unless it is removed there too", j.ref(), j.volume)
	case vmspec.PVCOf(volume) != j.Name:
		j.Warnf("%s: the volume %s is on %s, which a snapshot restore put in place of %s", j.ref(), j.volume, vmspec.PVCOf(volume), j.Name)
	}
	return func(vm object.Object) error {
		if source != "" {
			vmspec.Undeclare(vm, j.volume)
		} else if j.State != "absent" && j.attached(vm) == nil {
			return fmt.Errorf("cannot %s: somebody else has just detached it", j.step())
		}
		if err := j.edit(vm, source, hot); err != nil {
			return fmt.Errorf("cannot %s: %w", j.step(), err)
		}
		return nil
	}, nil
}

// findSource prefers the DataVolume, for whose data KubeVirt then waits. KubeVirt would accept a disk that does not exist.
func (j *job) findSource(ctx context.Context) (string, error) {
	source := dataVolume
	disk, err := j.Client.Get(ctx, virt.DataVolumes.Named(j.Namespace, j.Name))
	if disk == nil && (err == nil || client.IsAPIMissing(err)) {
		source = plainPVC
		disk, err = j.Client.Get(ctx, object.PVCs.Named(j.Namespace, j.Name))
	}
	switch owner := disk.Owner(j.ref().Kind).String("name"); {
	case err != nil:
		return "", err
	case disk == nil:
		return "", fmt.Errorf("there is no PVC or DataVolume %s in the namespace; kubevirt_pvc makes one", j.Name)
	case disk.Deleting():
		return "", fmt.Errorf("%s is being deleted", disk.Title())
	case owner != "" && owner != j.VM:
		j.Warnf("%s belongs to the VirtualMachine %s and is deleted with it; two guests that write to one disk can corrupt it", disk.Title(), owner)
	}
	return source, nil
}

// send asks KubeVirt to add the volume that wanted has, or to remove the one that it lacks.
func (j *job) send(ctx context.Context, wanted object.Object) (client.Receipt, error) {
	volume := vmspec.Volume(wanted, j.volume)
	if volume != nil && vmspec.Declares(j.pair.VM, j.volume) {
		_, err := j.Edit(ctx, j.ref(), func(vm object.Object) error {
			vmspec.Undeclare(vm, j.volume)
			return nil
		})
		if err != nil {
			return client.Receipt{}, err
		}
	}
	if volume == nil {
		return j.Virt.RemoveVolume(ctx, j.step(), j.ref(), j.volume)
	}
	return j.Virt.AddVolume(ctx, j.step(), j.ref(), volume, vmspec.Disk(wanted, j.volume))
}

func (j *job) await(ctx context.Context) error {
	var disk object.Object
	aim, judge := "have the disk "+j.Name, func() verdict.Verdict { return judgeAttached(j.pair, j.volume, disk) }
	if j.State == "absent" {
		aim, judge = "release the disk "+j.Name, func() verdict.Verdict { return judgeDetached(j.pair, j.volume) }
	}
	if judge().State == verdict.Done {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mirrors, err := j.Waiter.Follow(ctx, j.Client, wait.Source{Query: j.ref().Query()}, wait.Source{Query: j.vmiRef().Query()},
		wait.Source{Query: virt.DataVolumes.Named(j.Namespace, j.Name).Query(), Optional: true})
	if err != nil {
		return err
	}
	_, err = j.Waiter.Until(ctx, wait.Goal{
		Subject: j.ref().String(),
		Aim:     aim,
		Feeds:   wait.Feeds(mirrors...),
		Judge: func() verdict.Verdict {
			j.pair = power.Pair{VM: mirrors[0].Get(j.Namespace, j.VM), VMI: mirrors[1].Get(j.Namespace, j.VM)}
			disk = mirrors[2].Get(j.Namespace, j.Name)
			return judge()
		},
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, j.Client, j.pair.VMI, disk) },
	})
	return err
}
