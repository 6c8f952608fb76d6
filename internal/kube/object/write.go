package object

import (
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
)

// WriteOptions adjust Create, Replace and Patch.
type WriteOptions struct {
	DryRun bool
	// Subresource is "status", or empty for the object itself.
	Subresource string
	// FieldManager replaces our own name as the owner of the written fields.
	FieldManager string
	// Force takes over other managers' fields in a server-side apply.
	Force bool
}

// Write is one request that brings an object closer to what is wanted. The
// functions below make them; those for an existing object carry its
// resourceVersion, so that they fail and are computed again if it has moved.
type Write struct {
	Method    Method
	PatchType types.PatchType
	Body      Object
	Options   WriteOptions
	// Certain is set when the write surely changes something, so that no dry run has to decide.
	Certain bool
}

// Create makes a missing object.
func Create(wanted Object) *Write {
	return &Write{Method: Created, Body: Merge(nil, wanted), Certain: true}
}

// Update turns stored into wanted with a JSON merge patch. It returns nil when
// only status and bookkeeping differ.
func Update(stored, wanted Object) *Write {
	from, to := stored.Content(), wanted.Content()
	patch := Difference(from, to)
	if len(patch) == 0 {
		return nil
	}
	write := Patch(types.MergePatchType, stored, patch)
	write.Certain = patch.Get("metadata", "labels") != nil || replacesValue(map[string]any(from), map[string]any(to))
	return write
}

// UpdateStatus sets the status subresource. It returns nil when it is as wanted.
func UpdateStatus(stored, status Object) *Write {
	patch := Difference(stored.Map("status"), status)
	if len(patch) == 0 {
		return nil
	}
	write := Patch(types.MergePatchType, stored, Object{"status": map[string]any(patch)})
	write.Options.Subresource = "status"
	return write
}

// Patch sends a merge or strategic merge patch as it is; a dry run decides
// whether it changes anything.
func Patch(patchType types.PatchType, stored, patch Object) *Write {
	return &Write{Method: Updated, PatchType: patchType, Body: pinned(patch, stored)}
}

// Replace puts wanted in place of stored; a dry run decides whether that changes anything.
func Replace(stored, wanted Object) *Write {
	return &Write{Method: Replaced, Body: pinned(wanted, stored)}
}

// ServerSideApply creates or updates an object as the named field manager.
func ServerSideApply(stored, wanted Object, fieldManager string, force bool) *Write {
	write := &Write{Method: Created, PatchType: types.ApplyPatchType, Body: wanted, Certain: true}
	if stored != nil {
		write = Patch(types.ApplyPatchType, stored, wanted)
	}
	write.Options = WriteOptions{FieldManager: fieldManager, Force: force}
	return write
}

// GenerateName expands a prefix as the server would. Doing it here means that a
// create whose reply was lost can be sent again without making a second object.
func GenerateName(prefix string) string {
	const longestName, suffixLength = 63, 5
	return prefix[:min(len(prefix), longestName-suffixLength)] + rand.String(suffixLength)
}

func pinned(body, stored Object) Object {
	body = body.Clone()
	body.Set(stored.ResourceVersion(), "metadata", "resourceVersion")
	return body
}

// Counted returns the part of an object by which this write is judged and shown.
func (w *Write) Counted(o Object) Object {
	if w.Options.Subresource == "status" {
		return Object{"status": o.Get("status")}
	}
	return o.Content()
}

// Needed reports whether the write has to be sent, given what its dry run made of stored. A server-side apply of values
// that already match is no change, but it records who owns them: without that, they go when their other manager drops them.
func (w *Write) Needed(stored, predicted Object) bool {
	owned := func(o Object) any {
		for _, entry := range o.Items("metadata", "managedFields") {
			if entry.String("manager") == w.Options.FieldManager && entry.String("operation") == "Apply" && entry["subresource"] == nil {
				return entry["fieldsV1"]
			}
		}
		return nil
	}
	return !Equal(w.Counted(stored), w.Counted(predicted)) || w.PatchType == types.ApplyPatchType && !Equal(owned(stored), owned(predicted))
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
		return updated != "" && updated != old && !SameQuantity(old, updated)
	case int64:
		updated, _ := to.(int64)
		return updated != 0 && updated != old
	case bool:
		updated, isBool := to.(bool)
		return isBool && updated != old
	}
	return false
}

// Method is how an object was dealt with, as results name it.
type Method string

// The methods. An object that already was as wanted counts as updated.
const (
	Created  Method = "create"
	Updated  Method = "update"
	Replaced Method = "replace"
	Deleted  Method = "delete"
)
