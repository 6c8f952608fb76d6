package apply

import (
	"cmp"

	"github.com/google/uuid"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/predicted"
	"virtgo.kubevirt/internal/kube/wording"
)

// Predicted returns what earlier tasks of the playbook would have created. Outside check mode that is nothing.
func (w *Writer) Predicted() *predicted.Ledger {
	if !w.CheckMode {
		return nil
	}
	return w.Changes.Ledger
}

// Expects reports whether an earlier task would have created an object that was found missing. If so, the result says that.
func (w *Writer) Expects(missing object.Ref) bool {
	expected := w.Predicted().Has(missing)
	if expected {
		w.WarnOfPrediction(missing.String())
	}
	return expected
}

// WarnOfPrediction says that the result rests on something which an earlier task would have created.
func (w *Writer) WarnOfPrediction(subject string) {
	w.Warnf("%s does not exist yet, but an earlier task would create it, so this result is a prediction", subject)
}

// Foresee tells later tasks that this one, in check mode, would have created an object. content may be nil. Apply calls it itself.
func (w *Writer) Foresee(ref object.Ref, content object.Object) {
	w.warnIfUnsaved(ref, w.Predicted().Add(ref, content))
}

func (w *Writer) withdraw(ref object.Ref, content object.Object) {
	w.warnIfUnsaved(ref, w.Changes.Ledger.Withdraw(ref, content))
}

func (w *Writer) warnIfUnsaved(ref object.Ref, err error) {
	if err != nil {
		w.Warnf("later tasks in check mode will not know what became of %s: %v", ref, err)
	}
}

// DeletePredicted is the deletion of an object that was found missing. It is a change if an earlier task would have created it.
func (w *Writer) DeletePredicted(ref object.Ref) (changed bool) {
	if changed = w.Expects(ref); changed {
		w.Record(ref.String(), ref.Stub(), nil)
		w.withdraw(ref, nil)
	}
	return changed
}

// foresee is a whole Apply on a predicted object. Its content is unknown, so nothing can be compared or refused.
func (a *application) foresee() {
	ref := a.goal.Ref
	wanted := ref.Stub()
	if write, err := a.goal.Plan(nil); write != nil && err == nil {
		wanted = object.Merge(wanted, write.Body)
		a.Guard(wanted)
		a.Foresee(ref, wanted)
	}
	a.outcome = Outcome{Method: object.Updated, Changed: true, Predicted: true, Object: withUID(wanted)}
	a.RecordUnknown(ref.String())
}

// unjudged stands in for the answer to a dry run that was refused only because something predicted is missing,
// such as its namespace, its kind or its instancetype. It returns nil for any other outcome.
func (a *application) unjudged(write *object.Write, err error) object.Object {
	ref, message := a.goal.Ref, client.AsError(err).Status.Message
	if err == nil {
		return nil
	}
	wanted, found := a.Predicted().Find(func(other object.Ref) bool {
		return wording.SaysMissing(message, other.Kind, other.Name) && cmp.Or(other.Namespace, ref.Namespace) == ref.Namespace
	})
	switch {
	case found:
		a.WarnOfPrediction(wanted.String())
	case a.awaitsKind(err):
		a.WarnOfPrediction("the kind " + ref.Kind)
	default:
		return nil
	}
	if write.PatchType == "" {
		return withUID(write.Body.Clone())
	}
	return withUID(object.Merge(a.outcome.Object, write.Body))
}

func (a *application) awaitsKind(err error) bool {
	return client.IsAPIMissing(err) && a.Predicted().Serves(a.goal.Ref.Resource)
}

// withUID makes one up, as the server does for a dry run, since later tasks may refer to it.
func withUID(o object.Object) object.Object {
	if o.UID() == "" {
		o.Set(uuid.NewString(), "metadata", "uid")
	}
	return o
}

// notePrediction keeps the ledger true: an object that a real task has found or made is no prediction any more.
func (a *application) notePrediction() {
	switch {
	case !a.CheckMode && a.outcome.Object != nil:
		a.withdraw(a.goal.Ref, a.outcome.Object)
	case a.CheckMode && a.outcome.Changed && a.outcome.Before == nil && !a.outcome.Predicted:
		a.Foresee(a.goal.Ref, a.outcome.Object)
	}
}
