package snapshot

import (
	"context"
	"sync"
	"time"

	"virtgo.kubevirt/internal/flow/fleet"
	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
)

// Selection is the options that take a snapshot of many VMs.
type Selection struct {
	// In place of `vm`, takes a snapshot of each VM in the namespace that matches all of these, such as `app=db`.
	// None may be empty. `keep_last` and `wait_timeout` are then for each VM. It never deletes or restores.
	LabelSelectors []string `option:"label_selectors,keep_blank"`
	// With `label_selectors`, the most snapshots that are taken at once.
	Concurrency int `option:"concurrency" default:"16" only:"label_selectors"`
}

// Summary is what became of the VMs of a selection. It is meaningful after a failure too.
type Summary struct {
	// One entry for each VM, by name. Returned with `label_selectors`.
	VMs []Entry `json:"vms,omitzero"`
	// How many entries have each outcome. Returned with `label_selectors`.
	Counts *fleet.Counts `json:"counts,omitzero"`
}

// Entry is what became of one VM.
type Entry struct {
	// Name of the VM.
	Name string `json:"name"`
	// Its namespace.
	Namespace string `json:"namespace"`
	// One of `changed`, `unchanged`, `failed` and `pending`, as described under `counts`.
	Outcome fleet.Outcome `json:"outcome"`
	// Whether the task took or pruned a snapshot of it, which it may have before a failure too.
	Changed bool `json:"changed"`
	// Why it failed.
	Message string `json:"msg,omitzero"`
	// Name of its snapshot, if there is one.
	Snapshot string `json:"snapshot,omitzero"`
	// The persistent volumes that the snapshot lacks.
	ExcludedVolumes []string `json:"excluded_volumes,omitzero"`
	// Its snapshots that `keep_last` deleted.
	Pruned []string `json:"pruned,omitzero"`
}

// TakeMany is [Take] for each VM of a selection. One failure does not stop the others.
func TakeMany(ctx context.Context, t *task.Task, request Request, selection Selection) (Summary, error) {
	shared := &surveys{lifetime: 2 * time.Second}
	options := fleet.Options{Namespace: request.Namespace, LabelSelectors: selection.LabelSelectors, Concurrency: selection.Concurrency}
	done, results, err := fleet.Each(ctx, t, options, func(ctx context.Context, part *task.Task, vm object.Ref) (Result, error) {
		j := &job{Task: part, Request: request, surveys: shared}
		if j.VM = vm.Name; j.Name != "" {
			j.Name = j.VM + "-" + j.Name
		} else {
			j.GenerateName = j.VM + "-" + j.GenerateName
		}
		result, err := j.run(ctx, (*job).take)
		if result.Snapshot = nil; j.snapshot == nil {
			result.Name = ""
		}
		return result, err
	})

	summary := Summary{VMs: []Entry{}, Counts: &done.Counts}
	for i, vm := range done.VMs {
		summary.VMs = append(summary.VMs, Entry{
			Name: vm.Name, Namespace: vm.Namespace, Outcome: vm.Outcome, Changed: vm.Changed, Message: vm.Message,
			Snapshot: results[i].Name, ExcludedVolumes: results[i].ExcludedVolumes, Pruned: results[i].Pruned,
		})
	}
	return summary, err
}

// surveys lets the VMs of one task share their lists of the namespace for a moment. The zero value shares none.
type surveys struct {
	lifetime time.Duration

	mu      sync.Mutex
	current *survey.Survey
	begun   time.Time
}

func (s *surveys) recent() *survey.Survey {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.begun) >= s.lifetime {
		s.current, s.begun = &survey.Survey{}, time.Now()
	}
	return s.current
}
