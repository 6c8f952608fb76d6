package converge

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/schema"
)

// Write is one request that brings an object closer to what is wanted. The
// functions below make them; those for an existing object carry its
// resourceVersion, so that they fail and are computed again if it has moved.
type Write struct {
	method    Method
	patchType types.PatchType
	body      object.Object
	options   cluster.WriteOptions
	// certain is set when the write surely changes something, so that no dry run has to decide.
	certain bool
}

// Create makes a missing object.
func Create(wanted object.Object) *Write {
	return &Write{method: Created, body: object.Merge(nil, wanted), certain: true}
}

// Update turns stored into wanted with a JSON merge patch. It returns nil when
// only status and bookkeeping differ.
func Update(stored, wanted object.Object) *Write {
	from, to := stored.Content(), wanted.Content()
	patch := object.Difference(from, to)
	if len(patch) == 0 {
		return nil
	}
	write := Patch(types.MergePatchType, stored, patch)
	write.certain = patch.Get("metadata", "labels") != nil || replacesValue(map[string]any(from), map[string]any(to))
	return write
}

// UpdateStatus sets the status subresource. It returns nil when it is as wanted.
func UpdateStatus(stored, status object.Object) *Write {
	patch := object.Difference(stored.Map("status"), status)
	if len(patch) == 0 {
		return nil
	}
	write := Patch(types.MergePatchType, stored, object.Object{"status": map[string]any(patch)})
	write.options.Subresource = "status"
	return write
}

// Patch sends a merge or strategic merge patch as it is; a dry run decides
// whether it changes anything.
func Patch(patchType types.PatchType, stored, patch object.Object) *Write {
	return &Write{method: Updated, patchType: patchType, body: pinned(patch, stored)}
}

// Replace puts wanted in place of stored; a dry run decides whether that changes anything.
func Replace(stored, wanted object.Object) *Write {
	return &Write{method: Replaced, body: pinned(wanted, stored)}
}

// ServerSideApply creates or updates an object as the named field manager.
func ServerSideApply(stored, wanted object.Object, fieldManager string, force bool) *Write {
	write := &Write{method: Created, patchType: types.ApplyPatchType, body: wanted, certain: true}
	if stored != nil {
		write = Patch(types.ApplyPatchType, stored, wanted)
	}
	write.options = cluster.WriteOptions{FieldManager: fieldManager, Force: force}
	return write
}

// Certain marks a write that its planner knows to change something, which spares the dry run that would decide.
func (w *Write) Certain() *Write {
	w.certain = true
	return w
}

// GenerateName expands a prefix as the server would. Doing it here means that a
// create whose reply was lost can be sent again without making a second object.
func GenerateName(prefix string) string {
	const longestName, suffixLength = 63, 5
	return prefix[:min(len(prefix), longestName-suffixLength)] + rand.String(suffixLength)
}

func pinned(body, stored object.Object) object.Object {
	body = body.Clone()
	body.Set(stored.ResourceVersion(), "metadata", "resourceVersion")
	return body
}

// counted returns the part of an object by which this write is judged and shown.
func (w *Write) counted(o object.Object) object.Object {
	if w.options.Subresource == "status" {
		return object.Object{"status": o.Get("status")}
	}
	return o.Content()
}

// replacesValue reports whether some plain value gives way to a different one.
// Defaults and canonical forms can undo an addition or a removal, but not that.
func replacesValue(from, to any) bool {
	switch old := from.(type) {
	case map[string]any:
		updated, _ := to.(map[string]any)
		for key, value := range updated {
			if replacesValue(old[key], value) {
				return true
			}
		}
	case []any:
		updated, _ := to.([]any)
		for i := range min(len(old), len(updated)) {
			if replacesValue(old[i], updated[i]) {
				return true
			}
		}
	case string:
		updated, _ := to.(string)
		return updated != "" && updated != old && !schema.SameQuantity(old, updated)
	case int64:
		updated, _ := to.(int64)
		return updated != 0 && updated != old
	case bool:
		updated, isBool := to.(bool)
		return isBool && updated != old
	}
	return false
}
