package vm

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
)

// refusalsBeforeFailing bounds the tries, about 1.5 s in all, for a refusal that the VM's state does not explain.
const refusalsBeforeFailing = 5

// act sends one action and reads the VM again. A refusal is no success, and a lost
// reply no failure: what the VM shows afterwards decides whether to send it again.
func (c *Control) act(ctx context.Context, order *order, action power.Action) error {
	if action == power.Halt {
		return c.halt(ctx, order.Goal)
	}
	sending, before := requestFor(action, c.pair), c.pair
	giveUp := time.Now().Add(c.Client.Connection().RequestTimeout)
	mayHaveActed, unanswered := false, false
	for attempt := 1; ; attempt++ {
		err := c.Virt.Power(ctx, c.ref, action, order.GracePeriod)
		if err == nil {
			c.record(order.Goal, before)
			c.sent[sending] = true
			if action == power.SoftReboot {
				order.Rebooting = ""
			}
			return c.Read(ctx)
		}
		failure := client.AsError(err)
		outdated := isOutdated(err)
		uncertain := failure.Uncertain && !outdated
		mayHaveActed, unanswered = mayHaveActed || uncertain, unanswered || failure.Unanswered

		// Nothing shows whether a guest has rebooted, nor whether a VMI that cannot be read is a new one.
		if uncertain && (action == power.SoftReboot || action == power.Restart && before.Estimated()) {
			c.RecordUnknown(c.ref.String())
			return sentOnce(err)
		}
		pause := client.Backoff(attempt)
		inTime := failure.RetryAfter <= max(time.Until(giveUp), 0)
		if inTime {
			pause = max(pause, failure.RetryAfter)
		}
		if (outdated || uncertain) && client.Sleep(ctx, pause) == nil && c.Read(ctx) == nil {
			if step, _ := order.Next(c.pair); step.Obstacle != "" || requestFor(step.Action, c.pair) != sending {
				// Joining a restart that somebody else began replaces the VMI too.
				if mayHaveActed || action == power.Restart {
					c.record(order.Goal, before)
				}
				return nil
			}
			lasting := failure.Code == http.StatusInternalServerError || !failure.Passing()
			if inTime && (lasting && attempt < refusalsBeforeFailing || !lasting && time.Now().Before(giveUp)) {
				continue
			}
		}
		if unanswered {
			c.RecordUnknown(c.ref.String())
		}
		return err
	}
}

// isOutdated reports a refusal that may only mean that the VM has moved on since it was read.
func isOutdated(err error) bool {
	return client.IsConflict(err) || client.IsNotFound(err) || virt.RequestUnderway.In(client.AsError(err).Status.Message)
}

func sentOnce(err error) error {
	if client.AsError(err).Unanswered {
		return fmt.Errorf("%w, and it was not sent a second time", err)
	}
	return fmt.Errorf("%w; KubeVirt may have acted all the same, so the outcome is unknown, and the request was not sent a second time", err)
}

// halt writes the run strategy. The write is tied to a state of the VM in which no start is queued.
func (c *Control) halt(ctx context.Context, goal power.Goal) error {
	_, err := c.Apply(ctx, apply.Goal{Ref: c.ref, Known: &c.pair.VM, Plan: func(stored object.Object) (*object.Write, error) {
		if step, _ := goal.Next(power.FromStatus(stored)); step != (power.Step{Action: power.Halt}) {
			return nil, nil //nolint:nilnil // no write: the next look decides anew
		}
		return object.Update(stored, object.Merge(stored, goal.Halt)), nil
	}})
	if err != nil {
		return err
	}
	return c.Read(ctx)
}
