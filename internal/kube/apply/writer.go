// Package apply is the one path by which modules change objects: it reads,
// compares, writes and diffs, in check mode too, so that check mode cannot
// drift from the real run.
package apply

import (
	"context"
	"fmt"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/redact"
)

// Writer changes objects on behalf of one task.
type Writer struct {
	Client   *client.Client
	Changes  *ChangeSet
	Redactor redact.Redactor
	// Conceal keeps secrets out of the task's messages.
	Conceal             func(secrets ...string)
	CheckMode, DiffMode bool
	// OtherManager, if set, names what will undo a change to an object, or its deletion.
	OtherManager func(stored object.Object, deleted bool) string
	// Mute, if set, picks warnings of the server that are not to be passed on.
	Mute func(warning string) bool
	// FieldValidation says what a field that the cluster does not know leads to.
	FieldValidation FieldValidation
}

// Outcome is what became of one object. It is meaningful after a failure too.
type Outcome struct {
	Method  object.Method
	Changed bool
	// Predicted says that the object is only one that an earlier task in check mode would have created.
	Predicted bool
	// Before is the object that the change was computed from, nil if there was none.
	Before object.Object
	// Object is the last state seen, or the predicted one in check mode.
	Object object.Object
}

// Record reports a change, with the two states for diff mode. Apply and Delete
// call it themselves; flows call it for actions such as a restart.
func (w *Writer) Record(subject string, before, after object.Object) {
	entry := Entry{Subject: subject}
	if w.DiffMode {
		entry.Diff = new(w.Redactor.Diff(before, after))
	}
	w.Changes.Add(entry)
}

// RecordUnknown reports a request that may have changed its subject.
func (w *Writer) RecordUnknown(subject string) { w.Changes.Add(Entry{Subject: subject}) }

// Warn adds a warning to the result.
func (w *Writer) Warn(message string) { w.Changes.Warn(message) }

// Warnf is Warn with a format.
func (w *Writer) Warnf(format string, args ...any) { w.Warn(fmt.Sprintf(format, args...)) }

// Outlast waits, by awaitGone, until objects that are being deleted have freed their names.
// Check mode does not wait. Apply then takes them for gone and predicts their
// successors, since the server refuses even a dry run while a name is taken.
func (w *Writer) Outlast(ctx context.Context, awaitGone func(context.Context) error, refs ...object.Ref) error {
	if !w.CheckMode {
		return awaitGone(ctx)
	}
	for _, ref := range refs {
		w.Changes.vacated.Store(ref, true)
	}
	return nil
}

// Guard keeps an object's secrets out of messages, since the server can quote them in a refusal.
func (w *Writer) Guard(o object.Object) {
	if secrets := w.Redactor.Secrets(o); len(secrets) > 0 {
		w.Conceal(secrets...)
	}
}
