package vmtask

import (
	"context"
	"errors"
	"fmt"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

// doubtPause is how long a mirror is not believed after a read has proved it wrong.
const doubtPause = 500 * time.Millisecond

// order is a goal, and how far to go for it.
type order struct {
	vm.Goal
	// target is what to wait for, or nil to return as soon as KubeVirt needs nothing more.
	target *vmstate.Target
	// passive forbids requests.
	passive bool
}

// request is an action that was sent, and the instance that it was for.
type request struct {
	action vm.Action
	uid    string
}

func requestFor(action vm.Action, m vm.Machine) request {
	if action == vm.Start || action == vm.StartPaused {
		return request{action: vm.Start}
	}
	return request{action, m.VMI.UID()}
}

// drive decides, acts and looks again until the order is met. Mirrors only say when to look:
// every action and every refusal rests on a read from the server.
func (c *Control) drive(ctx context.Context, order order) error {
	c.sent = map[request]bool{}
	var doubtUntil time.Time
	for woken := false; ; {
		if step, err := c.next(order, c.machine); err != nil || step != (vm.Step{}) || order.target == nil && !order.Plain(c.machine) {
			if err := c.confirm(ctx); err != nil {
				return err
			}
		}
		step, err := c.next(order, c.machine)
		switch {
		case order.passive && c.endedWell(order):
			return nil
		case err != nil:
			return fmt.Errorf("%s cannot %s: %w", c.ref, order.aim(), err)
		case c.writer.CheckMode:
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

func outcomeOf(goal vm.Goal) string {
	switch {
	case goal.State == vm.Started && goal.Outgoing != "":
		return string(vm.Restarted)
	case goal.Rebooting != "":
		return string(vm.Rebooted)
	default:
		return string(goal.State)
	}
}

// next is the goal's next step, given what this order has already sent, or may not send.
func (c *Control) next(order order, m vm.Machine) (vm.Step, error) {
	// Such a wait may well be for a machine that is paused or stopped.
	if order.passive && order.target != nil && order.target.WaitCondition != nil && order.target.WaitFor == "" && m.VM != nil {
		return vm.Step{}, nil
	}
	// An instance that cannot be told from its successor has done its part once it is on its way out.
	if m.Estimated() && c.recorded {
		order.Outgoing = ""
	}
	step, err := order.Next(m)
	due := step.Action != "" && step.Obstacle == ""
	pausing := c.sent[requestFor(vm.Pause, m)] || c.sent[requestFor(vm.Unpause, m)]
	switch sent := c.sent[requestFor(step.Action, m)]; {
	case err != nil:
		return step, err
	case due && order.passive && step.Action == vm.Unpause:
		return step, errors.New("it is paused; state: started unpauses it")
	case due && order.passive && order.State == vm.Started:
		return step, fmt.Errorf("it is stopped%s, and its run strategy %s does not start it; state: started does", ending(m.VMI), vmstate.RunStrategy(m.VM))
	case due && order.passive:
		return step, fmt.Errorf("somebody else has changed its power: it is %s", m.Power())
	case due && sent && requestFor(step.Action, m).action == vm.Start:
		return step, fmt.Errorf("it was started, but has stopped again%s", ending(m.VMI))
	// The next task may decide from the VM alone, so a pause has to show there.
	case due && sent, step == vm.Step{} && pausing && vmstate.Paused(m.VM) != vmstate.Paused(m.VMI):
		return vm.Step{Obstacle: "KubeVirt has accepted the request, but does not show its effect yet"}, nil
	default:
		return step, nil
	}
}

func ending(vmi object.Object) string {
	if !vmstate.Finished(vmi) {
		return ""
	}
	return fmt.Sprintf(" (%s)", vmstate.Instance(vmi).Summary)
}

// endedWell reports whether a machine that was to run once has done so, faster than it could be seen ready.
func (c *Control) endedWell(order order) bool {
	return order.State == vm.Started && *order.target == vmstate.Target{} &&
		vmstate.RunStrategy(c.machine.VM) == kubevirtv1.RunStrategyOnce && vmstate.Phase(c.machine.VMI) == kubevirtv1.Succeeded
}

// predict reports the action that a real run would send. Some versions of KubeVirt carry out a dry-run action, so none is sent.
func (c *Control) predict(order order, step vm.Step) {
	if step.Action != "" && !order.passive {
		c.sent[requestFor(step.Action, c.machine)] = true
		c.record(order.Goal, c.machine)
	}
}

// record reports the change of power, once however many requests it takes.
func (c *Control) record(goal vm.Goal, from vm.Machine) {
	if c.recorded {
		return
	}
	c.recorded = true
	after := outcomeOf(goal)
	if after == string(vm.Started) {
		after = "running"
	}
	before := from.Power()
	if before == after {
		before = "between instances"
	}
	c.writer.Record(c.ref.String(), object.Object{"power": before}, object.Object{"power": after})
}

// await waits until the machine has arrived, or until it is time to read and decide again.
func (c *Control) await(ctx context.Context, order order, doubtUntil time.Time) (arrived bool, err error) {
	if err := c.follow(ctx, order); err != nil {
		return false, err
	}
	_, err = c.until(ctx, c.waiter, wait.Goal{
		Subject:  c.ref.String(),
		Aim:      order.aim(),
		Feeds:    c.feeds.all(),
		Evidence: c.evidence,
		Judge: func() (verdict wait.Verdict) {
			c.see(c.feeds.latest(c.machine), hearsay)
			verdict, arrived = c.judge(order, time.Now().Before(doubtUntil))
			return verdict
		},
	})
	return arrived, err
}

func (c *Control) judge(order order, inDoubt bool) (verdict wait.Verdict, arrived bool) {
	step, err := c.next(order, c.machine)
	mustDecide := err != nil || step.Obstacle == "" && (step.Action != "" || order.target == nil)
	switch {
	case mustDecide && inDoubt:
		return wait.Verdictf(wait.Pending, "it is %s", c.machine.Power()), false
	case mustDecide:
		return wait.Verdict{State: wait.Done}, false
	case step.Obstacle != "":
		// Whatever is in the way passes only as the machine moves on, so what hinders that is the cause.
		verdict = c.withDisks(vm.Goal{State: vm.Started}.Judge(c.machine, vmstate.Target{}))
		if verdict.State != wait.Stuck {
			return wait.Verdictf(wait.Pending, "%s", step.Obstacle).At(verdict.Milestone), false
		}
		verdict.Summary = step.Obstacle + "; " + verdict.Summary
		return verdict, false
	}
	if c.machine.Estimated() {
		order.Outgoing = ""
	}
	if verdict = order.Judge(c.machine, *order.target); order.State != vm.Stopped {
		verdict = c.withDisks(verdict)
	}
	return verdict, verdict.State == wait.Done
}
