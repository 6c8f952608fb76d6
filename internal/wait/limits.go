package wait

import "time"

// Limits returns wait_timeout and stuck_timeout, for work that has a loop of its own. A stuck limit of 0 is never.
func (o Options) Limits() (timeout, stuck time.Duration) {
	return seconds(o.WaitTimeout), o.stuckLimit()
}
