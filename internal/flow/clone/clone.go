// Package clone makes a new VM from another, or from a snapshot.
package clone

import (
	"context"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// clonedFrom is the annotation that names a clone's source, as in VirtualMachine/web.
const clonedFrom = "virtgo.kubevirt/cloned-from"

// job is the state of one Ensure.
type job struct {
	*task.Task
	source, target object.Ref
	// vm is the target, and order the VirtualMachineClone that makes it. Either may be missing.
	vm, order object.Object
}

// Ensure makes target a clone of source, a VM or a snapshot, unless it is one. It returns the target, if there is one yet.
func Ensure(ctx context.Context, t *task.Task, source, target object.Ref) (object.Object, error) {
	if source == target {
		return nil, fmt.Errorf("name and vm are both %s: name is the new VM, vm the one to copy", source.Name)
	}
	if err := source.Validate(); err != nil {
		return nil, err
	}
	j := &job{Task: t, source: source, target: target}
	err := j.run(ctx)
	return j.vm, err
}

func (j *job) run(ctx context.Context) error {
	if err := j.read(ctx); err != nil {
		return err
	}
	state := status.Clone(j.order).State
	underWay := state == verdict.Pending || state == verdict.Stuck
	switch {
	case j.vm != nil && !underWay:
		return j.tidy(ctx)
	case underWay && !j.Waiting.Wait:
		return nil
	case underWay:
		j.Record(j.orderRef().String(), nil, j.order.Content())
	default:
		if err := j.begin(ctx); err != nil {
			return err
		}
	}
	if !j.Waits() {
		return nil
	}
	return j.finish(ctx)
}

// orderRef is the same in every run, so that one can rejoin another.
func (j *job) orderRef() object.Ref {
	return virt.Clones.Named(j.target.Namespace, "clone-to-"+j.target.Name)
}

func (j *job) origin() string { return j.source.Kind + "/" + j.source.Name }

// read fetches the order and then the target, and refuses either if it is somebody else's.
func (j *job) read(ctx context.Context) (err error) {
	if err := j.target.Validate(); err != nil {
		return err
	}
	if j.order, err = j.Client.Get(ctx, j.orderRef()); err != nil {
		return err
	}
	if j.vm, err = j.Lasting(ctx, j.target); err != nil {
		return err
	}

	ordered := j.order.String("spec", "source", "kind") + "/" + j.order.String("spec", "source", "name")
	switch origin, state := j.vm.Annotation(clonedFrom), status.Clone(j.order).State; {
	case j.vm != nil && origin == "":
		return fmt.Errorf("%s exists, and was not cloned by this module; give another name, or delete it first", j.target)
	case j.vm != nil && origin != j.origin():
		return fmt.Errorf("%s exists, but is a clone of %s, not of %s; give another name, or delete it first", j.target, origin, j.origin())
	case j.order != nil && j.order.String("spec", "target", "name") != j.target.Name:
		return fmt.Errorf("%s is in the way: it makes another VM", j.orderRef())
	case ordered != j.origin() && (state == verdict.Pending || state == verdict.Stuck):
		return fmt.Errorf("%s is already being cloned from %s, by %s", j.target, ordered, j.orderRef())
	default:
		return nil
	}
}

func (j *job) begin(ctx context.Context) (err error) {
	if err := j.checkSource(ctx); err != nil {
		return fmt.Errorf("cannot clone to %s: %w", j.target, err)
	}
	if j.order != nil {
		if err := j.Discard(ctx, j.orderRef(), j.order); err != nil {
			return err
		}
	}
	j.order, err = j.Create(ctx, j.orderRef(), j.fields())
	return err
}

// checkSource finds what KubeVirt would accept and then wait on for ever.
func (j *job) checkSource(ctx context.Context) error {
	source, err := j.Require(ctx, j.source)
	if err != nil {
		return err
	}
	gaps := snapshot.ForeseenGaps(source)
	if j.source.Resource == virt.Snapshots {
		if judged := status.Snapshot(source); judged.State == verdict.Failed {
			return fmt.Errorf("%s: %s", j.source, judged.Summary)
		}
		if gaps, err = snapshot.ReadGaps(ctx, j.Task, source); err != nil {
			return err
		}
	}
	if gaps != nil {
		return fmt.Errorf("KubeVirt clones through snapshots, and for %s there is none of %s", j.source, gaps)
	}
	return nil
}

// fields are those of the order. KubeVirt itself drops the MAC addresses and the firmware's UUID and serial.
func (j *job) fields() object.Object {
	// As a patch, the mark is on the VM from the moment it exists.
	mark := fmt.Sprintf(`{"op":"add","path":"/metadata/annotations/%s","value":%q}`, strings.ReplaceAll(clonedFrom, "/", "~1"), j.origin())
	// By custom these labels hold a VM's name, and its Services would take the clone for it.
	labelFilters := []string{"*", `!^kubevirt\.io/domain$`, `!^kubevirt\.io/vm$`, `!^vm\.kubevirt\.io/name$`}

	return object.Object{"spec": jsonvalue.Copy(object.Object{
		"source": virt.Reference(j.source), "target": virt.Reference(j.target),
		"patches": []string{mark}, "template": object.Object{"labelFilters": labelFilters},
	})}
}

func (j *job) finish(ctx context.Context) (err error) {
	if j.order, err = j.Until(ctx, j.orderRef(), j.order, "succeed", status.Clone); err != nil {
		return j.giveUp(ctx, err)
	}
	if j.vm, err = j.Require(ctx, j.target); err != nil {
		return err
	}
	if holdsData(j.order) && !j.disksBound(ctx) {
		j.Warnf("%s stays for now, because the disks of %s are not bound yet; KubeVirt removes its temporary objects once they are, "+
			"which on storage that binds on first use is at the first start", j.orderRef(), j.target)
		return nil
	}
	j.order, err = j.Until(ctx, j.orderRef(), j.order, "remove its temporary objects", func(order object.Object) verdict.Verdict {
		if holdsData(order) {
			return verdict.Pendingf("the VM is made, but they are still there")
		}
		return verdict.Donef("they are gone")
	})
	if err != nil {
		return err
	}
	return j.tidy(ctx)
}

// disksBound takes a PVC that cannot be read for unbound, which only leaves the tidying to KubeVirt.
func (j *job) disksBound(ctx context.Context) bool {
	for _, volume := range vmspec.Volumes(j.vm) {
		if name := vmspec.PVCOf(volume); name != "" {
			pvc, _ := j.Client.Get(ctx, object.PVCs.Named(j.target.Namespace, name))
			if !(disks.Volume{PVC: pvc}).Bound() {
				return false
			}
		}
	}
	return true
}

// holdsData reports whether the clone's disks have yet to be filled from a snapshot, which may go with the order.
func holdsData(order object.Object) bool { return order.String("status", "restoreName") != "" }

func (j *job) tidy(ctx context.Context) error {
	if j.order == nil || holdsData(j.order) || j.CheckMode {
		return nil
	}
	return j.Discard(ctx, j.orderRef(), j.order)
}

// giveUp explains a failed wait, and withdraws an order that cannot succeed and has made nothing.
func (j *job) giveUp(ctx context.Context, err error) error {
	if causes := j.causes(ctx); causes != nil {
		err = fmt.Errorf("%w; %s", err, strings.Join(causes, "; "))
	}
	if task.LeftRunning(err) {
		return fmt.Errorf("%w; the clone goes on, and another run of the task rejoins it", err)
	}
	var tidyErr error
	if j.vm, tidyErr = j.Client.Get(ctx, j.target); tidyErr == nil && j.vm == nil {
		tidyErr = j.Discard(ctx, j.orderRef(), j.order)
	}
	if tidyErr != nil {
		j.Warnf("%s was left behind: %v", j.orderRef(), tidyErr)
	}
	return err
}

// causes reads how the temporary objects stand, since the order does not show it. They are optional evidence.
func (j *job) causes(ctx context.Context) []string {
	var causes []string
	look := func(kind object.Resource, field string, judge func(object.Object) verdict.Verdict) {
		found, _ := j.Client.Get(ctx, kind.Named(j.target.Namespace, j.order.String("status", field)))
		if judged := judge(found); found != nil && judged.State != verdict.Done {
			causes = append(causes, judged.Summary)
		}
	}
	look(virt.Snapshots, "snapshotName", status.Snapshot)
	look(virt.Restores, "restoreName", status.Restore)
	return causes
}
