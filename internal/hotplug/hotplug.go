// Package hotplug attaches a persistent disk to a virtual machine, or detaches it, while the guest runs or not.
package hotplug

import (
	"context"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/daytwo"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/wait"
)

// The keys of a volume's source.
const (
	dataVolume = "dataVolume"
	plainClaim = "persistentVolumeClaim"
)

// maxRounds bounds how often a refusal is put down to a machine that has changed since it was read.
const maxRounds = 5

// Result is what became of a disk. It is meaningful after a failure too.
type Result struct {
	// Name of the volume in the virtual machine.
	Volume string `json:"volume"`
	// The device that KubeVirt gave the disk, such as `sda`. Empty while no guest has it. The guest may name it otherwise.
	Device string `json:"device"`
	// The VirtualMachine as it was last seen. Empty if there is none.
	Machine object.Object `json:"result"`
}

// job is the state of one Ensure.
type job struct {
	*daytwo.Task
	Request
	machine vm.Machine
	// volume is the name that the disk has, or had, in the machine.
	volume string
}

// Ensure attaches or detaches the disk.
func Ensure(ctx context.Context, task *daytwo.Task, request Request) (Result, error) {
	j := &job{Task: task, Request: request, volume: volumeName(request.Name)}
	err := j.run(ctx)
	result := Result{Volume: j.volume, Machine: task.View.Object(j.machine.VM)}
	if j.attached(j.machine.VM) != nil {
		result.Device = statusOf(j.machine.VMI, j.volume).String("target")
	}
	return result, err
}

func (j *job) run(ctx context.Context) error {
	if err := cluster.Claims.Named(j.Namespace, j.Name).Validate(); err != nil {
		return err
	}
	if err := j.change(ctx); err != nil || !j.Waits() {
		return err
	}
	// A volume of this name that is on another disk is none of the task's business.
	if j.State == "absent" && j.attached(j.machine.VM) == nil && vm.Volume(j.machine.VM, j.volume) != nil {
		return nil
	}
	return j.await(ctx)
}

func (j *job) ref() cluster.Ref { return cluster.VirtualMachines.Named(j.Namespace, j.VM) }

func (j *job) instanceRef() cluster.Ref {
	return cluster.VirtualMachineInstances.Named(j.Namespace, j.VM)
}

func (j *job) step() string {
	if j.State == "absent" {
		return fmt.Sprintf("detach %s from %s", j.Name, j.ref())
	}
	return fmt.Sprintf("attach %s to %s", j.Name, j.ref())
}

// read fetches the machine, once its spec shows any earlier request for this disk.
func (j *job) read(ctx context.Context) (err error) {
	if j.machine.VM, err = j.Require(ctx, j.ref()); err != nil {
		return err
	}
	if volume := j.attached(j.machine.VM); volume != nil {
		j.volume = volume.String("name")
	}
	j.machine.VM, err = j.Until(ctx, j.ref(), j.machine.VM, "take up a request", func(machine object.Object) wait.Verdict {
		if requestQueued(machine, j.volume) {
			return wait.Verdictf(wait.Pending, "a request for the volume %s is queued", j.volume)
		}
		return wait.Verdictf(wait.Done, "no request is queued")
	})
	if err == nil {
		j.machine.VMI, err = j.Client.Get(ctx, j.instanceRef())
	}
	return err
}

// change brings the machine's spec to what is wanted. A running guest needs KubeVirt's own action: it
// works under either feature gate and names a missing one, where an edit would silently wait for a restart.
func (j *job) change(ctx context.Context) error {
	var doubt func()
	for round := 1; ; round++ {
		if err := j.read(ctx); err != nil {
			return err
		}
		before, hot := j.machine.VM, isHot(j.machine)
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
			j.machine.VM, err = j.Edit(ctx, j.ref(), edit)
			return err
		}

		record := func() { j.Record(j.ref().String(), before.Content(), after.Content()) }
		receipt, err := j.send(ctx, after)
		if receipt.Uncertain {
			doubt = record
		}
		switch {
		case err == nil:
			record()
			return j.read(ctx)
		case cluster.AsError(err).Unanswered:
			j.Recorder.MarkChanged()
		case cluster.IsConflict(err) && round < maxRounds:
			continue
		}
		return daytwo.ExplainGate(err)
	}
}

// editor looks the disk up if it has to be attached, warns of what the user may not expect, and returns the edit.
func (j *job) editor(ctx context.Context, hot bool) (func(object.Object) error, error) {
	var source string
	switch volume := j.attached(j.machine.VM); {
	case volume == nil && j.State != "absent":
		var err error
		if source, err = j.findSource(ctx); err != nil {
			return nil, fmt.Errorf("cannot %s: %w", j.step(), err)
		}
	case volume == nil:
	case j.State == "absent" && vm.Declares(j.machine.VM, j.volume):
		j.Warnf("the kubevirt_vm task of %s declares the volume %s, and attaches it again unless it is removed there too", j.ref(), j.volume)
	case vm.ClaimOf(volume) != j.Name:
		j.Warnf("%s: the volume %s is on %s, which a snapshot restore put in place of %s", j.ref(), j.volume, vm.ClaimOf(volume), j.Name)
	}
	return func(machine object.Object) error {
		if source != "" {
			vm.Undeclare(machine, j.volume)
		} else if j.State != "absent" && j.attached(machine) == nil {
			return fmt.Errorf("cannot %s: somebody else has just detached it", j.step())
		}
		if err := j.edit(machine, source, hot); err != nil {
			return fmt.Errorf("cannot %s: %w", j.step(), err)
		}
		return nil
	}, nil
}

// findSource prefers the DataVolume, for whose data KubeVirt then waits. KubeVirt would accept a disk that does not exist.
func (j *job) findSource(ctx context.Context) (string, error) {
	source := dataVolume
	disk, err := j.Client.Get(ctx, cluster.DataVolumes.Named(j.Namespace, j.Name))
	if disk == nil && (err == nil || cluster.IsAPIMissing(err)) {
		source = plainClaim
		disk, err = j.Client.Get(ctx, cluster.Claims.Named(j.Namespace, j.Name))
	}
	switch owner := disk.Owner(j.ref().Kind).String("name"); {
	case err != nil:
		return "", err
	case disk == nil:
		return "", fmt.Errorf("there is no claim or DataVolume %s in the namespace; kubevirt_pvc makes one", j.Name)
	case disk.Deleting():
		return "", fmt.Errorf("%s is being deleted", disk.Title())
	case owner != "" && owner != j.VM:
		j.Warnf("%s belongs to the VirtualMachine %s and is deleted with it; two guests that write to one disk can corrupt it", disk.Title(), owner)
	}
	return source, nil
}

// send asks KubeVirt to add the volume that wanted has, or to remove the one that it lacks.
func (j *job) send(ctx context.Context, wanted object.Object) (cluster.Receipt, error) {
	volume := vm.Volume(wanted, j.volume)
	if volume != nil && vm.Declares(j.machine.VM, j.volume) {
		_, err := j.Edit(ctx, j.ref(), func(machine object.Object) error {
			vm.Undeclare(machine, j.volume)
			return nil
		})
		if err != nil {
			return cluster.Receipt{}, err
		}
	}
	client, err := j.Client.KubeVirt()
	if err != nil {
		return cluster.Receipt{}, err
	}
	add, err := object.As[kubevirtv1.AddVolumeOptions](object.Object{
		"name": j.volume, "disk": map[string]any(vm.Disk(wanted, j.volume)), "volumeSource": map[string]any(volume),
	})
	if err != nil {
		return cluster.Receipt{}, err
	}
	machines := client.VirtualMachines(j.Namespace)
	return j.Client.Do(ctx, cluster.Call{Step: j.step(), APIVersion: cluster.KubeVirtSubresources, Changes: true}, func(ctx context.Context) error {
		if volume == nil {
			return machines.RemoveVolume(ctx, j.VM, &kubevirtv1.RemoveVolumeOptions{Name: j.volume})
		}
		return machines.AddVolume(ctx, j.VM, add)
	})
}

func (j *job) await(ctx context.Context) error {
	var disk object.Object
	aim, judge := "have the disk "+j.Name, func() wait.Verdict { return judgeAttached(j.machine, j.volume, disk) }
	if j.State == "absent" {
		aim, judge = "release the disk "+j.Name, func() wait.Verdict { return judgeDetached(j.machine, j.volume) }
	}
	if judge().State == wait.Done {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mirrors, err := j.Waiter.Follow(ctx, j.Client, wait.Source{Query: j.ref().Query()}, wait.Source{Query: j.instanceRef().Query()},
		wait.Source{Query: cluster.DataVolumes.Named(j.Namespace, j.Name).Query(), Optional: true})
	if err != nil {
		return err
	}
	_, err = j.Waiter.Until(ctx, wait.Goal{
		Subject: j.ref().String(),
		Aim:     aim,
		Feeds:   []wait.Feed{mirrors[0], mirrors[1], mirrors[2]},
		Judge: func() wait.Verdict {
			j.machine = vm.Machine{VM: mirrors[0].Get(j.Namespace, j.VM), VMI: mirrors[1].Get(j.Namespace, j.VM)}
			disk = mirrors[2].Get(j.Namespace, j.Name)
			return judge()
		},
		Evidence: func(ctx context.Context) []string { return wait.RecentWarnings(ctx, j.Client, j.machine.VMI, disk) },
	})
	return err
}
