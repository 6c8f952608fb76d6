package vm

import (
	"errors"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vmstate"
)

// Action is a request that changes a machine's power. Its text completes "cannot ...".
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

// Goal is the power that a machine is to have.
type Goal struct {
	// State is Started, Stopped or Paused.
	State State
	// Outgoing is the UID of an instance that has to be replaced, and Rebooting that of one whose guest has to reboot.
	Outgoing, Rebooting string
	// Halt, if set, is the merge patch that stops the machine by its run strategy, which needs no rights on the subresources.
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

// Next decides from a machine's state what brings it closer to the goal. Its error says why nothing can.
// A step that has taken effect is never returned again, so Next also tells whether a request got through.
func (g Goal) Next(m Machine) (Step, error) {
	switch {
	case m.VM == nil:
		return Step{}, errors.New("it has been deleted")
	case m.VM.Deleting():
		return Step{}, errors.New("it is being deleted")
	case g.State == Stopped:
		return g.down(m), nil
	}

	step, err := g.up(m)
	if g.State != Paused || err != nil {
		return step, err
	}
	switch {
	case step.Action == Start:
		step.Action = StartPaused
	case step.Action == Unpause:
		step = Step{}
	case step != Step{} || m.startsPaused():
	case m.Staying() && vmstate.Running(m.VMI):
		step = Step{Action: Pause}
	default:
		step = Step{Pause, "the guest does not run yet"}
	}
	return step, nil
}

// Plain reports whether the VM alone shows that no request is needed, so that its instance need not be read.
func (g Goal) Plain(m Machine) bool {
	step, err := g.Next(m)
	halted := g.State == Stopped && g.GracePeriod == nil && m.strategy() == kubevirtv1.RunStrategyHalted
	return err == nil && step == Step{} && (halted || m.atRest())
}

func (g Goal) up(m Machine) (Step, error) {
	strategy := m.strategy()
	switch {
	case m.Staying():
		return g.withInstance(m)
	case m.startQueued(), strategy == kubevirtv1.RunStrategyAlways, strategy == kubevirtv1.RunStrategyWaitAsReceiver:
		return Step{}, nil
	case strategy == kubevirtv1.RunStrategyOnce:
		if vmstate.Finished(m.VMI) && !m.VMI.Deleting() {
			return Step{}, fmt.Errorf("it has run (its instance ended as %s), and run strategy Once does not start it again; give another run_strategy",
				vmstate.Phase(m.VMI))
		}
		return Step{}, nil
	case m.rerunning():
		return Step{Obstacle: "KubeVirt is replacing the instance that failed"}, nil
	case m.VMI == nil && m.firstRunIsDue():
		return Step{}, nil
	case m.live() || m.VMI.Deleting() || m.stopQueued():
		return Step{Start, "the old instance is still shutting down"}, nil
	default:
		return Step{Action: Start}, nil
	}
}

// withInstance is the way up for a machine whose instance is live and not about to go.
func (g Goal) withInstance(m Machine) (Step, error) {
	switch uid := m.VMI.UID(); {
	case uid == g.Outgoing && m.strategy() == kubevirtv1.RunStrategyOnce:
		return Step{}, errors.New("KubeVirt does not restart under run strategy Once; give another run_strategy, or stop it and then start it")
	case uid == g.Outgoing && m.Queued():
		return Step{Restart, "an earlier power request is still queued"}, nil
	case uid == g.Outgoing:
		return Step{Action: Restart}, nil
	case vmstate.Paused(m.VMI):
		return Step{Action: Unpause}, nil
	case uid == g.Rebooting && !vmstate.Running(m.VMI):
		return Step{SoftReboot, "the guest does not run yet"}, nil
	case uid == g.Rebooting:
		return Step{Action: SoftReboot}, nil
	default:
		return Step{}, nil
	}
}

func (g Goal) down(m Machine) Step {
	strategy, stop := m.strategy(), Stop
	if g.Halt != nil {
		stop = Halt
	}
	byRequest := stop == Stop && (strategy == kubevirtv1.RunStrategyManual || strategy == kubevirtv1.RunStrategyRerunOnFailure)

	switch {
	case m.startQueued() && byRequest && m.live():
		return Step{Action: Stop} // it replaces the queue
	case m.startQueued():
		// KubeVirt lets a queued start win over Halted, and refuses a stop request without an instance.
		return Step{stop, "a start request is queued, and cannot be taken back until the instance exists"}
	case byRequest && m.Staying():
		return Step{Action: Stop}
	case byRequest && (m.rerunning() || m.VMI == nil && m.firstRunIsDue()):
		return Step{Stop, "run strategy RerunOnFailure is about to start an instance"}
	case !byRequest && strategy != kubevirtv1.RunStrategyHalted && (stop == Halt || !m.ranOnce()):
		return Step{Action: stop}
	case m.live() && g.hastens(m.VMI):
		return Step{Action: Stop}
	default:
		return Step{}
	}
}

// hastens reports whether the goal's grace period is shorter than the one under which an instance is shutting down.
func (g Goal) hastens(vmi object.Object) bool {
	current, isSet := vmi.Get("spec", "terminationGracePeriodSeconds").(int64)
	if !isSet {
		current = kubevirtv1.DefaultGracePeriodSeconds
	}
	return g.GracePeriod != nil && *g.GracePeriod < current
}
