// Package verdict says how an object stands: pending, done, stuck or failed. It judges
// Kubernetes' own kinds, and sends no request.
package verdict

import (
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// State is how a wait stands.
type State int

// The states of a verdict.
const (
	// Pending may still come right by itself. Lack of capacity is pending.
	Pending State = iota
	// Done is the goal.
	Done
	// Stuck is a fault that the cluster keeps retrying but that needs a person. It
	// fails the wait once it has lasted for stuck_timeout.
	Stuck
	// Failed can never come right, and fails the wait at once.
	Failed
)

func (s State) String() string {
	return [...]string{"pending", "done", "stuck", "failed"}[s]
}

// Reason names a kind of verdict. The package that judges declares its own.
type Reason string

// Verdict is a judgement of what the cluster shows now.
type Verdict struct {
	State State
	// Summary says where things stand, or what is wrong. It is shown as progress and in a failure.
	Summary string
	// Milestone names the progress made, such as a phase or a percentage. Only one
	// that this wait has not seen before resets the stuck clock, so a retry that
	// passes through the same steps again does not.
	Milestone string
	// Reason, if set, lets a caller tell this verdict from others without reading its summary.
	Reason Reason
}

// Of makes a verdict with a formatted summary.
func Of(state State, format string, args ...any) Verdict {
	return Verdict{State: state, Summary: fmt.Sprintf(format, args...)}
}

// Pendingf is [Of] for the state Pending.
func Pendingf(format string, args ...any) Verdict { return Of(Pending, format, args...) }

// Donef is [Of] for the state Done.
func Donef(format string, args ...any) Verdict { return Of(Done, format, args...) }

// Stuckf is [Of] for the state Stuck.
func Stuckf(format string, args ...any) Verdict { return Of(Stuck, format, args...) }

// Failedf is [Of] for the state Failed.
func Failedf(format string, args ...any) Verdict { return Of(Failed, format, args...) }

// At returns the verdict with a milestone.
func (v Verdict) At(milestone string) Verdict {
	v.Milestone = milestone
	return v
}

// Gone judges the deletion of the object that had this UID; current is what bears its name now.
func Gone(uid string, current object.Object) Verdict {
	if current == nil || current.UID() != uid {
		return Donef("it is gone")
	}
	if finalizers := current.Strings("metadata", "finalizers"); len(finalizers) > 0 {
		return Pendingf("it is held by the finalizers %s", strings.Join(finalizers, ", "))
	}
	return Pendingf("it still exists")
}
