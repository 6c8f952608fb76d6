package main

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// keywords is one JSON Schema. Package schema documents the x- keywords.
type keywords map[string]any

type definitions map[string]keywords

// define adds a struct and all that it refers to, and returns its name.
func (all definitions) define(t reflect.Type) string {
	name := definitionName(t)
	if _, done := all[name]; !done {
		properties := map[string]keywords{}
		all[name] = keywords{"type": "object", "properties": properties}
		all.addFields(t, properties)
	}
	return name
}

func definitionName(t reflect.Type) string {
	prefix, known := map[string]string{
		"kubevirt.io/api/core/v1":                                           "",
		"kubevirt.io/api/instancetype/v1beta1":                              "instancetype.",
		"kubevirt.io/api/pool/v1alpha1":                                     "pool.",
		"kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1": "cdi.",
		"k8s.io/api/core/v1":                                                "k8s.",
		"k8s.io/apimachinery/pkg/apis/meta/v1":                              "meta.",
	}[t.PkgPath()]
	if !known {
		panic("no definition prefix for package " + t.PkgPath())
	}
	return prefix + t.Name()
}

func (all definitions) addFields(t reflect.Type, properties map[string]keywords) {
	for field := range t.Fields() {
		tag := strings.Split(field.Tag.Get("json"), ",")
		name, options := tag[0], tag[1:]
		switch {
		case name == "" && field.Anonymous:
			all.addFields(withoutPointer(field.Type), properties)
		case name == "" || name == "-":
		case name == "status" && field.Type.Kind() == reflect.Struct:
			// Status is the cluster's, and would double the schema.
			properties[name] = keywords{}
		default:
			properties[name] = all.property(t, field, name, options)
		}
	}
}

func (all definitions) property(owner reflect.Type, field reflect.StructField, name string, options []string) keywords {
	property := all.schemaOf(field.Type)
	if property["x-form"] == "quantity" && strings.HasPrefix(owner.PkgPath(), "kubevirt.io/") {
		// Outside resource lists, all of KubeVirt's own quantities count bytes.
		property["x-form"] = "size"
	}
	if zero := zeroHandling(field.Type, options); zero != "" {
		property["x-zero"] = zero
	}
	if !field.Anonymous && !strings.EqualFold(field.Name, name) && field.Name != "ObjectMeta" {
		property["x-go-name"] = field.Name
	}
	return property
}

// zeroHandling says what encoding/json does with a field that is empty or was not given.
func zeroHandling(t reflect.Type, options []string) string {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer, slices.Contains(options, "omitzero"):
		return ""
	case kind == reflect.Struct:
		return "write"
	case slices.Contains(options, "omitempty"):
		return "omit"
	case kind == reflect.Slice, kind == reflect.Map:
		// Written as null, which the API server prunes.
		return ""
	default:
		return "write"
	}
}

func (all definitions) schemaOf(t reflect.Type) keywords {
	t = withoutPointer(t)
	switch t {
	case reflect.TypeFor[resource.Quantity]():
		return keywords{"type": []string{"string", "number"}, "format": "quantity", "x-form": "quantity"}
	case reflect.TypeFor[intstr.IntOrString]():
		return keywords{"type": []string{"integer", "string"}, "x-form": "int-or-string"}
	case reflect.TypeFor[metav1.Time]():
		return keywords{"type": "string"}
	case reflect.TypeFor[metav1.FieldsV1]():
		return keywords{}
	case reflect.TypeFor[corev1.ResourceList]():
		return keywords{"type": "object", "additionalProperties": all.schemaOf(t.Elem()), "x-form": "resources"}
	}
	switch t.Kind() {
	case reflect.Struct:
		return keywords{"$ref": "#/definitions/" + all.define(t)}
	case reflect.Map:
		return keywords{"type": "object", "additionalProperties": all.schemaOf(t.Elem())}
	case reflect.Slice:
		return keywords{"type": "array", "items": all.schemaOf(t.Elem())}
	case reflect.String:
		return keywords{"type": "string"}
	case reflect.Bool:
		return keywords{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return keywords{"type": "integer"}
	case reflect.Int32:
		return keywords{"type": "integer", "minimum": math.MinInt32, "maximum": math.MaxInt32}
	case reflect.Uint, reflect.Uint64:
		return keywords{"type": "integer", "minimum": 0}
	case reflect.Uint32:
		return keywords{"type": "integer", "minimum": 0, "maximum": int64(math.MaxUint32)}
	default:
		panic(fmt.Sprintf("no schema for Go type %s", t))
	}
}

func withoutPointer(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
