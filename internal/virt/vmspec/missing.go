package vmspec

import (
	"virtgo.kubevirt/internal/kube/object"
)

// MissingError says that a VM does not exist, and why the task does not create it.
type MissingError struct {
	Ref object.Ref
	// Nearest is the name of a VM that does exist and is spelled much the same, or "".
	Nearest string

	reason, remedy string
}

func (e *MissingError) Error() string {
	guess := "check the name and namespace"
	if e.Nearest != "" {
		guess = "did you mean " + e.Nearest + "? Otherwise " + guess
	}
	return e.Ref.String() + " not found, and " + e.reason + ": " + guess + e.remedy
}

// Missing returns the error for a VM that does not exist, in a task that does not describe one.
func (r *Request) Missing() error {
	if r.EditsOnly {
		return &MissingError{Ref: r.Ref, reason: "state: patched does not create it"}
	}
	return &MissingError{
		Ref: r.Ref, reason: "the task does not say what to create",
		remedy: ", or describe the VM with spec, definition, or options such as memory and disks",
	}
}

// checkStartable refuses a new VM that would be started and never could, which is what an edit makes of a mistyped name.
func (w Wanted) checkStartable(ref object.Ref, vm object.Object) error {
	if !w.starts || hasMemory(vm) {
		return nil
	}
	return &MissingError{
		Ref: ref, reason: "the task gives too little to create it, since no VM starts without memory",
		remedy: ", or give guest_memory, memory or an instancetype",
	}
}
