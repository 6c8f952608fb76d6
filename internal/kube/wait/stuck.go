package wait

import (
	"time"

	"virtgo.kubevirt/internal/kube/verdict"
)

// stuckClock measures how long a wait has been stuck without real progress.
type stuckClock struct {
	// limit is how long is too long; 0 is never.
	limit time.Duration

	milestones map[string]bool
	since      time.Time
	// cause is the last stuck summary since the last progress.
	cause string
}

func (c *stuckClock) note(judged verdict.Verdict, now time.Time) {
	if judged.Milestone != "" && !c.milestones[judged.Milestone] {
		if c.milestones == nil {
			c.milestones = map[string]bool{}
		}
		c.milestones[judged.Milestone] = true
		c.since, c.cause = time.Time{}, ""
	}
	if judged.State == verdict.Stuck {
		c.cause = judged.Summary
		if c.since.IsZero() {
			c.since = now
		}
	}
}

// expired needs the fault to show now: between retries it may have been mended.
func (c *stuckClock) expired(judged verdict.Verdict, now time.Time) bool {
	return c.limit > 0 && judged.State == verdict.Stuck && now.Sub(c.since) >= c.limit
}
