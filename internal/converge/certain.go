package converge

// Certain marks a write that its planner knows to change something, which spares the dry run that would decide.
func (w *Write) Certain() *Write {
	w.certain = true
	return w
}
