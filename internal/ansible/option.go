package ansible

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
)

// Type is an option's type, under Ansible's name for it.
type Type string

// The types that an option can have.
const (
	TypeStr   Type = "str"
	TypePath  Type = "path"
	TypeBool  Type = "bool"
	TypeInt   Type = "int"
	TypeFloat Type = "float"
	TypeDict  Type = "dict"
	TypeList  Type = "list"
	TypeRaw   Type = "raw"
)

// Option is one option, as its struct field declares it.
type Option struct {
	Name    string
	Aliases []string
	Type    Type
	// Elements is the type of a list's items.
	Elements Type
	Required bool
	NoLog    bool
	// KeepBlank makes a blank a value. For any other option it is not given.
	KeepBlank bool
	// Default and Choices are coerced to the option's type. A nil Default is none.
	Default any
	Choices []any
	// Suboptions is set for a struct, or a list of structs.
	Suboptions *Declaration
	// Owner and Field say where the option is declared, and so where its doc comment is.
	Owner reflect.Type
	Field string

	index []int
	only  condition
}

// itemType is the type of the option's value or, for a list, of each item.
func (o *Option) itemType() Type {
	if o.Type == TypeList {
		return o.Elements
	}
	return o.Type
}

func (o *Option) names() []string {
	return append([]string{o.Name}, o.Aliases...)
}

func declareOption(owner reflect.Type, field reflect.StructField, parents []reflect.Type) (Option, error) {
	name, flags, _ := strings.Cut(field.Tag.Get("option"), ",")
	option := Option{
		Name:    name,
		Aliases: tagList(field.Tag.Get("aliases")),
		Owner:   owner,
		Field:   field.Name,
		only:    parseCondition(field.Tag.Get("only")),
	}
	for _, name := range option.names() {
		if !isOptionName(name) {
			return option, fmt.Errorf("%q is no option name: the option tag needs one in snake case", name)
		}
	}
	if err := option.setType(field.Type, parents); err != nil {
		return option, err
	}
	for _, flag := range tagList(flags) {
		if err := option.setFlag(flag); err != nil {
			return option, err
		}
	}
	for _, text := range tagList(field.Tag.Get("choices")) {
		if option.itemType() == TypeDict || option.itemType() == TypeRaw {
			return option, errors.New("only strings and numbers can have choices")
		}
		choice, err := option.coerceItem(text)
		if err != nil {
			return option, fmt.Errorf("choice %q: %w", text, err)
		}
		option.Choices = append(option.Choices, choice)
	}
	if text, ok := field.Tag.Lookup("default"); ok {
		return option, option.setDefault(text)
	}
	return option, nil
}

func (o *Option) setType(t reflect.Type, parents []reflect.Type) (err error) {
	itemType := &o.Type
	if t.Kind() == reflect.Slice {
		o.Type, itemType, t = TypeList, &o.Elements, t.Elem()
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch kind := t.Kind(); {
	case kind == reflect.String:
		*itemType = TypeStr
	case kind == reflect.Bool:
		*itemType = TypeBool
	case kind == reflect.Int, kind == reflect.Int64:
		*itemType = TypeInt
	case kind == reflect.Float64:
		*itemType = TypeFloat
	case t == reflect.TypeFor[any]():
		*itemType = TypeRaw
	case kind == reflect.Map && t.ConvertibleTo(reflect.TypeFor[map[string]any]()):
		*itemType = TypeDict
	case kind == reflect.Struct:
		*itemType = TypeDict
		o.Suboptions, err = declare(t, parents)
	default:
		err = fmt.Errorf("an option cannot have the type %s", t)
	}
	return err
}

func (o *Option) setFlag(flag string) error {
	switch {
	case flag == "required":
		o.Required = true
	case flag == "no_log":
		o.NoLog = true
	case flag == "keep_blank":
		o.KeepBlank = true
	case flag == "path" && o.Type == TypeStr:
		o.Type = TypePath
	case flag == "path" && o.Elements == TypeStr:
		o.Elements = TypePath
	default:
		return fmt.Errorf("the flag %q does not apply: there are required, no_log, keep_blank and, for strings, path", flag)
	}
	return nil
}

func (o *Option) setDefault(value any) error {
	if o.Required {
		return errors.New("a required option cannot have a default")
	}
	value, err := o.coerce(jsonvalue.Copy(value), nil)
	if err == nil {
		value, err = o.choose(value, nil)
	}
	if err != nil {
		return fmt.Errorf("default: %w", err)
	}
	o.Default = value
	return nil
}

func tagList(tag string) []string {
	if tag == "" {
		return nil
	}
	return strings.Split(tag, ",")
}

// isOptionName allows capitals after the first letter, which the peers' options have (secretRef).
func isOptionName(name string) bool {
	return name != "" && name[0] >= 'a' && name[0] <= 'z' &&
		!slices.ContainsFunc([]byte(name), func(c byte) bool { return !isWordByte(c) })
}

func isWordByte(c byte) bool {
	return c == '_' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
