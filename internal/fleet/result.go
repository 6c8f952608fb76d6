package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/vmtask"
)

// Result is what became of a fleet. It is meaningful after a failure too.
type Result struct {
	// One entry for each virtual machine, in the order of the `vms` option, or else by namespace and name.
	VMs []Entry `json:"vms"`
	// How many entries have each outcome.
	Counts Counts `json:"counts"`
}

// Outcome is how one machine's part of the task ended.
type Outcome string

// The outcomes.
const (
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
	Skipped   Outcome = "skipped"
	Failed    Outcome = "failed"
	Pending   Outcome = "pending"
)

// Entry is what became of one virtual machine.
type Entry struct {
	// Name of the virtual machine.
	Name string `json:"name"`
	// Its namespace.
	Namespace string `json:"namespace"`
	// One of `changed`, `unchanged`, `skipped`, `failed` and `pending`, as described under `counts`.
	Outcome Outcome `json:"outcome"`
	// Whether the task changed it, which it may have before a failure too.
	Changed bool `json:"changed"`
	// Why it failed, or why it was not restarted or migrated.
	Message string `json:"msg,omitzero"`
	// How it was changed: `create`, `update`, `replace` or `delete`. A change of power is an update. Not returned by a migration.
	Method converge.Method `json:"method,omitzero"`
	// Whether the running guest lacks changes that only a restart applies.
	RestartRequired bool `json:"restart_required"`
	// Hot-plugged and restored volumes that stay although the entry lacks them.
	KeptVolumes []string `json:"kept_volumes,omitempty"`
	// The DataVolumes and claims that are deleted with it. Returned by a delete.
	DeletedVolumes []string `json:"deleted_volumes,omitzero"`
	// The node that the guest was on. Returned by a migration.
	SourceNode string `json:"source_node,omitzero"`
	// The node that the guest is on after a migration, once that is known.
	TargetNode string `json:"target_node,omitzero"`

	*vmtask.Guest
}

// Counts sum the entries up.
type Counts struct {
	// All entries: the sum of the others.
	Total int `json:"total"`
	// Machines that were changed, and did not fail.
	Changed int `json:"changed"`
	// Machines that were already as wanted.
	Unchanged int `json:"unchanged"`
	// Machines that a roll passed over and did not change: stopped ones, and those newer than `started_before`.
	Skipped int `json:"skipped"`
	// Machines that failed.
	Failed int `json:"failed"`
	// Machines that the task did not get to, because it stopped early.
	Pending int `json:"pending"`
}

func (c *Counts) add(outcome Outcome) {
	c.Total++
	switch outcome {
	case Changed:
		c.Changed++
	case Unchanged:
		c.Unchanged++
	case Skipped:
		c.Skipped++
	case Failed:
		c.Failed++
	case Pending:
		c.Pending++
	}
}

// report fills in the result, and hands the members' warnings and diffs to the task. stopped is why the task
// did not get to every member. The error sums up all that went wrong.
func (f *Fleet) report(result *Result, stopped error) error {
	var failures digest[string]
	result.VMs = make([]Entry, len(f.members))
	for i, m := range f.members {
		entry := f.entryOf(m)
		result.VMs[i] = entry
		result.Counts.add(entry.Outcome)
		if entry.Outcome == Failed && m.finished {
			failures.add(m.subject(), entry.Message, entry.Message)
		}
	}
	f.reportWarnings()
	f.reportDiffs()
	if failures.total == 0 {
		return stopped
	}

	const mostShown = 3
	message := fmt.Sprintf("%d of %d virtual machines failed: %s", failures.total, len(f.members), sentences(&failures, mostShown))
	if stopped != nil {
		message += fmt.Sprintf("; %v, with %d pending", stopped, result.Counts.Pending)
	}
	return errors.New(message)
}

func (f *Fleet) entryOf(m *member) Entry {
	entry := m.entry
	entry.Name, entry.Namespace, entry.Changed, entry.Message = m.ref.Name, m.ref.Namespace, m.log.Changed(), m.skipped
	if !entry.Changed {
		entry.Method = ""
	}
	switch {
	case m.err != nil:
		entry.Outcome, entry.Message = Failed, f.task.Scrub(m.log.Scrub(m.err.Error()))
	case !m.finished:
		entry.Outcome, entry.Message = Pending, ""
	case entry.Changed:
		entry.Outcome = Changed
	case m.skipped != "":
		entry.Outcome = Skipped
	default:
		entry.Outcome = Unchanged
	}
	return entry
}

func (f *Fleet) reportWarnings() {
	var warnings digest[string]
	for _, m := range f.members {
		for _, warning := range m.log.Warnings() {
			// Those about an option's value, and the server's, do not say which machine they concern.
			if warning = m.log.Scrub(warning); !strings.Contains(warning, m.subject().String()) {
				warning = m.ref.String() + ": " + warning
			}
			warnings.add(m.subject(), warning, warning)
		}
	}
	for _, g := range warnings.groups {
		f.task.Warn(g.first + g.others())
	}
}

func (f *Fleet) reportDiffs() {
	var diffs digest[ansible.Diff]
	for _, m := range f.members {
		for _, diff := range m.log.Diffs() {
			text, err := json.Marshal(diff)
			if err != nil {
				f.task.AddDiff(diff) // The task reports what it cannot encode.
				continue
			}
			diffs.add(m.subject(), string(text), diff)
		}
	}
	for _, g := range diffs.groups {
		g.first.Header += g.others()
		f.task.AddDiff(g.first)
	}
}
