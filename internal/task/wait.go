package task

import (
	"context"
	"errors"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt"
)

// Until waits on one object, and returns its last state, or known if it saw none.
func (t *Task) Until(ctx context.Context, ref object.Ref, known object.Object, aim string, judge func(object.Object) verdict.Verdict) (object.Object, error) {
	if judge(known).State == verdict.Done {
		return known, nil
	}
	last, err := t.Waiter.UntilObject(ctx, t.Client, ref, aim, judge)
	if last == nil {
		last = known
	}
	return last, err
}

// UntilGone waits for the deletion of an object. A later one of its name does not count.
func (t *Task) UntilGone(ctx context.Context, ref object.Ref, dying object.Object) error {
	return t.Waiter.UntilGone(ctx, t.Client, ref, dying.UID())
}

// UntilNameFree waits until an object that is being deleted has freed its name, so that another can be created.
func (t *Task) UntilNameFree(ctx context.Context, ref object.Ref, dying object.Object) error {
	return t.Outlast(ctx, func(ctx context.Context) error { return t.UntilGone(ctx, ref, dying) }, ref)
}

// Unlocked returns a VM once no snapshot holds it. Until then KubeVirt refuses changes to its disks and power.
func (t *Task) Unlocked(ctx context.Context, vm object.Object) (object.Object, error) {
	if t.CheckMode {
		return vm, nil
	}
	ref := virt.VMs.Named(vm.Namespace(), vm.Name())
	return t.Until(ctx, ref, vm, "be released", func(vm object.Object) verdict.Verdict {
		if snapshot := vm.String("status", "snapshotInProgress"); snapshot != "" {
			return verdict.Pendingf("the snapshot %s holds it", snapshot)
		}
		return verdict.Donef("no snapshot holds it")
	})
}

// LeftRunning reports whether a wait ended while what it waited for may still succeed.
func LeftRunning(err error) bool {
	ended, isWait := errors.AsType[*wait.Error](err)
	return err != nil && (!isWait || ended.Ending == wait.TimedOut || ended.Ending == wait.Interrupted)
}
