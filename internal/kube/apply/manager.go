package apply

import "virtgo.kubevirt/internal/kube/object"

// WarnIfManaged says that something else manages an object that the task has changed or deleted.
// Apply and Delete call it themselves; flows call it for actions that change the spec, such as a start.
func (w *Writer) WarnIfManaged(stored object.Object, deleted bool) {
	if w.OtherManager == nil || stored == nil {
		return
	}
	manager := w.OtherManager(stored, deleted)
	if manager == "" {
		return
	}
	if _, named := w.Changes.managers.LoadOrStore(manager, true); named {
		return
	}
	effect := "undo this change"
	if deleted {
		effect = "create it again"
	}
	w.Warnf("%s is managed by %s, which may %s; make the change there", stored.Title(), manager, effect)
}
