// Package task is what one task has: its clients, check mode, deadline, redactor and
// change set. A module opens one and passes it down to a flow.
package task

import (
	"cmp"
	"sync"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virtclient"
)

// Options are the options that most modules share.
type Options struct {
	Waiting    wait.Options   `option:",group"`
	Output     redact.Options `option:",group"`
	Connection config.Options `option:",group"`
}

// Spec declares a module that waits by default.
func Spec(name string) ansible.Spec {
	return ansible.Spec{Name: name, Defaults: map[string]any{"wait": true, "wait_timeout": 600}}
}

// Timing is the result key of a module that waits.
type Timing struct {
	// Whole seconds that the task took. Returned with a wait, but not in check mode.
	Duration *int `json:"duration,omitzero"`
}

// Task is one task's way to the cluster and to its result. It is safe for concurrent use.
type Task struct {
	apply.Writer
	Virt    virtclient.Client
	Waiting wait.Options
	// Waiter holds the deadline.
	Waiter *wait.Waiter

	// masks is the runner, but for a Part.
	runner, masks *ansible.Runner
	progress      func(line string)
	// answers serves Recall.
	answers *sync.Map
}

// Open connects, without a request, and starts the deadline. needWait names the options that make no sense without a wait.
func Open(runner *ansible.Runner, opts Options, needWait ...string) (*Task, error) {
	HideArguments(runner)
	t := &Task{runner: runner, masks: runner, progress: runner.Progress, answers: &sync.Map{}, Writer: apply.Writer{
		Changes: &apply.ChangeSet{}, Conceal: runner.MaskInMessages, CheckMode: runner.CheckMode, DiffMode: runner.DiffMode,
		OtherManager: func(stored object.Object, deleted bool) string {
			return virt.OtherManager(stored, deleted, client.FieldManager)
		},
		// KubeVirt sends this warning with every write to such a VM, whoever gave the field.
		Mute: virt.RunningDeprecated.In,
	}}
	runner.ReportFrom(t.report)

	err := cmp.Or(checkNames(runner), opts.Waiting.Settle(runner.Given, needWait...))
	if err != nil {
		return nil, err
	}
	rules := virt.SecretRules()
	rules.OtherMasks = []string{ansible.MaskedValue}
	if t.Redactor, err = redact.New(opts.Output, rules); err != nil {
		return nil, err
	}
	t.Redactor.Faithful = runner.ReadOnly
	if t.Client, err = t.connect(opts.Connection); err != nil {
		return nil, err
	}
	// Any later answer may quote what an object holds, whichever task stored it.
	t.Client.OnRead = t.Guard
	t.Virt = virtclient.On(t.Client)
	return t.Within(opts.Waiting), nil
}

func (t *Task) report() ansible.Report {
	report := ansible.Report{Changed: t.Changes.Changed(), Warnings: t.Changes.Warnings()}
	for _, entry := range t.Changes.Entries() {
		if entry.Diff != nil {
			report.Diffs = append(report.Diffs, ansible.Diff{Header: entry.Subject, Before: entry.Diff.Before, After: entry.Diff.After})
		}
	}
	return report
}

// Within returns the same task under a deadline that starts now.
func (t Task) Within(waiting wait.Options) *Task {
	t.Waiting = waiting
	t.Waiter = wait.Start(waiting, t.progress)
	return &t
}

// WithWait returns the same task, but one that waits whatever its options say. It is for a step that the next one needs finished.
func (t Task) WithWait() *Task {
	t.Waiting.Wait = true
	return &t
}

// Part returns the task for one of many objects, with a change set and progress of its own. It
// also has its own masks, so that its messages are not searched for the secrets of a thousand others.
func (t Task) Part(progress func(line string)) *Task {
	t.masks, t.Changes = &ansible.Runner{}, t.Changes.Part()
	t.Conceal = t.masks.MaskInMessages
	t.progress = func(line string) { progress(t.masks.Scrub(line)) }
	return &t
}

// Given tells whether the user set an option, rather than a default.
func (t *Task) Given(option string) bool { return t.runner.Given(option) }

// Mask hides secrets in the whole result and in progress lines.
func (t *Task) Mask(secrets ...string) { t.runner.Mask(secrets...) }

// Scrub applies all masks to a message that goes into the result.
func (t *Task) Scrub(message string) string {
	if t.masks != t.runner {
		message = t.masks.Scrub(message)
	}
	return t.runner.Scrub(message)
}

// Progress says what long work is doing now, unless the task has turned that off.
func (t *Task) Progress(line string) {
	if t.Waiting.Progress {
		t.progress(line)
	}
}

// Waits reports whether the task is to wait for its outcome.
func (t *Task) Waits() bool { return t.Waiting.Wait && !t.CheckMode }

// Timing returns how long the task has taken.
func (t *Task) Timing() Timing {
	if !t.Waits() {
		return Timing{}
	}
	return Timing{Duration: new(t.Waiter.Seconds())}
}
