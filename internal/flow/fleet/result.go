package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/flow/console"
	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/live"
)

// Result is what became of a fleet. It is meaningful after a failure too.
type Result struct {
	// One entry for each VM, in the order of the `vms` option, or else by namespace and name.
	VMs []Entry `json:"vms"`
	// How many entries have each outcome.
	Counts Counts `json:"counts"`
	// The VMs that `on_unmigratable: stop` shut down, also if the task then failed. Give the list as `vms`
	// to start just those again, each with the run strategy that it had. Returned with `source_node`.
	Stopped []WayBack `json:"stopped,omitzero"`
}

// Outcome is how one VM's part of the task ended.
type Outcome string

// The outcomes.
const (
	Changed   Outcome = "changed"
	Unchanged Outcome = "unchanged"
	Skipped   Outcome = "skipped"
	Failed    Outcome = "failed"
	Pending   Outcome = "pending"
)

// Entry is what became of one VM.
type Entry struct {
	// Name of the VM.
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
	Method object.Method `json:"method,omitzero"`
	// Whether the running guest lacks changes that only a restart applies.
	RestartRequired bool `json:"restart_required"`
	// What the VM asks for and its running guest still lacks, as in `kubevirt_vm`. Not returned by a delete or by `state: migrated`.
	PendingChanges live.Changes `json:"pending_changes,omitzero"`
	// Hot-plugged, restored and moved volumes that stay although the entry lacks them.
	KeptVolumes []string `json:"kept_volumes,omitempty"`
	// The DataVolumes and PVCs that are deleted with it. Returned by a delete.
	DeletedVolumes []string `json:"deleted_volumes,omitzero"`
	// Its PVCs that survive it, because something else uses them; or those that an item with `state: absent` took out of it.
	ReleasedVolumes []string `json:"released_volumes,omitzero"`
	// The node that the guest was on. Returned by a migration.
	SourceNode string `json:"source_node,omitzero"`
	// The node that the guest is on after a migration, once that is known.
	TargetNode string `json:"target_node,omitzero"`

	*vmflow.Guest
	console.Evidence
}

// Counts sum the entries up.
type Counts struct {
	// All entries: the sum of the others.
	Total int `json:"total"`
	// VMs that were changed, and did not fail.
	Changed int `json:"changed"`
	// VMs that were already as wanted.
	Unchanged int `json:"unchanged"`
	// VMs that a roll passed over and did not change: stopped ones, those newer than `started_before`, and those of `on_unmigratable: skip`.
	Skipped int `json:"skipped"`
	// VMs that failed.
	Failed int `json:"failed"`
	// VMs that the task did not get to, because it stopped early.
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
		if m.wayBack != nil {
			result.Stopped = append(result.Stopped, *m.wayBack)
		}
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
	message := fmt.Sprintf("%d of %d VMs failed: %s", failures.total, len(f.members), sentences(&failures, mostShown))
	if stopped != nil {
		message += fmt.Sprintf("; %v, with %d pending", stopped, result.Counts.Pending)
	}
	return errors.New(message)
}

func (f *Fleet) entryOf(m *member) Entry {
	entry := m.entry
	entry.Name, entry.Namespace, entry.Changed, entry.Message = m.ref.Name, m.ref.Namespace, m.task.Changes.Changed(), m.skipped.reason
	if !entry.Changed {
		entry.Method = ""
	}
	switch {
	case m.err != nil:
		entry.Outcome, entry.Message = Failed, m.task.Scrub(m.err.Error())
	case !m.finished:
		entry.Outcome, entry.Message = Pending, ""
	case entry.Changed:
		entry.Outcome = Changed
	case m.skipped.applies():
		entry.Outcome = Skipped
	default:
		entry.Outcome = Unchanged
	}
	return entry
}

func (f *Fleet) reportWarnings() {
	var warnings digest[string]
	for _, m := range f.members {
		for _, warning := range m.task.Changes.Warnings() {
			// Those about an option's value, and the server's, do not say which VM they concern.
			if warning = m.task.Scrub(warning); !strings.Contains(warning, m.subject().String()) {
				warning = m.ref.String() + ": " + warning
			}
			warnings.add(m.subject(), warning, warning)
		}
	}
	for _, g := range warnings.groups {
		f.Warn(g.first + g.others())
	}
}

func (f *Fleet) reportDiffs() {
	var diffs digest[apply.Entry]
	for _, m := range f.members {
		for _, entry := range m.task.Changes.Entries() {
			if entry.Diff != nil {
				text, _ := json.Marshal(entry) // It holds decoded JSON.
				diffs.add(m.subject(), string(text), entry)
			}
		}
	}
	for _, g := range diffs.groups {
		g.first.Subject += g.others()
		f.Changes.Add(g.first)
	}
}
