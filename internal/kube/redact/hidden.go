package redact

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// hiddenFields is a tree of the paths to remove. A nil tree removes nothing.
type hiddenFields struct {
	whole    bool
	children map[string]*hiddenFields
}

func parseHiddenFields(paths []string) (*hiddenFields, error) {
	root := &hiddenFields{}
	for _, path := range paths {
		keys, err := splitPath(strings.TrimSpace(path))
		if err != nil {
			return nil, fmt.Errorf("hidden_fields: %q %w; write it like metadata.annotations[example.org/key]", path, err)
		}
		if len(keys) > 0 {
			root.add(keys)
		}
	}
	return root, nil
}

// splitPath reads keys parted by dots, where brackets hold one literal key.
func splitPath(path string) ([]string, error) {
	var keys []string
	for path != "" {
		var key string
		if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
			var closed bool
			if key, path, closed = strings.Cut(inner, "]"); !closed {
				return nil, errors.New("has a [ without a ]")
			}
		} else if end := strings.IndexAny(path, ".["); end >= 0 {
			key, path = path[:end], path[end:]
		} else {
			key, path = path, ""
		}
		if key == "" {
			return nil, errors.New("has an empty key")
		}
		keys = append(keys, key)
		path = strings.TrimPrefix(path, ".")
	}
	return keys, nil
}

func (h *hiddenFields) add(keys []string) {
	for _, key := range keys {
		if h.children == nil {
			h.children = map[string]*hiddenFields{}
		}
		if h.children[key] == nil {
			h.children[key] = &hiddenFields{}
		}
		h = h.children[key]
	}
	h.whole = true
}

// removeFrom copies only the maps and lists that it changes, so it is cheap on large results.
func (h *hiddenFields) removeFrom(o object.Object) object.Object {
	if h == nil {
		return o
	}
	return h.pruneMap(o)
}

// prune returns what is left of value, and whether anything is. As in
// kubernetes.core, a parent that a hidden path leaves empty goes too.
func (h *hiddenFields) prune(value any) (any, bool) {
	if h.whole {
		return nil, false
	}
	switch v := value.(type) {
	case map[string]any:
		left := h.pruneMap(v)
		return left, len(left) > 0
	case []any:
		left := h.pruneList(v)
		return left, len(left) > 0
	default:
		return value, true
	}
}

func (h *hiddenFields) pruneMap(source map[string]any) map[string]any {
	left := maps.Clone(source)
	for key, child := range h.children {
		value, present := source[key]
		if !present {
			continue
		}
		if rest, kept := child.prune(value); kept {
			left[key] = rest
		} else {
			delete(left, key)
		}
	}
	return left
}

func (h *hiddenFields) pruneList(source []any) []any {
	left := make([]any, 0, len(source))
	for i, item := range source {
		kept := true
		if child := h.children[strconv.Itoa(i)]; child != nil {
			item, kept = child.prune(item)
		}
		if kept {
			left = append(left, item)
		}
	}
	return left
}
