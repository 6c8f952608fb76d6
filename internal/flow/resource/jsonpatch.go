package resource

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/patch"
	"virtgo.kubevirt/internal/virt/schema"
)

// jsonPatchPlan returns the plan for json_patch.
func (r *run) jsonPatchPlan(e *entry) func(stored object.Object) (*object.Write, error) {
	var sent object.Object
	return func(stored object.Object) (*object.Write, error) {
		// After a lost reply the object may have the change already, and an append must not happen twice.
		if stored == nil || !r.passesSelectors(e, stored) || sent != nil && contains(map[string]any(stored), map[string]any(sent)) {
			return nil, nil
		}
		patched, err := r.jsonPatched(e, stored)
		if err != nil {
			return nil, err
		}
		sent = object.Difference(stored.Content(), patched.Content())
		return object.Update(stored, patched), nil
	}
}

// jsonPatched returns stored after the operations, with the new values typed as a manifest's are.
func (r *run) jsonPatched(e *entry, stored object.Object) (object.Object, error) {
	patched, err := patch.Operations(r.opts.JSONPatch).Apply(stored)
	if err == nil {
		err = refuseUnsent(stored, patched)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot apply json_patch to %s: %w", e.ref, err)
	}
	r.Guard(patched)
	change := object.Difference(stored.Content(), patched.Content())
	change["apiVersion"], change["kind"] = patched["apiVersion"], patched["kind"]
	if e.is("", "Secret") {
		err = encodeSecret(change, func(string) {})
	}
	var typer schema.Typer
	if err == nil {
		change = typer.Manifest(change)
	}
	if err = cmp.Or(err, typer.Err()); err != nil {
		return nil, fmt.Errorf("cannot apply json_patch to %s: %w", e.ref, err)
	}
	if e.ofKubeVirt() {
		change = schema.Respell(change, stored)
	}
	// KubeVirt refuses another instancetype or preference beside the revision of the old one.
	for _, key := range []string{"instancetype", "preference"} {
		if matcher := change.Map("spec", key); e.isVM() && matcher["name"] != nil && matcher["revisionName"] == nil {
			matcher["revisionName"] = nil
		}
	}
	return object.Merge(stored, change), nil
}

// refuseUnsent refuses the changes that a write of the difference would lose.
func refuseUnsent(stored, patched object.Object) error {
	if !object.Equal(stored["status"], patched["status"]) {
		return errors.New("it changes the status; use the options status and conditions")
	}
	// To the API server, setting one of these is a condition for the write.
	for _, key := range []string{"resourceVersion", "uid"} {
		if given := patched.Get("metadata", key); given != nil && fmt.Sprint(given) != stored.String("metadata", key) {
			return fmt.Errorf("it is meant for metadata.%s %v, and the object has %s", key, given, stored.String("metadata", key))
		}
	}
	return nil
}

// contains reports whether stored has all of a merge patch, and perhaps defaults beside it.
func contains(stored, given any) bool {
	switch given := given.(type) {
	case map[string]any:
		fields, isMap := stored.(map[string]any)
		for key, value := range given {
			if !contains(fields[key], value) {
				return false
			}
		}
		return isMap
	case []any:
		items, _ := stored.([]any)
		return slices.EqualFunc(items, given, contains)
	default:
		return object.Equal(stored, given) || object.SameQuantity(stored, given)
	}
}
