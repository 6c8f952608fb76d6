package vm

import (
	"context"
	"errors"
	"fmt"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
)

// doubtPause is how long a mirror is not believed after a read has proved it wrong.
const doubtPause = 500 * time.Millisecond

// order is a goal, and how far to go for it.
type order struct {
	power.Goal
	// target is what to wait for, or nil to return as soon as KubeVirt needs nothing more.
	target *status.Target
	// passive forbids requests.
	passive bool
}

// request is an action that was sent, and the VMI that it was for.
type request struct {
	action power.Action
	uid    string
}

func requestFor(action power.Action, p power.Pair) request {
	if action == power.Start || action == power.StartPaused {
		return request{action: power.Start}
	}
	return request{action, p.VMI.UID()}
}

// drive decides, acts and looks again until the order is met. Mirrors only say when to look:
// every action and every refusal rests on a read from the server.
func (c *Control) drive(ctx context.Context, order order) error {
	c.sent = map[request]bool{}
	var doubtUntil time.Time
	for woken := false; ; {
		if step, err := c.next(order, c.pair); err != nil || step != (power.Step{}) || order.target == nil && !order.Plain(c.pair) {
			if err := c.confirm(ctx); err != nil {
				return err
			}
		}
		step, err := c.next(order, c.pair)
		switch {
		case order.passive && c.endedWell(order):
			return nil
		case err != nil:
			return fmt.Errorf("%s cannot %s: %w", c.ref, order.aim(), err)
		case c.CheckMode:
			c.predict(order, step)
			return nil
		case step.Action != "" && step.Obstacle == "":
			if err := c.act(ctx, &order, step.Action); err != nil {
				return err
			}
			woken = false
			continue
		case step.Obstacle == "" && order.target == nil:
			return nil
		case woken:
			doubtUntil = time.Now().Add(doubtPause)
		}

		arrived, err := c.await(ctx, order, doubtUntil)
		if arrived || err != nil {
			return err
		}
		woken = true
	}
}

func (o order) aim() string {
	if o.target != nil {
		return o.Aim(*o.target)
	}
	return "be " + outcomeOf(o.Goal)
}

func outcomeOf(goal power.Goal) string {
	switch {
	case goal.State == power.Started && goal.Outgoing != "":
		return string(power.Restarted)
	case goal.Rebooting != "":
		return string(power.Rebooted)
	default:
		return string(goal.State)
	}
}

// next is the goal's next step, given what this order has already sent, or may not send.
func (c *Control) next(order order, p power.Pair) (power.Step, error) {
	// Such a wait may well be for a VM that is paused or stopped.
	if order.passive && order.target != nil && order.target.WaitCondition != nil && order.target.WaitFor == "" && p.VM != nil {
		return power.Step{}, nil
	}
	// A VMI that cannot be told from its successor has done its part once it is on its way out.
	if p.Estimated() && c.recorded {
		order.Outgoing = ""
	}
	step, err := order.Next(p)
	due := step.Action != "" && step.Obstacle == ""
	pausing := c.sent[requestFor(power.Pause, p)] || c.sent[requestFor(power.Unpause, p)]
	switch sent := c.sent[requestFor(step.Action, p)]; {
	case err != nil:
		return step, err
	case due && order.passive && step.Action == power.Unpause:
		return step, errors.New("it is paused; state: started unpauses it")
	case due && order.passive && order.State == power.Started:
		return step, fmt.Errorf("it is stopped%s, and its run strategy %s does not start it; state: started does", ending(p.VMI), status.RunStrategy(p.VM))
	case due && order.passive:
		return step, fmt.Errorf("somebody else has changed its power: it is %s", p.Power())
	case due && sent && requestFor(step.Action, p).action == power.Start:
		return step, fmt.Errorf("it was started, but has stopped again%s", ending(p.VMI))
	// The next task may decide from the VM alone, so a pause has to show there.
	case due && sent, step == power.Step{} && pausing && status.Paused(p.VM) != status.Paused(p.VMI):
		return power.Step{Obstacle: "KubeVirt has accepted the request, but does not show its effect yet"}, nil
	default:
		return step, nil
	}
}

func ending(vmi object.Object) string {
	if !vmi.Finished() {
		return ""
	}
	return fmt.Sprintf(" (%s)", status.VMIReady(vmi).Summary)
}

// endedWell reports whether a VM that was to run once has done so, faster than it could be seen ready.
func (c *Control) endedWell(order order) bool {
	return order.State == power.Started && *order.target == status.Target{} &&
		status.RunStrategy(c.pair.VM) == kubevirtv1.RunStrategyOnce && status.Phase(c.pair.VMI) == kubevirtv1.Succeeded
}

// predict reports the action that a real run would send. Some versions of KubeVirt carry out a dry-run action, so none is sent.
func (c *Control) predict(order order, step power.Step) {
	if step.Action != "" && !order.passive {
		c.sent[requestFor(step.Action, c.pair)] = true
		c.record(order.Goal, c.pair)
	}
}

// record reports the change of power, once however many requests it takes.
func (c *Control) record(goal power.Goal, from power.Pair) {
	if c.recorded {
		return
	}
	c.recorded = true
	after := outcomeOf(goal)
	if after == string(power.Started) {
		after = "running"
	}
	if after == "running" && !from.VM.Bool("status", "created") {
		c.Foresee(c.vmiRef(), nil)
	}
	before := from.Power()
	if before == after {
		before = "between VMIs"
	}
	c.Record(c.ref.String(), object.Object{"power": before}, object.Object{"power": after})
	// Under the other strategies, a start or a stop leaves the spec as it is.
	if strategy := status.RunStrategy(from.VM); strategy == kubevirtv1.RunStrategyHalted || strategy == kubevirtv1.RunStrategyAlways && goal.State == power.Stopped {
		c.WarnIfManaged(from.VM, false)
	}
}

// await waits until the VM has arrived, or until it is time to read and decide again.
func (c *Control) await(ctx context.Context, order order, doubtUntil time.Time) (arrived bool, err error) {
	if err := c.follow(ctx, order); err != nil {
		return false, err
	}
	_, err = c.until(ctx, c.Waiter, wait.Goal{
		Subject:  c.ref.String(),
		Aim:      order.aim(),
		Feeds:    append(wait.Feeds(c.feeds.disks...), c.feeds.vm, c.feeds.vmi),
		Evidence: c.evidence,
		Judge: func() (verdict verdict.Verdict) {
			c.see(c.feeds.latest(c.pair), hearsay)
			verdict, arrived = c.judge(order, time.Now().Before(doubtUntil))
			if order.State == power.Stopped {
				return verdict
			}
			return c.feeds.pod.Judge(ctx, c.pair.VMI, verdict)
		},
	})
	return arrived, err
}

func (c *Control) judge(order order, inDoubt bool) (judged verdict.Verdict, arrived bool) {
	step, err := c.next(order, c.pair)
	mustDecide := err != nil || step.Obstacle == "" && (step.Action != "" || order.target == nil)
	switch {
	case mustDecide && inDoubt:
		return verdict.Pendingf("it is %s", c.pair.Power()), false
	case mustDecide:
		return verdict.Verdict{State: verdict.Done}, false
	case step.Obstacle != "":
		// Whatever is in the way passes only as the VM moves on, so what hinders that is the cause.
		judged = c.withDisks(power.Goal{State: power.Started}.Judge(c.pair, status.Target{}))
		if judged.State != verdict.Stuck {
			return verdict.Pendingf("%s", step.Obstacle).At(judged.Milestone), false
		}
		judged.Summary = step.Obstacle + "; " + judged.Summary
		return judged, false
	}
	if c.pair.Estimated() {
		order.Outgoing = ""
	}
	if judged = order.Judge(c.pair, *order.target); order.State != power.Stopped {
		judged = c.withDisks(judged)
	}
	return judged, judged.State == verdict.Done
}
