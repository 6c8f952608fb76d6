// Package power decides, from a VM and its VMI, which request brings them closer to
// the wanted power, and whether they have arrived.
package power

import (
	"errors"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/status"
)

// Action is a request that changes a VM's power. Its text completes "cannot ...".
type Action string

// The actions. All but Halt, which writes the run strategy, are subresources.
const (
	Start       Action = "start"
	StartPaused Action = "start and pause"
	Stop        Action = "stop"
	Halt        Action = "halt"
	Restart     Action = "restart"
	Pause       Action = "pause"
	Unpause     Action = "unpause"
	SoftReboot  Action = "reboot"
)

// Goal is the power that a VM is to have.
type Goal struct {
	// State is Started, Stopped or Paused.
	State State
	// Outgoing is the UID of a VMI that has to be replaced, and Rebooting that of one whose guest has to reboot.
	Outgoing, Rebooting string
	// Halt, if set, is the merge patch that stops the VM by its run strategy, which needs no permissions on the subresources.
	Halt object.Object
	// GracePeriod is the seconds that the guest gets to shut down, if not its own.
	GracePeriod *int64
}

// Step is what has to happen next. The zero value means that KubeVirt needs nothing more to reach the goal.
type Step struct {
	// Action is the request to send. With an Obstacle, it is the one that is expected to follow, if that is known.
	Action Action
	// Obstacle says what has to pass first: KubeVirt would refuse the action now, or undo it.
	Obstacle string
}

// Next decides from a VM's state what brings it closer to the goal. Its error says why nothing can.
// A step that has taken effect is never returned again, so Next also tells whether a request got through.
func (g Goal) Next(p Pair) (Step, error) {
	switch {
	case p.VM == nil:
		return Step{}, errors.New("it has been deleted")
	case p.VM.Deleting():
		return Step{}, errors.New("it is being deleted")
	case g.State == Stopped:
		return g.down(p), nil
	}

	step, err := g.up(p)
	if g.State != Paused || err != nil {
		return step, err
	}
	switch {
	case step.Action == Start:
		step.Action = StartPaused
	case step.Action == Unpause:
		step = Step{}
	case step != Step{} || p.startsPaused():
	case p.Staying() && status.Running(p.VMI):
		step = Step{Action: Pause}
	default:
		step = Step{Pause, "the guest does not run yet"}
	}
	return step, nil
}

// Plain reports whether the VM alone shows that no request is needed, so that its VMI need not be read.
func (g Goal) Plain(p Pair) bool {
	step, err := g.Next(p)
	halted := g.State == Stopped && g.GracePeriod == nil && p.strategy() == kubevirtv1.RunStrategyHalted
	return err == nil && step == Step{} && (halted || p.atRest())
}

func (g Goal) up(p Pair) (Step, error) {
	strategy := p.strategy()
	switch {
	case p.Staying():
		return g.withVMI(p)
	case p.startQueued(), strategy == kubevirtv1.RunStrategyAlways, strategy == kubevirtv1.RunStrategyWaitAsReceiver:
		return Step{}, nil
	case strategy == kubevirtv1.RunStrategyOnce:
		if p.VMI.Finished() && !p.VMI.Deleting() {
			return Step{}, fmt.Errorf("it has run (its VMI ended as %s), and run strategy Once does not start it again; give another run_strategy",
				status.Phase(p.VMI))
		}
		return Step{}, nil
	case p.rerunning():
		return Step{Obstacle: "KubeVirt is replacing the VMI that failed"}, nil
	case p.VMI == nil && p.firstRunIsDue():
		return Step{}, nil
	case p.live() || p.VMI.Deleting() || p.stopQueued():
		return Step{Start, "the old VMI is still shutting down"}, nil
	default:
		return Step{Action: Start}, nil
	}
}

// withVMI is the way up for a VM whose VMI is live and not about to go.
func (g Goal) withVMI(p Pair) (Step, error) {
	switch uid := p.VMI.UID(); {
	case uid == g.Outgoing && p.strategy() == kubevirtv1.RunStrategyOnce:
		return Step{}, errors.New("KubeVirt does not restart under run strategy Once; give another run_strategy, or stop it and then start it")
	case uid == g.Outgoing && p.Queued():
		return Step{Restart, "an earlier power request is still queued"}, nil
	case uid == g.Outgoing:
		return Step{Action: Restart}, nil
	case status.Paused(p.VMI):
		return Step{Action: Unpause}, nil
	case uid == g.Rebooting && !status.Running(p.VMI):
		return Step{SoftReboot, "the guest does not run yet"}, nil
	case uid == g.Rebooting:
		return Step{Action: SoftReboot}, nil
	default:
		return Step{}, nil
	}
}

func (g Goal) down(p Pair) Step {
	strategy, stop := p.strategy(), Stop
	if g.Halt != nil {
		stop = Halt
	}
	byRequest := stop == Stop && (strategy == kubevirtv1.RunStrategyManual || strategy == kubevirtv1.RunStrategyRerunOnFailure)

	switch {
	case p.startQueued() && byRequest && p.live():
		return Step{Action: Stop} // it replaces the queue
	case p.startQueued():
		// KubeVirt lets a queued start win over Halted, and refuses a stop request without a VMI.
		return Step{stop, "a start request is queued, and cannot be taken back until the VMI exists"}
	case byRequest && p.Staying():
		return Step{Action: Stop}
	case byRequest && (p.rerunning() || p.VMI == nil && p.firstRunIsDue()):
		return Step{Stop, "run strategy RerunOnFailure is about to start a VMI"}
	case !byRequest && strategy != kubevirtv1.RunStrategyHalted && (stop == Halt || !p.ranOnce()):
		return Step{Action: stop}
	case p.live() && g.hastens(p.VMI):
		return Step{Action: Stop}
	default:
		return Step{}
	}
}

// hastens reports whether the goal's grace period is shorter than the one under which a VMI is shutting down.
func (g Goal) hastens(vmi object.Object) bool {
	current, isSet := vmi.Get("spec", "terminationGracePeriodSeconds").(int64)
	if !isSet {
		current = kubevirtv1.DefaultGracePeriodSeconds
	}
	return g.GracePeriod != nil && *g.GracePeriod < current
}
