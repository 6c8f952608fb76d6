// Package wait is the one loop that watches the cluster until a verdict, under
// one deadline, and says why when the goal is not reached.
package wait

import (
	"context"
	"fmt"
	"time"

	"virtgo.kubevirt/internal/kube/verdict"
)

// rejudgeInterval is how often a verdict is renewed without any change, for those that depend on the time.
const rejudgeInterval = time.Second

// patience bounds each of the two steps that may follow the deadline: the last look, and the search for evidence.
const patience = 5 * time.Second

// Waiter holds the one deadline that all of a task's waits for an object share.
type Waiter struct {
	options  Options
	progress func(line string)
	started  time.Time
}

// Start sets the deadline going. progress may be nil.
func Start(options Options, progress func(line string)) *Waiter {
	if progress == nil || !options.Progress {
		progress = func(string) {}
	}
	return &Waiter{options: options, progress: progress, started: time.Now()}
}

// Seconds returns the whole seconds since Start, for the duration result.
func (w *Waiter) Seconds() int { return int(time.Since(w.started).Seconds()) }

func (w *Waiter) deadline() time.Time { return w.started.Add(seconds(w.options.WaitTimeout)) }

// Goal is something to wait for.
type Goal struct {
	// Subject and Aim complete "waiting for ... to ...", as in "VirtualMachine default/web" and "be ready".
	Subject, Aim string
	// Feeds are what Judge reads.
	Feeds []Feed
	// Judge is called at every change, and once a second.
	Judge func() verdict.Verdict
	// Evidence, if set, is asked for further facts when the wait fails.
	Evidence func(ctx context.Context) []string
}

// Until returns the last verdict once the goal is reached, or with an *Error
// when it fails, stays stuck or runs out of time.
func (w *Waiter) Until(ctx context.Context, goal Goal) (verdict.Verdict, error) {
	judged := goal.Judge()
	if judged.State == verdict.Done {
		return judged, nil
	}
	wake := make(chan struct{}, 1)
	for _, feed := range goal.Feeds {
		defer feed.subscribe(wake)()
	}
	deadline := w.deadline()
	clock := stuckClock{limit: w.options.stuckLimit()}
	clock.note(judged, time.Now())

	for looked := false; ; {
		if judged.State != verdict.Failed {
			judged = goal.Judge()
		}
		now := time.Now()
		clock.note(judged, now)
		fatal, passing := health(goal.Feeds)
		// While the cluster cannot be read, the verdict may be out of date.
		stuck, late := passing == nil && clock.expired(judged, now), !now.Before(deadline)
		failure := &Error{Subject: goal.Subject, Aim: goal.Aim, Summary: judged.Summary}
		switch {
		case judged.State == verdict.Done:
			return judged, nil
		case judged.State == verdict.Failed:
			failure.Ending = Hopeless
		case ctx.Err() != nil:
			failure.Ending = Interrupted
			return judged, failure
		case fatal != nil:
			return judged, fmt.Errorf("while waiting for %s to %s (%s): %w", goal.Subject, goal.Aim, judged.Summary, fatal)
		case (stuck || late) && !looked:
			looked = true
			lastLook(ctx, goal.Feeds)
			continue
		case stuck:
			failure.Ending, failure.After = GaveUp, clock.limit
		case late:
			failure.Ending, failure.After = TimedOut, seconds(w.options.WaitTimeout)
			failure.Evidence = timeoutNotes(judged, clock, passing)
		default:
			looked = false
			w.progress(goal.Subject + ": " + judged.Summary)
			pause(ctx, wake, min(rejudgeInterval, deadline.Sub(now)))
			continue
		}
		failure.Evidence = append(failure.Evidence, gather(ctx, goal)...)
		return judged, failure
	}
}

// lastLook has the feeds read again before a wait is given up: a watch can go silent
// without ending, and the next poll may lie beyond the deadline.
func lastLook(ctx context.Context, feeds []Feed) {
	var reads []<-chan struct{}
	for _, feed := range feeds {
		if read := feed.refresh(); read != nil {
			reads = append(reads, read)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for _, read := range reads {
		select {
		case <-read:
		case <-ctx.Done():
		}
	}
}

func pause(ctx context.Context, wake <-chan struct{}, longest time.Duration) {
	timer := time.NewTimer(longest)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-wake:
	case <-timer.C:
	}
}

func health(feeds []Feed) (fatal, passing error) {
	for _, feed := range feeds {
		feedFatal, feedPassing := feed.health()
		if feedFatal != nil {
			return feedFatal, nil
		}
		if feedPassing != nil {
			passing = feedPassing
		}
	}
	return nil, passing
}

func timeoutNotes(judged verdict.Verdict, clock stuckClock, passing error) []string {
	var notes []string
	if judged.State != verdict.Stuck && clock.cause != "" {
		notes = append(notes, "earlier: "+clock.cause)
	}
	if passing != nil {
		notes = append(notes, "this may be out of date: "+passing.Error())
	}
	return notes
}

func gather(ctx context.Context, goal Goal) []string {
	if goal.Evidence == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return goal.Evidence(ctx)
}
