package vmspec

import (
	"maps"
	"slices"

	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

// overlay is object.Merge for the mapping at path in a VirtualMachine, where
// naming one member of a one-of also removes the others.
func overlay(path []string, base, patch object.Object) object.Object {
	merged := object.Merge(base, patch)
	dropSiblings(path, merged, base, patch)
	return merged
}

func dropSiblings(path []string, merged, base, patch object.Object) {
	for key, value := range patch {
		switch {
		case value == nil || len(base) == 0:
		case base[key] != nil:
			dropSiblings(append(slices.Clip(path), key), merged.Map(key), base.Map(key), patch.Map(key))
		default:
			for _, sibling := range schema.VirtualMachine.OneOfSiblings(path, key) {
				if patch[sibling] == nil {
					delete(merged, sibling)
				}
			}
		}
	}
}

// layer joins two patches into one, in which upper wins. Unlike overlay it keeps nulls, which are still to be applied.
func layer(lower, upper object.Object) object.Object {
	layered := overlay(nil, lower, upper)
	copyNulls(layered, lower)
	copyNulls(layered, upper)
	return layered
}

func copyNulls(layered, patch object.Object) {
	if layered == nil {
		return
	}
	for key, value := range patch {
		if list, isList := value.([]any); isList && object.Equal(layered[key], object.Merge(nil, object.Object{key: list})[key]) {
			layered[key] = jsonvalue.Copy(list)
		} else if value != nil {
			copyNulls(layered.Map(key), patch.Map(key))
		} else if layered[key] == nil {
			layered[key] = nil
		}
	}
}

// removes reports whether a patch sets the key at path to null.
func removes(patch object.Object, path ...string) bool {
	value, given := patch.Map(path[:len(path)-1]...)[path[len(path)-1]]
	return given && value == nil
}

// clears reports whether a patch sets the key at path, or one above it, to null.
func clears(patch object.Object, path ...string) bool {
	return len(path) > 0 && (removes(patch, path...) || clears(patch, path[:len(path)-1]...))
}

// contradiction returns the path of the first place at which two values for path cannot both hold, or nil.
func contradiction(path []string, given, other any) []string {
	givenMap, isMap := given.(map[string]any)
	otherMap, otherIsMap := other.(map[string]any)
	if !isMap || !otherIsMap {
		if given == nil || other == nil || object.Equal(given, other) || object.SameQuantity(given, other) {
			return nil
		}
		return path
	}
	for _, key := range slices.Sorted(maps.Keys(otherMap)) {
		if at := contradiction(append(slices.Clip(path), key), givenMap[key], otherMap[key]); at != nil {
			return at
		}
		for _, sibling := range schema.VirtualMachine.OneOfSiblings(path, key) {
			if givenMap[sibling] != nil && otherMap[key] != nil {
				return append(slices.Clip(path), sibling)
			}
		}
	}
	return nil
}
