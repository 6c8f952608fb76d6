// Package snapshot takes, prunes, deletes and restores snapshots of a VM.
package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
)

// Request is the options that say which snapshot, and what it has to be like.
type Request struct {
	// Name of the snapshot. With `label_selectors`, this or `generate_name` follows each VM's name and a hyphen.
	Name string `option:"name"`
	// A prefix for the name of a new snapshot, in place of `name`. Each run takes another, unless one with
	// this prefix is still being taken.
	GenerateName string `option:"generate_name" only:"state=present"`
	// Namespace of the VM and the snapshot.
	Namespace string `option:"namespace,required"`
	// Name of the VM. It is needed to take a snapshot, and for `latest`; otherwise, if given, the snapshot has to be of it.
	VM string `option:"vm"`
	// With `state: restored`, in place of `name`: restore the VM's newest snapshot that is ready and lacks no disk, whoever took it.
	Latest bool `option:"latest" default:"false"`
	// Once the snapshot is ready and complete, delete all but the newest this many of the complete snapshots
	// that this module took of the VM. Partial, failed and others' snapshots are neither counted nor deleted.
	// One that a restore or clone still needs stays. One for which the guest could not be frozen is not counted, and prunes nothing.
	KeepLast *int `option:"keep_last" only:"state=present"`
	// Take, or restore from, a snapshot that lacks a persistent disk. Cloud-init and container disks never count.
	AllowPartial bool `option:"allow_partial" default:"false"`
	// Let a restore stop a running VM. It gets its power state and run strategy back afterwards, and the
	// task lasts until then even without `wait`.
	StopVM bool `option:"stop_vm" default:"false" only:"state=restored"`
	// Seconds after which KubeVirt gives up on a new snapshot. Its own default is 300; `0` is never.
	FailureDeadline *int `option:"failure_deadline" only:"state=present"`
}

// Result is what became of a snapshot. It is meaningful after a failure too.
type Result struct {
	// Name of the snapshot.
	Name string `json:"name,omitzero"`
	// The VirtualMachineSnapshot as it was last seen. Empty if there is none.
	Snapshot object.Object `json:"result"`
	// The persistent volumes that the snapshot lacks. Not returned by a delete.
	ExcludedVolumes []string `json:"excluded_volumes,omitzero"`
	// The snapshots that `keep_last` deleted. Returned with `state: present`.
	Pruned []string `json:"pruned,omitzero"`
	// The VirtualMachineRestore. Returned with `state: restored`.
	Restore object.Object `json:"restore,omitzero"`
	// The PVC that each restored volume is now on, by the volume's name. Returned once a restore is complete.
	RestoredVolumes map[string]string `json:"restored_volumes,omitzero"`
	// The disks that the restore deletes: the VM's DataVolumes from `dataVolumeTemplates`, and its old TPM and EFI state.
	// Returned with `state: restored`.
	DeletedVolumes []string `json:"deleted_volumes,omitzero"`
	console.Evidence
	task.Timing
}

// job is the state of one task.
type job struct {
	*task.Task
	Request
	surveys  *surveys
	result   Result
	snapshot object.Object
}

func run(ctx context.Context, t *task.Task, request Request, do func(*job, context.Context) error) (Result, error) {
	return (&job{Task: t, Request: request, surveys: &surveys{}}).run(ctx, do)
}

func (j *job) run(ctx context.Context, do func(*job, context.Context) error) (Result, error) {
	err := cmp.Or(j.ref().Query().Validate(), j.vmRef().Query().Validate(), virt.Snapshots.Named("", j.GenerateName+"x").Query().Validate())
	if err == nil {
		err = do(j, ctx)
	}
	j.result.Name, j.result.Snapshot, j.result.Timing = j.Name, j.Redactor.Object(j.snapshot), j.Timing()
	return j.result, err
}

// Remove deletes a snapshot, and with it its copies of the disks.
func Remove(ctx context.Context, t *task.Task, request Request) (Result, error) {
	return run(ctx, t, request, (*job).remove)
}

func (j *job) remove(ctx context.Context) error {
	if err := j.read(ctx); err != nil || j.snapshot == nil {
		j.DeletePredicted(j.ref())
		return err
	}
	if err := new(survey.Survey).RefuseIfNeeded(ctx, j.Task, j.snapshot); err != nil {
		return err
	}
	return j.Remove(ctx, j.ref(), j.snapshot)
}

func (j *job) ref() object.Ref { return virt.Snapshots.Named(j.Namespace, j.Name) }

func (j *job) vmRef() object.Ref { return virt.VMs.Named(j.Namespace, j.VM) }

// read fetches the named snapshot, if there is one, and refuses that of another VM.
func (j *job) read(ctx context.Context) (err error) {
	if j.snapshot, err = j.Client.Get(ctx, j.ref()); j.snapshot == nil {
		return err
	}
	source := j.snapshot.String("spec", "source", "name")
	if j.VM = cmp.Or(j.VM, source); j.VM != source {
		return fmt.Errorf("%s is of the VirtualMachine %s, not of %s", j.ref(), source, j.VM)
	}
	return nil
}

func (j *job) awaitReady(ctx context.Context) (err error) {
	j.snapshot, err = j.Until(ctx, j.ref(), j.snapshot, "be ready", status.Snapshot)
	return err
}

func ready(snapshot object.Object) bool { return status.Snapshot(snapshot).State == verdict.Done }

// snapshotsOf lists a VM's snapshots, newest first, without those that are on their way out.
func (j *job) snapshotsOf(ctx context.Context, vm object.Object) ([]object.Object, error) {
	view, err := j.surveys.recent().Read(ctx, j.Task, j.Namespace, virt.Snapshots)
	if err = cmp.Or(err, view.Refused[virt.Snapshots]); err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(slices.Clone(view.All(virt.Snapshots)), func(snapshot object.Object) bool {
		return !snapshots.IsOf(snapshot, vm) || snapshot.Deleting() || snapshots.Temporary(snapshot)
	})
	slices.SortFunc(found, snapshots.NewestFirst)
	return found, nil
}

// warnOfDoubt reports whether KubeVirt doubts the task's snapshot. consequence follows the sentence.
func (j *job) warnOfDoubt(consequence string) bool {
	doubt := snapshots.Doubt(j.snapshot)
	if doubt != "" {
		j.Warnf("%s has the indication %s: the guest was not frozen throughout, so its disks are as after a power cut%s", j.ref(), doubt, consequence)
	}
	return doubt != ""
}
