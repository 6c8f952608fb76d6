// Package disk sees to one disk of a VM, while the guest runs or not: it creates, attaches, grows, moves, detaches and deletes it.
package disk

import (
	"cmp"
	"context"
	"fmt"

	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Result is what became of a disk. It is meaningful after a failure too.
type Result struct {
	// Name of the volume in the VM.
	Volume string `json:"volume"`
	// Name of the PVC behind the volume. Empty if the VM does not have the volume, or it is not persistent.
	PVC string `json:"pvc"`
	// The PVC that a move has left behind, with the data up to then. Returned by a move.
	PreviousPVC string `json:"previous_pvc,omitzero"`
	// The PVCs that the task deleted. Returned with `delete_data`.
	DeletedVolumes []string `json:"deleted_volumes,omitzero"`
	// The device that KubeVirt gave the disk, such as `sda`. Empty while no guest has it. The guest may name it otherwise.
	Device string `json:"device"`
	// Whether the running guest lacks changes that only a restart applies, such as a boot order.
	RestartRequired bool `json:"restart_required"`
	// The VirtualMachine as it was last seen. Empty if there is none.
	VM object.Object `json:"result"`
	task.Timing
}

// job is the state of one Ensure.
type job struct {
	*task.Task
	Request
	result Result
	pair   power.Pair
	// volume is the name that the disk has, or had, in the VM.
	volume string
	survey survey.Survey
	// provided is the disk, if the task has seen to it. In check mode it may not exist.
	provided disks.Volume
	// filling is its DataVolume during a wait, if it has one.
	filling object.Object
}

// Ensure brings the disk to what is requested.
func Ensure(ctx context.Context, t *task.Task, request Request) (Result, error) {
	j := &job{Task: t, Request: request, volume: request.volumeIn(nil)}
	err := j.run(ctx)
	result := j.result
	result.Timing, result.Volume, result.VM = t.Timing(), j.volume, t.Redactor.Object(j.pair.VM)
	result.RestartRequired = result.RestartRequired || vmspec.RestartRequired(j.pair.VM)
	if volume := j.attached(j.pair.VM); volume != nil {
		result.PVC, result.Device = vmspec.PVCOf(volume), statusOf(j.pair.VMI, j.volume).String("target")
	}
	return result, err
}

func (j *job) run(ctx context.Context) error {
	if err := j.check(); err != nil {
		return err
	}
	wanted, err := j.storage(j.Warn)
	if err != nil {
		return err
	}
	if j.DeleteData {
		j.result.DeletedVolumes = []string{}
	}
	if err := j.read(ctx); err != nil || j.pair.VM == nil {
		return j.predict(ctx, err)
	}
	j.warnOfMixUp()
	if j.DeleteData {
		return j.destroy(ctx)
	}
	if j.describesDisk() && !j.removes() {
		if err := j.provide(ctx, wanted); err != nil {
			return err
		}
	}
	return j.converge(ctx)
}

// predict returns the error of the first read. For a VM that is only predicted, it still looks for the disk, or predicts a new one.
func (j *job) predict(ctx context.Context, err error) error {
	switch {
	case !task.IsPredicted(err) || j.removes() || j.Name == "":
		return err
	case j.describesDisk():
		return j.WouldCreate(err, virt.DataVolumes.Named(j.Namespace, j.diskName()))
	}
	if _, missing := j.findSource(ctx); missing != nil {
		return fmt.Errorf("cannot %s: %w", j.step(), missing)
	}
	return err
}

// warnOfMixUp is for a task that finds nothing to take out because it has a volume's name for its PVC's, or the other way round.
func (j *job) warnOfMixUp() {
	if !j.removes() || j.attached(j.pair.VM) != nil {
		return
	}
	for _, volume := range vmspec.Volumes(j.pair.VM) {
		switch name, pvc := volume.String("name"), vmspec.PVCOf(volume); {
		case name == j.Name && j.Volume == "":
			j.Warnf("%s keeps its volume %s, which is not on a PVC of that name; if that volume is meant, give volume in place of name", j.ref(), name)
		case pvc != "" && (pvc == j.Name || pvc == j.Volume && j.Name == ""):
			j.Warnf("%s keeps the disk %s, which is in its volume %s and not in %s", j.ref(), pvc, name, j.Volume)
		}
	}
}

// converge brings the VM's spec, and then its guest, to what is wanted.
func (j *job) converge(ctx context.Context) error {
	if err := j.change(ctx); err != nil || !j.Waits() {
		return err
	}
	// A volume of this name that is on another disk is none of the task's business.
	if j.removes() && j.attached(j.pair.VM) == nil && vmspec.Volume(j.pair.VM, j.volume) != nil {
		return nil
	}
	return j.await(ctx)
}

// insist makes the task wait from here on, for work whose next step depends on the last.
func (j *job) insist() { j.Task = j.WithWait() }

func (j *job) ref() object.Ref { return virt.VMs.Named(j.Namespace, j.VM) }

func (j *job) vmiRef() object.Ref { return virt.VMIs.Named(j.Namespace, j.VM) }

func (j *job) subject() string { return cmp.Or(j.Name, j.volume, "the medium") }

func (j *job) step() string {
	switch j.State {
	case absent:
		return fmt.Sprintf("detach %s from %s", j.subject(), j.ref())
	case ejected:
		return fmt.Sprintf("eject %s from %s", j.subject(), j.ref())
	default:
		return fmt.Sprintf("attach %s to %s", j.subject(), j.ref())
	}
}

// read fetches the VM, once its spec shows any earlier request for this disk. One that is gone has no disk to detach.
func (j *job) read(ctx context.Context) (err error) {
	if j.State != absent {
		j.pair.VM, err = j.Require(ctx, j.ref())
	} else if j.pair.VM, err = j.Client.Get(ctx, j.ref()); err == nil && (j.pair.VM == nil || j.pair.VM.Deleting()) {
		if j.Predicted().Has(j.ref()) {
			return j.NotFound(j.ref())
		}
		if j.pair = (power.Pair{}); j.DeleteData {
			j.Warnf("%s does not exist, so no disk was deleted; kubevirt_pvc deletes one that it has left", j.ref())
		}
		return nil
	}
	if err != nil {
		return err
	}
	// After a detach the VM no longer tells the name.
	if j.attached(j.pair.VM) != nil || !j.removes() || j.volume == "" {
		j.volume = j.volumeIn(j.pair.VM)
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

func (j *job) await(ctx context.Context) error {
	volume := vmspec.Volume(j.pair.VM, j.volume)
	aim, judge := "have the disk "+j.subject(), func() verdict.Verdict { return judgeAttached(j.pair, j.volume, j.filling) }
	if j.removes() || volume == nil && isDrive(j.pair.VM, j.volume) {
		aim, judge = "release the disk "+j.subject(), func() verdict.Verdict { return judgeDetached(j.pair, j.volume) }
	}
	if judge().State == verdict.Done {
		return nil
	}
	return j.watch(ctx, aim, judge)
}

// watch keeps the VM, its VMI and the volume's DataVolume current until judge is done.
func (j *job) watch(ctx context.Context, aim string, judge func() verdict.Verdict) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	name := cmp.Or(vmspec.PVCOf(vmspec.Volume(j.pair.VM, j.volume)), j.Name, j.volume)
	mirrors, err := j.Waiter.Follow(ctx, j.Client, wait.Source{Query: j.ref().Query()}, wait.Source{Query: j.vmiRef().Query()},
		wait.Source{Query: virt.DataVolumes.Named(j.Namespace, name).Query(), Optional: true})
	if err != nil {
		return err
	}
	_, err = j.Waiter.Until(ctx, wait.Goal{
		Subject: j.ref().String(),
		Aim:     aim,
		Feeds:   wait.Feeds(mirrors...),
		Judge: func() verdict.Verdict {
			j.pair = power.Pair{VM: mirrors[0].Get(j.Namespace, j.VM), VMI: mirrors[1].Get(j.Namespace, j.VM)}
			j.filling = mirrors[2].Get(j.Namespace, name)
			return judge()
		},
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, j.Client, j.pair.VMI, j.filling) },
	})
	return err
}
