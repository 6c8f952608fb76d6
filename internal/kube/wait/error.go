package wait

import (
	"fmt"
	"strings"
	"time"
)

// Ending is how a wait that did not reach its goal came to stop.
type Ending int

// The endings of a failed wait.
const (
	TimedOut Ending = iota
	GaveUp
	Hopeless
	Interrupted
)

// Error is a wait that did not reach its goal.
type Error struct {
	Subject, Aim string
	Ending       Ending
	// After is the limit that ran out, if one did.
	After    time.Duration
	Summary  string
	Evidence []string
}

func (e *Error) Error() string {
	goal := "waiting for " + e.Subject + " to " + e.Aim
	var lead string
	switch e.Ending {
	case TimedOut:
		lead = fmt.Sprintf("timed out after %.0f s %s", e.After.Seconds(), goal)
	case GaveUp:
		lead = fmt.Sprintf("gave up %s, stuck for %.0f s (stuck_timeout)", goal, e.After.Seconds())
	case Hopeless:
		lead = "gave up " + goal
	case Interrupted:
		lead = "interrupted while " + goal
	}
	return lead + ": " + strings.Join(append([]string{e.Summary}, e.Evidence...), "; ")
}
