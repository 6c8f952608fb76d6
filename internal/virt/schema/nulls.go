package schema

import (
	"maps"
	"slices"
	"strings"
)

// IdleNulls returns the paths in given at which a null removes nothing from stored, and {} would have switched something on.
// YAML reads a bare key, such as tpm:, as null. Both mappings are at path in an object of this kind, and stored may be nil.
func (k Kind) IdleNulls(path []string, given, stored map[string]any) []string {
	if !holdsNull(given) {
		return nil
	}
	return idleNulls(lookup(k, path).element(), "", given, stored)
}

// IdleNullWarning words one finding of IdleNulls.
func IdleNullWarning(path string) string {
	return path + " is null, as YAML reads a key with nothing after it, and there is nothing to remove; to add it, write {}"
}

func holdsNull(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, inner := range value {
			if holdsNull(inner) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, holdsNull)
	}
	return value == nil
}

func idleNulls(n *node, path string, given, stored map[string]any) []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(given)) {
		field, at := n.field(key), keyPath(path, key)
		switch value := given[key].(type) {
		case nil:
			if stored[key] == nil && emptyMeansSomething(key, field) && !givesSibling(n, key, given) {
				paths = append(paths, at)
			}
		case map[string]any:
			inner, _ := stored[key].(map[string]any)
			paths = append(paths, idleNulls(field.resolved(), at, value, inner)...)
		case []any:
			for i, item := range value {
				mapping, _ := item.(map[string]any)
				paths = append(paths, idleNulls(field.resolved().element(), indexPath(at, i), mapping, counterpart(mapping, stored[key]))...)
			}
		}
	}
	return paths
}

// emptyMeansSomething is false for the mappings that only group settings. People set those to null to be sure that they are gone.
func emptyMeansSomething(key string, field *node) bool {
	n := field.resolved()
	groups := []string{"metadata", "status", "instancetype", "preference", "cpu", "memory", "machine", "resources", "affinity", "firmware", "features"}
	return n.is(typeObject) && n.Values == nil && len(n.Required) == 0 && field.Zero != zeroWritten &&
		!slices.Contains(groups, key) && !strings.HasSuffix(key, "Ref")
}

// givesSibling reports whether a mapping has a field that excludes key, beside which the null is deliberate.
func givesSibling(n *node, key string, given map[string]any) bool {
	return slices.ContainsFunc(n.OneOfs, func(group oneOf) bool {
		return slices.Contains(group.Fields, key) && slices.ContainsFunc(group.Fields, func(field string) bool { return given[field] != nil })
	})
}

// counterpart returns the item of a stored list that has the name of item, or nil.
func counterpart(item map[string]any, stored any) map[string]any {
	nameOf := func(item map[string]any) string {
		if metadata, found := item["metadata"].(map[string]any); found {
			item = metadata
		}
		name, _ := item["name"].(string)
		return name
	}
	list, _ := stored.([]any)
	for _, other := range list {
		if other, _ := other.(map[string]any); nameOf(other) == nameOf(item) {
			return other
		}
	}
	return nil
}
