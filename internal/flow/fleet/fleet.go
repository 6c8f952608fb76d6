// Package fleet runs one task over many VMs. What happens to each is the business of
// the flows vm and migration; this one picks the VMs, paces them and sums up.
package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/power"
)

// Fleet is one task's options, checked and ready to run.
type Fleet struct {
	runner *ansible.Runner
	opts   Options
	// startedBefore is zero if every VMI is to be restarted.
	startedBefore time.Time
	// defaults are the options that every VM starts from.
	defaults map[string]any
	members  []*member

	// Task is nil until Run: the entries are checked before a credential plugin can run.
	*task.Task
	pace *pace
	// migrations is nil unless a VM has to move.
	migrations *migration.Shared
}

// Prepare finds every fault that needs no request.
func Prepare(runner *ansible.Runner, opts Options) (*Fleet, error) {
	if err := opts.settle(runner.Given); err != nil {
		return nil, err
	}
	f := &Fleet{runner: runner, opts: opts}
	if err := f.readEntries(); err != nil {
		return nil, err
	}
	f.warnOfIdlePace()
	return f, cmp.Or(f.checkSharedEdit(), f.readStartedBefore())
}

// warnOfIdlePace is for somebody who expects VMs to stop or start one batch at a time.
func (f *Fleet) warnOfIdlePace() {
	mayRoll := func(state power.State) bool {
		return !slices.Contains([]power.State{power.Started, "running", power.Stopped, power.Paused, power.Absent}, state)
	}
	if mayRoll(f.opts.State) || slices.ContainsFunc(f.members, func(m *member) bool {
		return mayRoll(m.job.State) || m.job.RestartIfRequired || m.job.MigrateIfRequired
	}) {
		return
	}
	if f.runner.Given("batch_size") || f.runner.Given("max_failures") {
		f.runner.Warn(fmt.Sprintf("batch_size and max_failures have no effect with state: %s, since only restarts and migrations roll; "+
			"concurrency bounds how many VMs are worked on at once", f.opts.State))
	}
}

func (f *Fleet) readStartedBefore() (err error) {
	if !f.runner.Given("started_before") {
		return nil
	}
	if f.startedBefore, err = parseTime(f.opts.StartedBefore); err != nil {
		return err
	}
	restarts := func(m *member) bool { return m.job.State == power.Restarted }
	if f.opts.State != power.Restarted && !slices.ContainsFunc(f.members, restarts) {
		return errors.New("started_before needs state: restarted")
	}
	if time.Until(f.startedBefore) > time.Minute {
		f.runner.Warn(fmt.Sprintf("started_before (%s) is in the future, so until then every run restarts every VM; a time without a zone is in UTC",
			f.startedBefore.Format(time.RFC3339)))
	}
	return nil
}

// Run does the task, and fills in result as far as it gets.
func (f *Fleet) Run(ctx context.Context, t *task.Task, result *Result) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	f.Task, f.pace = t, newPace(f.opts.Concurrency)
	for _, m := range f.members {
		m.task = f.part()
	}

	var err error
	if f.opts.State == migrated {
		err = f.planMigrations(ctx)
	} else {
		err = f.planJobs(ctx)
	}
	if err == nil {
		err = f.carryOut(ctx)
	}
	return f.report(result, err)
}

// carryOut sees to everything that disturbs no running guest first, and then rolls through the rest.
func (f *Fleet) carryOut(ctx context.Context) error {
	var direct, rolling, stopping []*member
	for _, m := range f.members {
		switch {
		case m.stops:
			stopping = append(stopping, m)
		case m.rolls:
			rolling = append(rolling, m)
		default:
			direct = append(direct, m)
		}
	}
	// A roll that fails then leaves no guest down for nothing.
	rolling = append(rolling, stopping...)
	// A VM that an earlier run has restarted, and broken, must hold this run up as it did that one.
	for _, m := range direct {
		m.awaited = m.inRoll && len(rolling) > 0
	}
	if err := f.together(ctx, direct); err != nil {
		return err
	}

	failures := setbacks(direct)
	for len(rolling) > 0 {
		if failures > f.opts.MaxFailures {
			return fmt.Errorf("the roll stopped, since max_failures is %d", f.opts.MaxFailures)
		}
		size := min(f.opts.BatchSize, len(rolling))
		batch := rolling[:size]
		rolling = rolling[size:]
		for _, m := range batch {
			m.awaited = len(rolling) > 0
		}
		if err := f.together(ctx, batch); err != nil {
			return err
		}
		failures += setbacks(batch)
	}
	return nil
}

// setbacks counts the failures that max_failures is about.
func setbacks(members []*member) (count int) {
	for _, m := range members {
		if m.err != nil && m.inRoll {
			count++
		}
	}
	return count
}

// together does the members' work, and returns why some were not started, if any were not.
func (f *Fleet) together(ctx context.Context, members []*member) error {
	return f.pace.each(ctx, members, func(m *member) {
		m.err = guard.Panics(func() error { return m.work(ctx, m) })()
		if m.task.Excuse(m.err) {
			m.err = nil
		}
		m.finished = true
		f.progress(f.pace.finish(m.err), "")
	})
}

// progress shows how far the fleet is, and what one VM is waiting for.
func (f *Fleet) progress(done tally, detail string) {
	line := fmt.Sprintf("%d of %d VMs done", done.finished, len(f.members))
	if done.failed > 0 {
		line += fmt.Sprintf(", %d of them failed", done.failed)
	}
	if detail != "" {
		line += "; " + detail
	}
	f.Progress(line)
}

// part returns the task for one VM.
func (f *Fleet) part() *task.Task {
	return f.Part(func(line string) { f.progress(f.pace.done(), line) })
}
