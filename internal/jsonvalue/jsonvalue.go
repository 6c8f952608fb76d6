// Package jsonvalue copies and reads decoded JSON.
package jsonvalue

import (
	"encoding/json"
	"reflect"
	"strings"
)

// Copy copies a value deeply, into the only types that decoded JSON has: nil,
// string, bool, int64, float64, []any and map[string]any.
func Copy(value any) any {
	switch value := value.(type) {
	case nil, string, bool, int64, float64:
		return value
	case json.Number:
		return number(value)
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = Copy(item)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = Copy(item)
		}
		return copied
	}
	return copyTyped(reflect.ValueOf(value))
}

// copyTyped handles what is handy to write in Go: int, []string, named strings and maps.
func copyTyped(value reflect.Value) any {
	mapping := reflect.TypeFor[map[string]any]()
	switch kind := value.Kind(); {
	case kind == reflect.String:
		return value.String()
	case kind == reflect.Bool:
		return value.Bool()
	case value.CanInt():
		return value.Int()
	case value.CanFloat():
		return value.Float()
	case kind == reflect.Slice:
		copied := make([]any, value.Len())
		for i := range copied {
			copied[i] = Copy(value.Index(i).Interface())
		}
		return copied
	case kind == reflect.Map && value.CanConvert(mapping):
		return Copy(value.Convert(mapping).Interface())
	case kind == reflect.Map && value.Type().Key().Kind() == reflect.String:
		copied := make(map[string]any, value.Len())
		for key, item := range value.Seq2() {
			copied[key.String()] = Copy(item.Interface())
		}
		return copied
	}
	return value.Interface()
}

// number keeps as text what neither int64 nor float64 can hold, so that no digit is lost.
func number(text json.Number) any {
	if integer, err := text.Int64(); err == nil {
		return integer
	}
	if float, err := text.Float64(); err == nil && strings.ContainsAny(string(text), ".eE") {
		return float
	}
	return string(text)
}

// Depth returns how deep mappings and lists are nested in a value: 0 for a scalar.
func Depth(value any) (deepest int) {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			deepest = max(deepest, Depth(item))
		}
	case []any:
		for _, item := range value {
			deepest = max(deepest, Depth(item))
		}
	default:
		return 0
	}
	return deepest + 1
}

// Bool reads a value as Ansible reads a boolean option, and tells whether it is one.
func Bool(value any) (truth, ok bool) {
	if text, isText := value.(string); isText {
		value = strings.ToLower(strings.TrimSpace(text))
	}
	switch value {
	case true, "y", "yes", "on", "1", "true", "t", int64(1), 1.0:
		return true, true
	case false, "n", "no", "off", "0", "false", "f", int64(0), 0.0:
		return false, true
	}
	return false, false
}
