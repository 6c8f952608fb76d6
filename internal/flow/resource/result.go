package resource

import (
	"fmt"
	"maps"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
)

// Result is what a task returns, in the shape of kubernetes.core.k8s.
type Result struct {
	// The object as it was last seen, or as check mode predicts it; empty if there is none. For any number of objects but
	// one it holds `results`: a list in the order given, each with `changed` and the keys that one object would return.
	Result object.Object `json:"result,omitzero"`
	// What was done with a single object: `create`, `update` (also when nothing had to change), `replace`, `apply` or `delete`.
	Method object.Method `json:"method,omitempty"`
	// Whole seconds spent waiting. Returned with a wait, but not in check mode.
	Duration *int `json:"duration,omitempty"`
	// The volumes of a single VirtualMachine that stay although the definition says otherwise: hot-plugged or restored ones.
	KeptVolumes []string `json:"kept_volumes,omitempty"`
	// The disks that are deleted together with a single VirtualMachine or VirtualMachinePool.
	DeletedVolumes []string `json:"deleted_volumes,omitempty"`
	// The PVCs of a single deleted VirtualMachine or VirtualMachinePool that survive it, because something else uses them.
	ReleasedVolumes []string `json:"released_volumes,omitempty"`
	// The failure that `continue_on_error` passed over, for a single object: its `msg`, and the `status` and `reason` of a refusal.
	Error map[string]any `json:"error,omitempty"`
	// Says that `label_selectors` left a single object out.
	Message string `json:"msg,omitempty"`
	// After a failed write among several objects, those that had been dealt with, such as `ConfigMap default/settings`.
	Applied []string `json:"applied,omitzero"`
	// After such a failure, the object that failed and those that were not tried.
	NotApplied []string `json:"not_applied,omitzero"`
	console.Sample
}

func (r *run) report(result *Result) {
	if len(r.entries) == 1 {
		e := r.entries[0]
		result.Result, result.Method = r.Redactor.Object(e.outcome.Object), r.method(e)
		result.KeptVolumes, result.DeletedVolumes, result.ReleasedVolumes = e.keptVolumes, e.disks.Deleted, e.disks.Released
		result.Error, result.Message = r.failureOf(e), filterNote(e)
		return
	}
	results := make([]object.Object, len(r.entries))
	for i, e := range r.entries {
		results[i] = object.Object{"changed": e.outcome.Changed, "result": r.Redactor.Object(e.outcome.Object)}
		if method := r.method(e); method != "" {
			results[i]["method"] = method
		}
		if e.failure != nil {
			results[i]["error"] = r.failureOf(e)
		}
		if e.filtered {
			results[i]["msg"] = filterNote(e)
		}
		if e.applied && e.outcome.Object == nil && r.opts.State == Patched {
			results[i]["warnings"] = []string{skipped(e)}
		}
		if e.duration != nil {
			results[i]["duration"] = *e.duration
		}
		if len(e.keptVolumes) > 0 {
			results[i]["kept_volumes"] = e.keptVolumes
		}
		if len(e.disks.Deleted) > 0 {
			results[i]["deleted_volumes"] = e.disks.Deleted
		}
		if len(e.disks.Released) > 0 {
			results[i]["released_volumes"] = e.disks.Released
		}
	}
	result.Result = object.Object{"results": results}
}

func (r *run) failureOf(e *entry) map[string]any {
	if e.failure == nil {
		return nil
	}
	failure := map[string]any{"msg": r.Scrub(e.failure.Error())}
	maps.Copy(failure, client.AsError(e.failure).ResultKeys())
	return failure
}

func filterNote(e *entry) string {
	if !e.filtered {
		return ""
	}
	return e.title() + " was filtered by label_selectors"
}

func (r *run) method(e *entry) object.Method {
	switch written := e.outcome.Method == object.Created || e.outcome.Method == object.Updated; {
	case e.filtered:
		return ""
	case written && (r.opts.ServerSideApply != nil || r.opts.clientSide()):
		return "apply"
	case e.outcome.Method == object.Updated && r.opts.Force:
		return object.Replaced
	default:
		return e.outcome.Method
	}
}

// halfway adds to the error of a write how far the task had come.
func (r *run) halfway(err error, result *Result) error {
	if len(r.entries) == 1 {
		return err
	}
	result.Applied, result.NotApplied = []string{}, []string{}
	for _, e := range r.inOrder() {
		if e.applied {
			result.Applied = append(result.Applied, e.title())
		} else {
			result.NotApplied = append(result.NotApplied, e.title())
		}
	}
	done := "applied"
	if r.CheckMode {
		done = "checked"
	} else if r.opts.State == Absent {
		done = "deleted"
	}
	return fmt.Errorf("%w; %s: %s; not %s: %s", err, done, phrase.SomeOf(result.Applied), done, phrase.SomeOf(result.NotApplied))
}

// withUnfinished adds to the error of a wait, if there is one, every object that had not got there.
func (r *run) withUnfinished(err error) error {
	var names []string
	for _, e := range r.entries {
		if e.unfinished {
			names = append(names, e.title())
		}
	}
	if err == nil || len(names) < 2 {
		return err
	}
	return fmt.Errorf("%w; still waited for: %s", err, phrase.SomeOf(names))
}
