package virt

import (
	"reflect"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
)

// Render converts a pointer to a struct into a map. From original, the map that the struct
// was decoded from, it carries over the fields for which the Go types have no place.
func Render(typed any, original map[string]any) (map[string]any, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return nil, err
	}
	graft(content, original, reflect.TypeOf(typed))
	return content, nil
}

func graft(rendered, original any, goType reflect.Type) {
	for goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch rendered := rendered.(type) {
	case map[string]any:
		if goType.Kind() != reflect.Struct {
			return
		}
		fields := jsonFields(goType)
		source, _ := original.(map[string]any)
		for key, value := range source {
			if fieldType, known := fields[key]; known {
				graft(rendered[key], value, fieldType)
			} else {
				rendered[key] = runtime.DeepCopyJSONValue(value)
			}
		}
	case []any:
		source, _ := original.([]any)
		for i, item := range rendered {
			graft(item, counterpart(source, item, i), goType.Elem())
		}
	}
}

// counterpart finds a list item's original: by name if it has one, else by position.
func counterpart(originals []any, item any, position int) any {
	name := nameOf(item)
	if position < len(originals) && nameOf(originals[position]) == name {
		return originals[position]
	}
	for _, original := range originals {
		if name != "" && nameOf(original) == name {
			return original
		}
	}
	return nil
}

func nameOf(item any) string {
	fields, _ := item.(map[string]any)
	name, _ := fields["name"].(string)
	return name
}

var fieldsByType sync.Map

func jsonFields(structType reflect.Type) map[string]reflect.Type {
	if known, ok := fieldsByType.Load(structType); ok {
		return known.(map[string]reflect.Type)
	}
	fields := map[string]reflect.Type{}
	for field := range structType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" || field.Type.Kind() != reflect.Struct {
			fields[name] = field.Type
			continue
		}
		for inlined, fieldType := range jsonFields(field.Type) {
			fields[inlined] = fieldType
		}
	}
	fieldsByType.Store(structType, fields)
	return fields
}
