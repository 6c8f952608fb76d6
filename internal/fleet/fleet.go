// Package fleet runs one task over many virtual machines. What happens to each is internal/vmtask's and
// internal/migration's business; this package picks the machines, paces them and sums up.
package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/migration"
	"virtgo.kubevirt/internal/vm"
)

// Fleet is one task's options, checked and ready to run.
type Fleet struct {
	task *ansible.Task
	opts Options
	// startedBefore is zero if every instance is to be restarted.
	startedBefore time.Time
	members       []*member

	writer *converge.Writer
	pace   *pace
	// migrations is nil unless a machine has to move.
	migrations *migration.Shared
}

// Prepare finds every fault that needs no request.
func Prepare(task *ansible.Task, opts Options) (*Fleet, error) {
	if err := opts.settle(task.Given); err != nil {
		return nil, err
	}
	f := &Fleet{task: task, opts: opts}
	if err := f.readEntries(); err != nil {
		return nil, err
	}
	return f, f.readStartedBefore()
}

func (f *Fleet) readStartedBefore() (err error) {
	if !f.task.Given("started_before") {
		return nil
	}
	if f.startedBefore, err = parseTime(f.opts.StartedBefore); err != nil {
		return err
	}
	restarts := func(m *member) bool { return m.job.State == vm.Restarted }
	if f.opts.State != vm.Restarted && !slices.ContainsFunc(f.members, restarts) {
		return errors.New("started_before needs state: restarted")
	}
	if time.Until(f.startedBefore) > time.Minute {
		f.task.Warn(fmt.Sprintf("started_before (%s) is in the future, so until then every run restarts every machine; a time without a zone is in UTC",
			f.startedBefore.Format(time.RFC3339)))
	}
	return nil
}

// Run does the task, and fills in result as far as it gets.
func (f *Fleet) Run(ctx context.Context, writer *converge.Writer, result *Result) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	f.writer, f.pace = writer, newPace(f.opts.Concurrency)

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
	var direct, rolling []*member
	for _, m := range f.members {
		if m.rolls {
			rolling = append(rolling, m)
		} else {
			direct = append(direct, m)
		}
	}
	// A machine that an earlier run has restarted, and broken, must hold this run up as it did that one.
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
		m.err = ansible.Guard(func() error { return m.work(ctx, m) })()
		m.finished = true
		f.progress(f.pace.finish(m.err), "")
	})
}

// progress shows how far the fleet is, and what one machine is waiting for.
func (f *Fleet) progress(done tally, detail string) {
	if !f.opts.Waiting.Progress {
		return
	}
	line := fmt.Sprintf("%d of %d virtual machines done", done.finished, len(f.members))
	if done.failed > 0 {
		line += fmt.Sprintf(", %d of them failed", done.failed)
	}
	if detail != "" {
		line += "; " + detail
	}
	f.task.Progress(line)
}

func (f *Fleet) progressOf(m *member) func(line string) {
	return func(line string) { f.progress(f.pace.done(), m.log.Scrub(line)) }
}
