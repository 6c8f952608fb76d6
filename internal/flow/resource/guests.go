package resource

import (
	"context"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/status"
)

// awaitGuests waits until a pool or replica set has no more than keep members. It goes by the
// members themselves, which outlast their owner and its count of them while their guests shut down,
// and so may be left from an earlier task.
func (r *run) awaitGuests(ctx context.Context, waiter *wait.Waiter, e *entry, owner object.Object, keep int64) error {
	members, found := status.GuestsOf(owner)
	if !found {
		return nil
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	mirrors, err := waiter.Follow(ctx, r.Client, wait.Source{Query: members, Optional: true})
	if err != nil {
		return err
	}
	mirror := mirrors[0]
	_, err = waiter.Until(ctx, wait.Goal{
		Subject: "the guests of " + owner.Title(),
		Aim:     "be gone",
		Feeds:   wait.Feeds(mirror),
		Judge: func() verdict.Verdict {
			if cause := client.AsError(mirror.Unavailable()); mirror.Unavailable() != nil && cause.Passing() {
				return verdict.Pendingf("%s", cause.Cause)
			}
			return status.SurplusGone(owner, mirror.All(), keep)
		},
	})
	before := e.outcome.Before
	shrunk := before != nil && max(verdict.WantedReplicas(before), before.Int("status", "replicas")) > keep
	if cause := mirror.Unavailable(); err == nil && cause != nil && shrunk {
		r.Warnf("guests of %s may still be running; to wait for them, the task needs the permission to list %s (%s)",
			owner.Title(), members.Plural, client.AsError(cause).Cause)
	}
	return err
}
