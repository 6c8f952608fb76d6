package ansible

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
)

// Declaration is the options of one struct, its groups flattened, in the order of their fields.
// It is shared: do not modify it.
type Declaration struct {
	Options []Option
	// Rules holds the rules of the struct and of its groups.
	Rules Rules

	// positions maps each name and alias to its place in Options.
	positions map[string]int
	// groups holds the fields that are groups, with indexes from the outermost struct.
	groups []reflect.StructField
}

// declarations caches by struct type, since one task may decode a thousand entries.
var declarations sync.Map

// Declare reads the options that a struct declares and checks them for mistakes.
// The given defaults replace those of the tags.
func Declare(t reflect.Type, defaults map[string]any) (*Declaration, error) {
	shared, err := declare(t, nil)
	if err != nil || len(defaults) == 0 {
		return shared, err
	}
	own := *shared
	own.Options = slices.Clone(shared.Options)
	for _, name := range slices.Sorted(maps.Keys(defaults)) {
		option := own.option(name)
		if option == nil {
			return nil, fmt.Errorf("%s: there is a default for %q, which is no option", t, name)
		}
		if err := option.setDefault(defaults[name]); err != nil {
			return nil, fmt.Errorf("%s.%s: %w", option.Owner, option.Field, err)
		}
	}
	return &own, nil
}

func declare(t reflect.Type, parents []reflect.Type) (*Declaration, error) {
	if cached, ok := declarations.Load(t); ok {
		return cached.(*Declaration), nil
	}
	if slices.Contains(parents, t) {
		return nil, fmt.Errorf("%s contains itself", t)
	}
	d := &Declaration{positions: map[string]int{}}
	if err := d.addFields(t, nil, append(slices.Clip(parents), t)); err != nil {
		return nil, err
	}
	if err := d.Rules.verify(d); err != nil {
		return nil, fmt.Errorf("rules of %s: %w", t, err)
	}
	for _, option := range d.Options {
		if option.only.option == "" {
			continue
		}
		if err := option.only.verify(d); err != nil {
			return nil, fmt.Errorf("%s.%s: %w", option.Owner, option.Field, err)
		}
	}
	declarations.Store(t, d)
	return d, nil
}

func (d *Declaration) addFields(t reflect.Type, index []int, parents []reflect.Type) error {
	if t.Kind() != reflect.Struct {
		return fmt.Errorf("options and groups of options must be structs, not %s", t)
	}
	if ruled, ok := reflect.New(t).Interface().(interface{ Rules() Rules }); ok {
		d.Rules.add(ruled.Rules())
	}
	for i := range t.NumField() {
		field := t.Field(i)
		field.Index = append(slices.Clip(index), i)
		var err error
		switch tag := field.Tag.Get("option"); {
		case tag == "" && !field.Anonymous && !field.IsExported():
		case !field.Anonymous && !field.IsExported():
			err = fmt.Errorf("the field must be exported to hold %q", tag)
		case field.Anonymous && tag != "" && tag != ",group":
			err = fmt.Errorf("an embedded struct is a group and cannot be the option %q", tag)
		case field.Anonymous, tag == ",group":
			d.groups = append(d.groups, field)
			err = d.addFields(field.Type, field.Index, parents)
		default:
			err = d.addOption(t, field, parents)
		}
		if err != nil {
			return fmt.Errorf("%s.%s: %w", t, field.Name, err)
		}
	}
	return nil
}

func (d *Declaration) addOption(owner reflect.Type, field reflect.StructField, parents []reflect.Type) error {
	option, err := declareOption(owner, field, parents)
	if err != nil {
		return err
	}
	option.index = field.Index
	for _, name := range option.names() {
		if _, taken := d.positions[name]; taken {
			return fmt.Errorf("the name %q is declared twice", name)
		}
		d.positions[name] = len(d.Options)
	}
	d.Options = append(d.Options, option)
	return nil
}

// option finds an option by its own name, not by an alias.
func (d *Declaration) option(name string) *Option {
	if i, ok := d.positions[name]; ok && d.Options[i].Name == name {
		return &d.Options[i]
	}
	return nil
}
