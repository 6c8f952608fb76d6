package wait

import (
	"cmp"
	"maps"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// Deleted returns the last states of the objects that a watch saw go, and whose names are
// still free. It is empty unless the source has KeepDeleted.
func (m *Mirror) Deleted() []object.Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	gone := slices.DeleteFunc(slices.Collect(maps.Values(m.deleted)), func(o object.Object) bool { return m.objects[keyOf(o)] != nil })
	slices.SortFunc(gone, func(a, b object.Object) int { return cmp.Compare(a.Title(), b.Title()) })
	return gone
}
