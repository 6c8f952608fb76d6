package ansible

import (
	"encoding/json"
	"reflect"
	"strings"
)

// clone copies a value deeply, into the only types that options hold: nil,
// string, bool, int64, float64, []any and map[string]any.
func clone(value any) any {
	switch value := value.(type) {
	case nil, string, bool, int64, float64:
		return value
	case json.Number:
		return number(value)
	case map[string]any:
		copied := make(map[string]any, len(value))
		for key, item := range value {
			copied[key] = clone(item)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = clone(item)
		}
		return copied
	}
	return cloneTyped(reflect.ValueOf(value))
}

// cloneTyped handles what Go code writes in defaults and rules: int, []string, named strings.
func cloneTyped(value reflect.Value) any {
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
			copied[i] = clone(value.Index(i).Interface())
		}
		return copied
	case kind == reflect.Map && value.Type().Key().Kind() == reflect.String:
		copied := make(map[string]any, value.Len())
		for key, item := range value.Seq2() {
			copied[key.String()] = clone(item.Interface())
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

// leaves returns the strings and numbers in a value, at any depth.
func leaves(value any) (found []string) {
	switch value := value.(type) {
	case string, int64, float64:
		found = append(found, pythonStr(value))
	case []any:
		for _, item := range value {
			found = append(found, leaves(item)...)
		}
	case map[string]any:
		for _, item := range value {
			found = append(found, leaves(item)...)
		}
	}
	return found
}
