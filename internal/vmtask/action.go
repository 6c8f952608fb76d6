package vmtask

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
)

// refusalsBeforeFailing bounds the tries, about 1.5 s in all, for a refusal that the machine's state does not explain.
const refusalsBeforeFailing = 5

// act sends one action and reads the machine again. A refusal is no success, and a lost
// reply no failure: what the machine shows afterwards decides whether to send it again.
func (c *Control) act(ctx context.Context, order *order, action vm.Action) error {
	if action == vm.Halt {
		return c.halt(ctx, order.Goal)
	}
	sending, before := requestFor(action, c.machine), c.machine
	giveUp := time.Now().Add(c.writer.Client.Connection().RequestTimeout)
	mayHaveActed, unanswered := false, false
	for attempt := 1; ; attempt++ {
		err := c.send(ctx, action, order.Goal)
		if err == nil {
			c.record(order.Goal, before)
			c.sent[sending] = true
			if action == vm.SoftReboot {
				order.Rebooting = ""
			}
			return c.Read(ctx)
		}
		failure := cluster.AsError(err)
		outdated := isOutdated(err)
		uncertain := failure.Uncertain && !outdated
		mayHaveActed, unanswered = mayHaveActed || uncertain, unanswered || failure.Unanswered

		// Nothing shows whether a guest has rebooted, nor whether an instance that cannot be read is a new one.
		if uncertain && (action == vm.SoftReboot || action == vm.Restart && before.Estimated()) {
			c.writer.Recorder.MarkChanged()
			return sentOnce(err)
		}
		pause := cluster.Backoff(attempt)
		inTime := failure.RetryAfter <= max(time.Until(giveUp), 0)
		if inTime {
			pause = max(pause, failure.RetryAfter)
		}
		if (outdated || uncertain) && cluster.Sleep(ctx, pause) == nil && c.Read(ctx) == nil {
			if step, _ := order.Next(c.machine); step.Obstacle != "" || requestFor(step.Action, c.machine) != sending {
				// Joining a restart that somebody else began replaces the instance too.
				if mayHaveActed || action == vm.Restart {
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
			c.writer.Recorder.MarkChanged()
		}
		return err
	}
}

// isOutdated reports a refusal that may only mean that the machine has moved on since it was read.
func isOutdated(err error) bool {
	return cluster.IsConflict(err) || cluster.IsNotFound(err) || strings.Contains(cluster.AsError(err).Status.Message, "already underway")
}

func sentOnce(err error) error {
	if cluster.AsError(err).Unanswered {
		return fmt.Errorf("%w, and it was not sent a second time", err)
	}
	return fmt.Errorf("%w; KubeVirt may have acted all the same, so the outcome is unknown, and the request was not sent a second time", err)
}

func (c *Control) send(ctx context.Context, action vm.Action, goal vm.Goal) error {
	client, err := c.writer.Client.KubeVirt()
	if err != nil {
		return err
	}
	machines, instances, name := client.VirtualMachines(c.ref.Namespace), client.VirtualMachineInstances(c.ref.Namespace), c.ref.Name
	call := cluster.Call{Step: string(action) + " " + c.ref.String(), APIVersion: "subresources.kubevirt.io/v1", Changes: true, AtMostOnce: true}
	_, err = c.writer.Client.Do(ctx, call, func(ctx context.Context) error {
		switch action {
		case vm.Stop:
			return machines.Stop(ctx, name, &kubevirtv1.StopOptions{GracePeriod: goal.GracePeriod})
		case vm.Restart:
			options := &kubevirtv1.RestartOptions{}
			if goal.GracePeriod != nil && *goal.GracePeriod == 0 {
				options.GracePeriodSeconds = goal.GracePeriod
			}
			return machines.Restart(ctx, name, options)
		case vm.Pause:
			return instances.Pause(ctx, name, &kubevirtv1.PauseOptions{})
		case vm.Unpause:
			return instances.Unpause(ctx, name, &kubevirtv1.UnpauseOptions{})
		case vm.SoftReboot:
			return instances.SoftReboot(ctx, name)
		default:
			return machines.Start(ctx, name, &kubevirtv1.StartOptions{Paused: action == vm.StartPaused})
		}
	})
	return err
}

// halt writes the run strategy. The write is tied to a state of the VM in which no start is queued.
func (c *Control) halt(ctx context.Context, goal vm.Goal) error {
	_, err := c.writer.Apply(ctx, converge.Goal{Ref: c.ref, Known: &c.machine.VM, Plan: func(stored object.Object) (*converge.Write, error) {
		if step, _ := goal.Next(vm.FromStatus(stored)); step != (vm.Step{Action: vm.Halt}) {
			return nil, nil //nolint:nilnil // no write: the next look decides anew
		}
		return converge.Update(stored, object.Merge(stored, goal.Halt)), nil
	}})
	if err != nil {
		return err
	}
	return c.Read(ctx)
}
