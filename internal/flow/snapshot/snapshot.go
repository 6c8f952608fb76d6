// Package snapshot takes, prunes, deletes and restores snapshots of a VM.
package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

// requestedAt marks the snapshots and restores that we made. Its time orders those of one second.
const requestedAt = "virtgo.kubevirt/requested-at"

// Request is the options that say which snapshot, and what it has to be like.
type Request struct {
	// Name of the snapshot.
	Name string `option:"name"`
	// A prefix for the name of a new snapshot, in place of `name`. Each run takes another, unless one with
	// this prefix is still being taken.
	GenerateName string `option:"generate_name"`
	// Namespace of the VM and the snapshot.
	Namespace string `option:"namespace,required"`
	// Name of the VM. It is needed to take a snapshot; otherwise, if given, the snapshot has to be of it.
	VM string `option:"vm"`
	// Once the snapshot is ready and complete, delete all but the newest this many of the complete snapshots
	// that this module took of the VM. Partial, failed and others' snapshots are neither counted nor deleted.
	KeepLast *int `option:"keep_last"`
	// Take, or restore from, a snapshot that lacks a persistent disk. Cloud-init and container disks never count.
	AllowPartial bool `option:"allow_partial" default:"false"`
	// Let a restore stop a running VM. It gets its power state and run strategy back afterwards, and the
	// task lasts until then even without `wait`.
	StopVM bool `option:"stop_vm" default:"false"`
	// Seconds after which KubeVirt gives up on a new snapshot. Its own default is 300; `0` is never.
	FailureDeadline *int `option:"failure_deadline"`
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
	task.Timing
}

// job is the state of one task.
type job struct {
	*task.Task
	Request
	result   Result
	snapshot object.Object
}

func run(ctx context.Context, t *task.Task, request Request, do func(*job, context.Context) error) (Result, error) {
	j := &job{Task: t, Request: request}
	err := cmp.Or(j.ref().Query().Validate(), j.vmRef().Query().Validate(), virt.Snapshots.Named("", j.GenerateName+"x").Query().Validate())
	if err == nil {
		err = do(j, ctx)
	}
	j.result.Name, j.result.Snapshot, j.result.Timing = j.Name, t.Redactor.Object(j.snapshot), t.Timing()
	return j.result, err
}

// Remove deletes a snapshot, and with it its copies of the disks.
func Remove(ctx context.Context, t *task.Task, request Request) (Result, error) {
	return run(ctx, t, request, (*job).remove)
}

func (j *job) remove(ctx context.Context) error {
	if err := j.read(ctx); err != nil || j.snapshot == nil {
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

// isOf tells a VM's snapshots from those of an earlier one of its name, which KubeVirt does not restore onto it.
func isOf(snapshot, vm object.Object) bool {
	uid := snapshot.String("status", "sourceUID")
	return snapshot.String("spec", "source", "name") == vm.Name() && (uid == "" || uid == vm.UID())
}

// marked returns the beginning of an object that is ours.
func marked() object.Object {
	const sortable = "2006-01-02T15:04:05.000000Z"
	fields := object.Object{}
	fields.Set(time.Now().UTC().Format(sortable), "metadata", "annotations", requestedAt)
	return fields
}

func isOurs(o object.Object) bool { return o.Annotation(requestedAt) != "" }

// ownSnapshots lists the snapshots that we took of a VM, newest first.
func (j *job) ownSnapshots(ctx context.Context, vm object.Object) ([]object.Object, error) {
	listing, err := j.Client.List(ctx, virt.Snapshots.In(j.Namespace))
	own := slices.DeleteFunc(listing.Items, func(snapshot object.Object) bool {
		return !isOurs(snapshot) || !isOf(snapshot, vm) || snapshot.Deleting()
	})
	slices.SortFunc(own, newestFirst)
	return own, err
}

// newestFirst goes by the server's clock, since those of clients may differ.
func newestFirst(a, b object.Object) int {
	return cmp.Or(
		cmp.Compare(b.String("metadata", "creationTimestamp"), a.String("metadata", "creationTimestamp")),
		cmp.Compare(b.Annotation(requestedAt), a.Annotation(requestedAt)))
}
