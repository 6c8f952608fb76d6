package wait

import (
	"fmt"
	"time"
)

// Options are the options of every module that waits. Modules set their own
// defaults for wait and wait_timeout.
type Options struct {
	// Wait until the goal is reached, and fail with the cause if it is not.
	Wait bool `option:"wait" default:"false"`
	// Seconds that the whole wait may take.
	WaitTimeout int `option:"wait_timeout" default:"120"`
	// Seconds between reads when the identity may not watch. Otherwise changes are seen as they happen.
	WaitSleep int `option:"wait_sleep" default:"5"`
	// Fail early when a fault that does not mend itself, such as a bad image, has
	// lasted this many seconds. Lack of capacity never counts. The default is the
	// larger of 60 and a quarter of `wait_timeout`; `0` turns early failure off.
	StuckTimeout *int `option:"stuck_timeout"`
	// On a local connection, print a line when a long wait moves on.
	Progress bool `option:"progress" default:"true"`
}

// Settle checks the values, and turns the wait on if the task gave one of the
// options that only make sense with it. given is the task's Given.
func (o *Options) Settle(given func(option string) bool, implying ...string) error {
	for _, limit := range []struct {
		name    string
		seconds *int
	}{{"wait_timeout", &o.WaitTimeout}, {"wait_sleep", &o.WaitSleep}, {"stuck_timeout", o.StuckTimeout}} {
		if limit.seconds != nil && *limit.seconds < 0 {
			return fmt.Errorf("%s must be 0 or more seconds, got %d", limit.name, *limit.seconds)
		}
	}
	for _, option := range implying {
		if !given(option) {
			continue
		}
		if given("wait") && !o.Wait {
			return fmt.Errorf("%s only makes sense with a wait, but wait is false; remove one of the two", option)
		}
		o.Wait = true
	}
	return nil
}

// PollInterval is the pause between reads when watching is forbidden.
func (o Options) PollInterval() time.Duration {
	const shortest = 250 * time.Millisecond
	return max(seconds(o.WaitSleep), shortest)
}

// Limits returns wait_timeout and stuck_timeout, for work that has a loop of its own. A stuck limit of 0 is never.
func (o Options) Limits() (timeout, stuck time.Duration) {
	return seconds(o.WaitTimeout), o.stuckLimit()
}

func (o Options) stuckLimit() time.Duration {
	if o.StuckTimeout != nil {
		return seconds(*o.StuckTimeout)
	}
	return max(time.Minute, seconds(o.WaitTimeout)/4)
}

// seconds caps the count, since people write a row of nines for "for ever" and that would overflow.
func seconds(count int) time.Duration {
	const century = 100 * 365 * 24 * 60 * 60
	return time.Duration(min(int64(count), century)) * time.Second
}
