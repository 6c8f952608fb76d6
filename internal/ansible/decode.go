package ansible

import (
	"fmt"
	"maps"
	"reflect"

	"github.com/mitchellh/mapstructure"
)

// Given holds the options that were set by the user, rather than by default.
// A suboption goes by its path: "source.url", "disks[0].name".
type Given map[string]bool

// Decode validates raw as the options O, just as a module's own arguments are.
// Errors say that they were found in path, such as "vms[3]". The defaults are
// like those of [Spec]; warnings and secrets go to the task. The result shares
// nothing with raw.
func Decode[O any](runner *Runner, path string, raw, defaults map[string]any) (*O, Given, error) {
	declaration, err := Declare(reflect.TypeFor[O](), defaults)
	if err != nil {
		return nil, nil, err
	}
	var at location
	if path != "" {
		at = location{path}
	}
	opts := new(O)
	_, given, err := declaration.decode(runner, at, raw, opts)
	if err != nil {
		return nil, nil, err
	}
	return opts, given, nil
}

// decode fills the struct that opts points to, and returns the valid values even after an error.
func (d *Declaration) decode(runner *Runner, at location, raw map[string]any, opts any) (map[string]any, Given, error) {
	v := validation{runner: runner, root: len(at), given: Given{}}
	values := v.options(d, raw, at)
	decoder, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{
		Result:     opts,
		TagName:    "option",
		Squash:     true,
		MatchName:  func(key, name string) bool { return key == name },
		DecodeHook: mapstructure.DecodeHookFuncValue(feedNamedGroups),
	})
	if err == nil {
		err = decoder.Decode(values)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("decoding the options: %w", err)
	}
	d.maskSecrets(runner, reflect.ValueOf(opts).Elem())
	return values, v.given, v.result()
}

// feedNamedGroups repeats a struct's values under the name of each group that is
// not embedded, which is where mapstructure looks for that group's fields.
func feedNamedGroups(from, to reflect.Value) (any, error) {
	values, isMap := from.Interface().(map[string]any)
	if !isMap || to.Kind() != reflect.Struct {
		return from.Interface(), nil
	}
	fed := maps.Clone(values)
	feedGroupsOf(to.Type(), values, fed)
	return fed, nil
}

func feedGroupsOf(t reflect.Type, values, fed map[string]any) {
	for field := range t.Fields() {
		if field.Anonymous && field.Type.Kind() == reflect.Struct {
			feedGroupsOf(field.Type, values, fed)
		} else if field.Tag.Get("option") == ",group" {
			fed[field.Name] = values
		}
	}
}

// maskSecrets calls Secrets on a decoded struct, its groups and its suboptions.
func (d *Declaration) maskSecrets(runner *Runner, opts reflect.Value) {
	if opts = reflect.Indirect(opts); !opts.IsValid() {
		return
	}
	holders := []reflect.Value{opts}
	for _, group := range d.groups {
		holders = append(holders, opts.FieldByIndex(group.Index))
	}
	for _, holder := range holders {
		// Addr().Interface() would panic on an embedded group whose type is not exported.
		pointer := reflect.NewAt(holder.Type(), holder.Addr().UnsafePointer())
		if secretive, ok := pointer.Interface().(interface{ Secrets() []string }); ok {
			runner.Mask(secretive.Secrets()...)
		}
	}
	for _, option := range d.Options {
		if option.Suboptions == nil {
			continue
		}
		field := opts.FieldByIndex(option.index)
		if option.Type != TypeList {
			option.Suboptions.maskSecrets(runner, field)
			continue
		}
		for i := range field.Len() {
			option.Suboptions.maskSecrets(runner, field.Index(i))
		}
	}
}
