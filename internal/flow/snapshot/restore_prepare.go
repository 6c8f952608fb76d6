package snapshot

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/snapshots"
	"virtgo.kubevirt/internal/virt/status"
)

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
