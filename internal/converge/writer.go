// Package converge is the one path by which modules change objects: it reads,
// compares, writes and diffs, in check mode too, so that check mode cannot
// drift from the real run.
package converge

import (
	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/view"
)

// Recorder takes what a change has to report. An *ansible.Task is one.
type Recorder interface {
	MarkChanged()
	Warn(message string)
	AddDiff(diff ansible.Diff)
	MaskInMessages(secrets ...string)
}

// Writer changes objects on behalf of one task.
type Writer struct {
	Client    *cluster.Client
	Recorder  Recorder
	View      view.View
	CheckMode bool
	DiffMode  bool
	// FieldValidation says what a field that the cluster does not know leads to.
	FieldValidation FieldValidation
}

// Open connects a task that writes. Call it first: it also keeps the secrets in
// the task's options out of the result.
func Open(task *ansible.Task, access connection.Options, output view.Options) (*Writer, error) {
	task.EditInvocation(view.MaskArguments)
	shown, err := view.New(output)
	if err != nil {
		return nil, err
	}
	client, err := cluster.Connect(task, access)
	if err != nil {
		return nil, err
	}
	return &Writer{Client: client, Recorder: task, View: shown, CheckMode: task.CheckMode, DiffMode: task.DiffMode}, nil
}

// Method is how an object was dealt with, in kubevirt.core's words.
type Method string

// The methods. An object that already was as wanted counts as updated.
const (
	Created  Method = "create"
	Updated  Method = "update"
	Replaced Method = "replace"
	Deleted  Method = "delete"
)

// Outcome is what became of one object. It is meaningful after a failure too.
type Outcome struct {
	Method  Method
	Changed bool
	// Before is the object that the change was computed from, nil if there was none.
	Before object.Object
	// Object is the last state seen, or the predicted one in check mode.
	Object object.Object
}

// Record reports a change, with the two states for diff mode. Apply and Delete
// call it themselves; modules call it for actions such as a restart.
func (w *Writer) Record(header string, before, after object.Object) {
	w.Recorder.MarkChanged()
	if w.DiffMode {
		w.Recorder.AddDiff(w.View.Diff(header, before, after))
	}
}

// guard keeps an object's secrets out of messages, since the server can quote them in a refusal.
func (w *Writer) guard(o object.Object) {
	if secrets := view.Secrets(o); len(secrets) > 0 {
		w.Recorder.MaskInMessages(secrets...)
	}
}
