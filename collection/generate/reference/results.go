package reference

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/ansible"
)

// Results documents the keys of a result struct. It fails on a key without a
// json tag or a doc comment, and on one that Ansible or the runner has a use for.
func (s *Source) Results(result reflect.Type) ([]Entry, error) {
	if result.Kind() != reflect.Struct || encodesItself(result) {
		return nil, fmt.Errorf("a result must be a plain struct, not %s", result)
	}
	entries, err := s.resultEntries(result, result.PkgPath(), nil)
	for _, entry := range entries {
		if ansible.IsReservedKey(entry.Name) {
			err = errors.Join(err, fmt.Errorf("%s: the result key %q is reserved", result, entry.Name))
		}
	}
	return entries, err
}

func (s *Source) resultEntries(owner reflect.Type, parentPackage string, parents []reflect.Type) ([]Entry, error) {
	importPath, parents := cmp.Or(owner.PkgPath(), parentPackage), append(slices.Clip(parents), owner)
	var entries []Entry
	var problems []error
	for field := range owner.Fields() {
		name, flags, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "-", !field.IsExported() && !field.Anonymous:
		case name == "" && field.Anonymous && pointee(field.Type).Kind() == reflect.Struct:
			embedded, err := s.resultEntries(pointee(field.Type), importPath, parents)
			// The struct's own key hides an embedded one.
			embedded = slices.DeleteFunc(embedded, func(entry Entry) bool { return hasOwnKey(owner, entry.Name) })
			if field.Type.Kind() == reflect.Pointer {
				for i := range embedded {
					embedded[i].Returned = returnedSometimes
				}
			}
			entries, problems = append(entries, embedded...), append(problems, err)
		case name == "":
			problems = append(problems, fmt.Errorf("%s.%s has no json tag", owner, field.Name))
		default:
			entry := Entry{Name: name, Returned: returnedOnSuccess}
			if strings.Contains(flags, "omit") {
				entry.Returned = returnedSometimes
			}
			err := s.describeResult(&entry, owner, field, importPath, parents)
			entries, problems = append(entries, entry), append(problems, err)
		}
	}
	for i, entry := range entries {
		// encoding/json would silently drop both.
		if slices.ContainsFunc(entries[:i], func(other Entry) bool { return other.Name == entry.Name }) {
			problems = append(problems, fmt.Errorf("%s has the key %q twice", owner, entry.Name))
		}
	}
	return entries, errors.Join(problems...)
}

const (
	returnedOnSuccess = "success"
	returnedSometimes = "when it applies"
)

func (s *Source) describeResult(entry *Entry, owner reflect.Type, field reflect.StructField, importPath string, parents []reflect.Type) (err error) {
	if entry.Description, err = s.fieldText(importPath, owner, field.Name); err != nil {
		return err
	}
	item := pointee(field.Type)
	if entry.Type = resultType(item); entry.Type == ansible.TypeList {
		item = pointee(item.Elem())
		entry.Elements = resultType(item)
	}
	ours := item.PkgPath() == "" || strings.HasPrefix(item.PkgPath(), importPrefix)
	if item.Kind() == reflect.Struct && ours && !encodesItself(item) && !slices.Contains(parents, item) {
		entry.Children, err = s.resultEntries(item, importPath, parents)
	}
	return err
}

func hasOwnKey(owner reflect.Type, key string) bool {
	for field := range owner.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name == key {
			return true
		}
	}
	return false
}

func resultType(t reflect.Type) ansible.Type {
	switch zero := reflect.Zero(t); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextMarshaler]()), t.Kind() == reflect.String:
		return ansible.TypeStr
	case t.Kind() == reflect.Bool:
		return ansible.TypeBool
	case zero.CanInt(), zero.CanUint():
		return ansible.TypeInt
	case zero.CanFloat():
		return ansible.TypeFloat
	case t.Kind() == reflect.Map:
		return ansible.TypeDict
	case encodesItself(t):
		return ansible.TypeRaw
	case t.Kind() == reflect.Struct:
		return ansible.TypeDict
	case t.Kind() == reflect.Slice:
		return ansible.TypeList
	}
	return ansible.TypeRaw
}

func encodesItself(t reflect.Type) bool {
	pointer := reflect.PointerTo(t)
	return pointer.Implements(reflect.TypeFor[json.Marshaler]()) || pointer.Implements(reflect.TypeFor[encoding.TextMarshaler]())
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}
