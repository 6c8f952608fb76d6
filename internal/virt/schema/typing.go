package schema

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
)

// Typer converts values to the types that the schema wants, and collects what is wrong with them, so that one task
// reports the faults of all its options at once. The zero value is ready; one Typer serves one goroutine.
//
// Each method takes the option's name, with which the paths in messages begin, and returns a typed copy. Values may be
// partial. Nulls, unknown fields and values that cannot be converted come back as they were given.
type Typer struct {
	problems Problems
	warnings []string
}

// Err returns the Problems found so far, or nil.
func (t *Typer) Err() error { return t.problems.orNil() }

// Warnings returns sentences about values that were accepted but are probably not what was meant.
func (t *Typer) Warnings() []string { return t.warnings }

// Value types a value that belongs at path in an object of the given kind. The path is dotted and leaves list indexes
// out: "spec.template.spec.volumes" is the list, "spec.template.spec.volumes[]" one of its items, and
// "spec.template.spec.volumes.cloudInitNoCloud" a field of an item. The empty path is the whole object.
func (t *Typer) Value(option string, kind Kind, path string, value any) any {
	var keys []string
	if path != "" {
		keys = strings.Split(strings.ReplaceAll(path, "[]", ""), ".")
	}
	n := lookup(kind, keys)
	if strings.HasSuffix(path, "[]") {
		n = n.element()
	}
	return t.convert(n, option, value)
}

// Mapping is Value for a mapping. Nil stays nil.
func (t *Typer) Mapping(option string, kind Kind, path string, value map[string]any) map[string]any {
	if value == nil {
		return nil
	}
	if typed, isMapping := t.Value(option, kind, path, value).(map[string]any); isMapping {
		return typed
	}
	return value
}

// Labels types the labels or the annotations of any object.
func (t *Typer) Labels(option string, labels map[string]any) map[string]any {
	return t.Mapping(option, VirtualMachine, "metadata.labels", labels)
}

// Object types a whole object by its apiVersion and kind. Of a kind that the schema lacks, it types the metadata.
func (t *Typer) Object(option string, object map[string]any) map[string]any {
	if kind := KindOf(object); kind != "" || object == nil {
		return t.Mapping(option, kind, "", object)
	}
	anyObject := &node{Type: typeObject, Properties: map[string]*node{"metadata": definition("meta.ObjectMeta")}}
	return t.convertMapping(anyObject, option, object)
}

func (t *Typer) fail(path, message string) {
	t.problems = append(t.problems, Problem{Path: path, Message: message})
}

func (t *Typer) warn(path, message string) {
	t.warnings = append(t.warnings, Problem{Path: path, Message: message}.String())
}

func (t *Typer) convert(n *node, path string, value any) any {
	if value == nil {
		return nil
	}
	n, value = n.resolved(), plain(value)
	if n == nil || n.Type == nil {
		return jsonvalue.Copy(value)
	}
	if strings.HasSuffix(path, "DataBase64") {
		t.checkEncodedCloudInit(path, value)
	}
	if typed, ok := t.tryConvert(n, path, value); ok {
		return typed
	}
	t.fail(path, mismatch(n, value))
	return jsonvalue.Copy(value)
}

// tryConvert returns false for a plain mismatch. It reports by itself the faults about which there is more to say.
func (t *Typer) tryConvert(n *node, path string, value any) (any, bool) {
	switch n.Form {
	case formQuantity, formSize:
		return t.convertQuantity(n, path, value), true
	case formUserData, formNetworkData:
		return t.convertCloudInit(n, path, value), true
	case formMAC:
		return toMAC(value)
	case formIntOrString:
		if whole, ok := toInteger(value); ok {
			return whole, true
		}
		text, ok := value.(string)
		return text, ok
	}
	switch {
	case n.is(typeObject):
		mapping, ok := value.(map[string]any)
		return t.convertMapping(n, path, mapping), ok
	case n.is(typeArray):
		list, ok := value.([]any)
		return t.convertList(n, path, list), ok
	case n.is(typeBoolean):
		return jsonvalue.Bool(value)
	case n.is(typeInteger):
		whole, ok := toInteger(value)
		if message := rangeFault(n, whole); ok && message != "" {
			t.fail(path, message)
			return value, true
		}
		return whole, ok
	default:
		if fraction, isFloat := value.(float64); isFloat {
			t.warn(path, fmt.Sprintf("was read as a number and is sent as %q; put it in quotes to keep every digit, "+
				"since YAML reads 1.10 as 1.1", formatFloat(fraction)))
		}
		return toText(value)
	}
}

func (t *Typer) convertMapping(n *node, path string, mapping map[string]any) map[string]any {
	typed := make(map[string]any, len(mapping))
	for _, key := range slices.Sorted(maps.Keys(mapping)) {
		typed[key] = t.convert(n.field(key), keyPath(path, key), mapping[key])
	}
	return typed
}

func (t *Typer) convertList(n *node, path string, list []any) []any {
	typed := make([]any, len(list))
	for i, item := range list {
		if item == nil {
			// Null removes a key; in a list it has no meaning, and KubeVirt would read it as an empty item.
			t.fail(indexPath(path, i), mismatch(n.element(), nil))
		}
		typed[i] = t.convert(n.Items, indexPath(path, i), item)
	}
	return typed
}

func (t *Typer) convertQuantity(n *node, path string, value any) any {
	text, _, fault := readQuantity(value, n.Form == formSize)
	if fault != "" {
		t.fail(path, fault)
		return jsonvalue.Copy(value)
	}
	return text
}

func rangeFault(n *node, whole int64) string {
	switch {
	case n.Minimum != nil && whole < *n.Minimum:
		return fmt.Sprintf("must be a whole number of %d or more, not %d", *n.Minimum, whole)
	case n.Maximum != nil && whole > *n.Maximum:
		return fmt.Sprintf("must be a whole number of %d or less, not %d", *n.Maximum, whole)
	default:
		return ""
	}
}

// toMAC undoes a trap of YAML 1.1: Ansible reads an unquoted 52:54:00:12:34:56 as one number in base 60.
func toMAC(value any) (string, bool) {
	number, isNumber := value.(int64)
	if !isNumber {
		text, isText := value.(string)
		return text, isText
	}
	var tail string
	for range 5 {
		tail = fmt.Sprintf(":%02d", number%60) + tail
		number /= 60
	}
	return fmt.Sprint(number, tail), number >= 10 && number <= 99
}
