package snapshot

import (
	"context"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/snapshots"
)

// prune deletes our complete snapshots that keep_last sound ones have succeeded. It spares the task's own, and those
// that were not ready when it began, which another run may still be looking at. earlier is the list from that moment.
func (j *job) prune(ctx context.Context, vm object.Object, earlier []object.Object, wasReady bool) (err error) {
	current := earlier
	if !wasReady && !j.CheckMode {
		if current, err = j.snapshotsOf(ctx, vm); err != nil {
			return err
		}
	}
	surplus, err := j.surplus(ctx, current)
	if err != nil {
		return err
	}
	needs := j.surveys.recent()
	for _, snapshot := range surplus {
		if !slices.ContainsFunc(earlier, func(then object.Object) bool { return then.UID() == snapshot.UID() && ready(then) }) {
			continue
		}
		users, err := needs.SnapshotUses(ctx, j.Task, snapshot)
		if err != nil {
			return err
		}
		if len(users) > 0 {
			j.Warnf("%s was not pruned: %s", snapshot.Title(), users)
			continue
		}
		outcome, err := j.Delete(ctx, virt.Snapshots.Named(j.Namespace, snapshot.Name()), snapshot, nil)
		if outcome.Changed {
			j.result.Pruned = append(j.result.Pruned, snapshot.Name())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// surplus returns those of a VM's snapshots that keep_last has no room for.
func (j *job) surplus(ctx context.Context, listed []object.Object) (surplus []object.Object, err error) {
	// A list may lack the task's own, or show it unfinished.
	own := slices.DeleteFunc(slices.Clone(listed), func(other object.Object) bool { return !snapshots.IsOurs(other) || other.Name() == j.Name })
	room := *j.KeepLast
	if !ready(j.snapshot) {
		room-- // In check mode it is still to come.
	} else if snapshots.IsOurs(j.snapshot) {
		own = append(own, j.snapshot)
	}
	if len(own) <= room {
		return nil, nil
	}
	for _, snapshot := range slices.SortedFunc(slices.Values(own), snapshots.NewestFirst) {
		switch complete, err := isComplete(ctx, j.Task, snapshot); {
		case err != nil:
			return nil, err
		case !complete:
		case room == 0 && snapshot.Name() != j.Name:
			surplus = append(surplus, snapshot)
		case room > 0 && snapshots.Doubt(snapshot) == "":
			room--
		}
	}
	return surplus, nil
}
