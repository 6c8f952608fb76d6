// Package clone makes a new VM from another, or from a snapshot.
package clone

import (
	"context"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/disks"
	"virtgo.kubevirt/internal/virt/ownership"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// job is the state of one Ensure.
type job struct {
	*task.Task
	source, target object.Ref
	// orders is the version of VirtualMachineClone that the cluster serves.
	orders object.Resource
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
	j := &job{Task: t, source: source, target: target, orders: virt.Clones}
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
	case j.vm != nil && !underWay && !j.awaitsMark():
		return j.tidy(ctx)
	case underWay && !j.Waiting.Wait && patches(j.order):
		return nil
	case underWay || j.vm != nil:
		j.Record(j.orderRef().String(), nil, j.order.Content())
	default:
		if err := j.begin(ctx); err != nil {
			return err
		}
	}
	// Even without a wait, the task has to stay for what the order cannot do.
	if j.CheckMode || !j.Waiting.Wait && patches(j.order) {
		return nil
	}
	return j.finish(ctx)
}

// orderRef is the same in every run, so that one can rejoin another.
func (j *job) orderRef() object.Ref {
	return j.orders.Named(j.target.Namespace, "clone-to-"+j.target.Name)
}

func (j *job) origin() string { return j.source.Kind + "/" + j.source.Name }

// read fetches the order and then the target, and refuses either if it is somebody else's.
func (j *job) read(ctx context.Context) (err error) {
	if err := j.target.Validate(); err != nil {
		return err
	}
	if err := j.readOrder(ctx); err != nil {
		return err
	}
	if j.vm, err = j.Lasting(ctx, j.target); err != nil {
		return err
	}

	ordered := j.order.String("spec", "source", "kind") + "/" + j.order.String("spec", "source", "name")
	switch origin, state := j.vm.Annotation(snapshots.ClonedFrom), status.Clone(j.order).State; {
	case j.awaitsMark() && ordered == j.origin():
		return nil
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

func (j *job) finish(ctx context.Context) (err error) {
	if j.order, err = j.Until(ctx, j.orderRef(), j.order, "succeed", status.Clone); err != nil {
		return j.giveUp(ctx, err)
	}
	if j.vm, err = j.Require(ctx, j.target); err != nil {
		return err
	}
	if err := j.mark(ctx); err != nil {
		return err
	}
	bound, err := j.settleDisks(ctx)
	if err != nil || !j.Waiting.Wait {
		return err
	}
	if holdsData(j.order) && !bound {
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

// settleDisks takes the source's tracking from the PVCs that have no owner to keep them from being pruned, and reports
// whether all are bound. It takes one that cannot be read for unbound, which only leaves the tidying to KubeVirt.
func (j *job) settleDisks(ctx context.Context) (bound bool, err error) {
	bound = true
	for _, name := range ownership.Mounted(vmspec.Volumes(j.vm)) {
		ref := object.PVCs.Named(j.target.Namespace, name)
		pvc, _ := j.Client.Get(ctx, ref)
		bound = bound && (disks.Volume{PVC: pvc}).Bound()
		if virt.MadeByRestore(pvc) && !vmspec.IsTemplated(j.vm, name) {
			if err := snapshot.EditCopy(ctx, j.Task, ref, snapshot.StaysTracked, snapshots.Untrack); err != nil {
				return false, err
			}
		}
	}
	return bound, nil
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
