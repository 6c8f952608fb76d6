package disks

import (
	"fmt"
	"strings"
	"time"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt"
)

// step is one change that the cluster shows to a judge.
type step func(*Observation)

// replay starts from a new DataVolume, and returns the verdict after each step.
func replay(judge *Judge, steps ...step) []verdict.Verdict {
	o := Observation{Time: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}
	o.DataVolume = object.Object{
		"kind": "DataVolume", "metadata": map[string]any{"name": "disk", "namespace": "lab", "uid": "dv"},
		"spec": map[string]any{"source": map[string]any{"http": map[string]any{}}, "storage": map[string]any{"storageClassName": "fast"}},
	}
	var verdicts []verdict.Verdict
	for _, change := range steps {
		o.DataVolume, o.PVC = o.DataVolume.Clone(), o.PVC.Clone()
		change(&o)
		verdicts = append(verdicts, judge.Judge(o))
	}
	return verdicts
}

func together(steps ...step) step {
	return func(o *Observation) {
		for _, change := range steps {
			change(o)
		}
	}
}

func after(pause time.Duration) step { return func(o *Observation) { o.Time = o.Time.Add(pause) } }

func binding(b Binding) step { return func(o *Observation) { o.Binding = b } }

func onDataVolume(value any, path ...string) step {
	return func(o *Observation) { o.DataVolume.Set(value, path...) }
}

func onPVC(value any, path ...string) step {
	return func(o *Observation) { o.PVC.Set(value, path...) }
}

func phase(name string) step { return onDataVolume(name, "status", "phase") }

func progress(percent string) step { return onDataVolume(percent, "status", "progress") }

func annotate(key, value string) step { return onPVC(value, "metadata", "annotations", key) }

func pod(phase string) step { return annotate(virt.PodPhase, phase) }

// pvc makes the PVC if there is none.
func pvc(phase string) step {
	return func(o *Observation) {
		if o.PVC == nil {
			o.PVC = object.Object{
				"kind": "PersistentVolumeClaim", "metadata": map[string]any{"name": "disk", "namespace": "lab", "uid": "pvc"},
				"spec": map[string]any{"storageClassName": "fast"},
			}
		}
		o.PVC.Set(phase, "status", "phase")
	}
}

// plain starts from a pending PVC alone.
func plain(steps ...step) step {
	return together(func(o *Observation) { o.DataVolume = nil }, pvc("Pending"), together(steps...))
}

// annotatedImport starts from a PVC as community.kubevirt makes them.
func annotatedImport(steps ...step) step {
	return plain(annotate(annImportSource, "http"), together(steps...))
}

func uploadTarget() step {
	return onDataVolume(object.Object{"upload": object.Object{}}, "spec", "source")
}

func setCondition(on object.Object, kind, status, reason, message string) {
	conditions := []object.Object{{"type": kind, "status": status, "reason": reason, "message": message}}
	for _, other := range on.Items("status", "conditions") {
		if other["type"] != kind {
			conditions = append(conditions, other)
		}
	}
	on.Set(conditions, "status", "conditions")
}

func unbound(reason, message string) step {
	return func(o *Observation) { setCondition(o.DataVolume, "Bound", "False", reason, message) }
}

func pvcCondition(kind, message string) step {
	return func(o *Observation) { setCondition(o.PVC, kind, "True", "", message) }
}

func running(status, reason, message string) step {
	return func(o *Observation) {
		if o.DataVolume != nil {
			setCondition(o.DataVolume, "Running", status, reason, message)
		}
		together(annotate(annRunning, strings.ToLower(status)), annotate(annRunning+".reason", reason), annotate(annRunning+".message", message))(o)
	}
}

func transferring() step { return together(pod("Running"), running("True", "Pod is running", "")) }

// restart erases the message, as CDI does.
func restart(count int) step {
	return together(annotate(annRestarts, fmt.Sprint(count)), transferring())
}

func importing() step { return together(pvc("Bound"), phase("ImportInProgress"), transferring()) }

func completed() step {
	return together(pod("Succeeded"), running("False", "Completed", "Import Complete"))
}

// event records that something has happened to the PVC count times, last just now.
func event(reason, message string, count int) step { return eventOn("pvc", reason, message, count) }

func eventOn(uid, reason, message string, count int) step {
	return func(o *Observation) {
		events := []object.Object{{
			"involvedObject": map[string]any{"uid": uid}, "reason": reason, "message": message,
			"count": int64(count), "lastTimestamp": o.Time.Format(time.RFC3339),
		}}
		for _, other := range o.Events {
			if other["reason"] != reason {
				events = append(events, other)
			}
		}
		o.Events = events
	}
}

func sized(request, capacity string) step {
	return together(onPVC(request, "spec", "resources", "requests", "storage"), onPVC(capacity, "status", "capacity", "storage"))
}
