package object

import (
	"maps"
	"reflect"
	"slices"
)

// Merge lays patch over base and returns a new object: maps merge, null removes
// a key, omitted keys stay, and a list replaces the one in base.
func Merge(base, patch Object) Object {
	return mergeInto(copyMap(base), copyMap(patch))
}

func mergeInto(target, patch map[string]any) map[string]any {
	if target == nil {
		target = map[string]any{}
	}
	for key, value := range patch {
		if value == nil {
			delete(target, key)
		} else {
			target[key] = mergeValue(target[key], value)
		}
	}
	return target
}

func mergeValue(old, value any) any {
	switch v := value.(type) {
	case map[string]any:
		oldMap, _ := old.(map[string]any)
		return mergeInto(oldMap, v)
	case []any:
		// The server drops nulls inside list items; keeping them would look like a change on every run.
		for i, item := range v {
			v[i] = mergeValue(nil, item)
		}
	}
	return value
}

// Difference returns the JSON merge patch that turns from into to; it is empty
// when they are equal. It shares its values with to.
func Difference(from, to Object) Object {
	patch := Object{}
	for key, old := range from {
		if old != nil && to[key] == nil {
			patch[key] = nil
		}
	}
	for key, value := range to {
		oldMap, wasMap := from[key].(map[string]any)
		newMap, isMap := value.(map[string]any)
		switch {
		case wasMap && isMap:
			if inner := Difference(oldMap, newMap); len(inner) > 0 {
				patch[key] = map[string]any(inner)
			}
		case value != nil && !Equal(from[key], value):
			patch[key] = value
		}
	}
	return patch
}

// Equal compares two JSON values; 2 and 2.0 are the same number.
func Equal(a, b any) bool {
	switch left := a.(type) {
	case Object:
		return Equal(map[string]any(left), b)
	case map[string]any:
		if named, ok := b.(Object); ok {
			b = map[string]any(named)
		}
		right, ok := b.(map[string]any)
		return ok && maps.EqualFunc(left, right, Equal)
	case []any:
		right, ok := b.([]any)
		return ok && slices.EqualFunc(left, right, Equal)
	case int64:
		return b == any(left) || b == any(float64(left))
	case float64:
		whole, ok := b.(int64)
		return b == any(left) || ok && float64(whole) == left
	default:
		return reflect.DeepEqual(a, b)
	}
}

// MACPoolTimestamp is an annotation that kubemacpool's webhook renews on every write.
const MACPoolTimestamp = "kubemacpool.io/transaction-timestamp"

// Content returns the part of an object that counts as a change: everything
// but its status and the server's bookkeeping. It shares its values with o.
func (o Object) Content() Object {
	if o == nil {
		return nil
	}
	content := maps.Clone(o)
	delete(content, "status")

	metadata := map[string]any{}
	for _, key := range []string{"name", "namespace", "labels", "annotations", "finalizers", "ownerReferences"} {
		value := o.Get("metadata", key)
		if entries, ok := value.(map[string]any); ok && key == "annotations" {
			entries = maps.Clone(entries)
			delete(entries, MACPoolTimestamp)
			value = entries
		}
		if !isEmpty(value) {
			metadata[key] = value
		}
	}
	content["metadata"] = metadata
	return content
}

func isEmpty(value any) bool {
	switch v := value.(type) {
	case map[string]any:
		return len(v) == 0
	case []any:
		return len(v) == 0
	default:
		return value == nil
	}
}

// KeepFinalizers puts the finalizers of stored before those that o has itself.
func (o Object) KeepFinalizers(stored Object) {
	all := stored.Strings("metadata", "finalizers")
	for _, finalizer := range o.Strings("metadata", "finalizers") {
		if !slices.Contains(all, finalizer) {
			all = append(all, finalizer)
		}
	}
	if all != nil {
		o.Set(all, "metadata", "finalizers")
	}
}
