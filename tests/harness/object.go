package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// Args is a mapping: a module's arguments, or a part of an object.
type Args = map[string]any

// Object is decoded JSON. Whole numbers in it are ints.
type Object map[string]any

// Get returns the value at a path, or nil. Paths look like these:
//
//	spec.template.spec.volumes[0].name       an index; -1 is the last
//	metadata.labels[kubevirt.io/domain]      a key that holds dots
//	status.conditions[type=Ready].status     the first item with that field
//	resources[*].metadata.name               a list of what the rest gives for each item
func (o Object) Get(path string) any { return lookup(map[string]any(o), path) }

// Has tells whether the path leads to a value other than null.
func (o Object) Has(path string) bool { return o.Get(path) != nil }

// Text returns the string at a path, or "".
func (o Object) Text(path string) string { return as[string](o.Get(path)) }

// Int returns the whole number at a path, or 0.
func (o Object) Int(path string) int { return as[int](o.Get(path)) }

// Bool returns the boolean at a path, or false.
func (o Object) Bool(path string) bool { return as[bool](o.Get(path)) }

// Map returns the mapping at a path, or nil.
func (o Object) Map(path string) Object { return as[map[string]any](o.Get(path)) }

// List returns the list at a path, or nil.
func (o Object) List(path string) []any { return as[[]any](o.Get(path)) }

// Texts returns the list of strings at a path.
func (o Object) Texts(path string) []string {
	var texts []string
	for _, item := range o.List(path) {
		texts = append(texts, as[string](item))
	}
	return texts
}

// Objects returns the list of mappings at a path.
func (o Object) Objects(path string) []Object {
	var objects []Object
	for _, item := range o.List(path) {
		objects = append(objects, as[map[string]any](item))
	}
	return objects
}

// YAML shows the object.
func (o Object) YAML() string {
	text, err := yaml.Marshal(o)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

func as[T any](value any) T {
	typed, _ := value.(T)
	return typed
}

func lookup(value any, path string) any {
	path = strings.TrimPrefix(path, ".")
	if path == "" || value == nil {
		return value
	}
	var step, rest string
	if path[0] == '[' {
		step, rest, _ = strings.Cut(path[1:], "]")
	} else if end := strings.IndexAny(path, ".["); end >= 0 {
		step, rest = path[:end], path[end:]
	} else {
		step = path
	}
	if list, ok := value.([]any); ok {
		return lookupInList(list, step, rest)
	}
	return lookup(as[map[string]any](value)[step], rest)
}

func lookupInList(list []any, step, rest string) any {
	if step == "*" {
		each := make([]any, len(list))
		for i, item := range list {
			each[i] = lookup(item, rest)
		}
		return each
	}
	if field, want, found := strings.Cut(step, "="); found {
		for _, item := range list {
			if fmt.Sprint(lookup(item, field)) == want {
				return lookup(item, rest)
			}
		}
		return nil
	}
	index, err := strconv.Atoi(step)
	if index < 0 {
		index += len(list)
	}
	if err != nil || index < 0 || index >= len(list) {
		return nil
	}
	return lookup(list[index], rest)
}

// decodeJSON refuses anything after the one value.
func decodeJSON(data []byte) (any, error) {
	if !json.Valid(data) {
		return nil, fmt.Errorf("not one JSON value: %.200q", data)
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	err := decoder.Decode(&value)
	return withInts(value), err
}

func withInts(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			value[key] = withInts(item)
		}
	case []any:
		for i, item := range value {
			value[i] = withInts(item)
		}
	case json.Number:
		if whole, err := strconv.Atoi(value.String()); err == nil {
			return whole
		}
		fraction, _ := value.Float64()
		return fraction
	}
	return value
}

// plain returns a copy of a Go value in the types of an [Object].
func plain(t require.TestingT, value any) any {
	data, err := json.Marshal(value)
	require.NoError(t, err)
	copied, err := decodeJSON(data)
	require.NoError(t, err)
	return copied
}

// Parse turns YAML text, or anything that encodes as a JSON object, into a fresh Object.
func (h *Harness) Parse(source any) Object {
	h.t.Helper()
	if text, ok := source.(string); ok {
		data, err := yaml.YAMLToJSONStrict([]byte(h.Text(text)))
		require.NoError(h.t, err, "in the test's YAML:\n%s", h.Text(text))
		source = json.RawMessage(data)
	}
	value := plain(h.t, source)
	if value == nil {
		return Object{}
	}
	require.IsType(h.t, Args{}, value, "the test must give a mapping")
	return as[Args](value)
}

// Text removes the indentation of the first line from every line, and replaces $NS with the test's namespace.
func (h *Harness) Text(text string) string {
	text = strings.TrimRight(strings.TrimLeft(text, "\n"), " \t")
	indent := text[:len(text)-len(strings.TrimLeft(text, " \t"))]
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimPrefix(line, indent))
	}
	return strings.ReplaceAll(strings.Join(lines, ""), "$NS", h.Namespace)
}
