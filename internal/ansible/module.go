package ansible

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
)

// Spec says what a module is called and how it differs from the others.
type Spec struct {
	Name    string
	Aliases []string
	// Defaults holds this module's defaults for options of shared groups, by option name.
	Defaults map[string]any
	// ReadOnly marks a module that never changes anything.
	ReadOnly bool
}

// Module is a runnable Ansible module, made by [Define].
type Module struct {
	Spec
	// OptionsType and ResultType are the structs that declare its options and result keys.
	OptionsType, ResultType reflect.Type

	run func(ctx context.Context, runner *Runner, opts, result any) error
}

// Define makes a module with the options O and the result R. It is cheap: O is
// not examined until the module is chosen. The context of run ends on a signal.
func Define[O, R any](spec Spec, run func(ctx context.Context, runner *Runner, opts *O, result *R) error) Module {
	return Module{
		Spec:        spec,
		OptionsType: reflect.TypeFor[O](),
		ResultType:  reflect.TypeFor[R](),
		run: func(ctx context.Context, runner *Runner, opts, result any) error {
			return run(ctx, runner, opts.(*O), result.(*R))
		},
	}
}

// Names returns the module's name followed by its aliases.
func (m Module) Names() []string {
	return append([]string{m.Name}, m.Aliases...)
}

// Declaration returns the module's options, with its own defaults in place.
func (m Module) Declaration() (*Declaration, error) {
	return Declare(m.OptionsType, m.Defaults)
}

// Decode validates a task's arguments. It returns the options, as a pointer to the module's struct, also after an error.
func (m Module) Decode(runner *Runner, args map[string]any) (opts any, err error) {
	if runner.declaration, err = m.Declaration(); err != nil {
		return nil, fmt.Errorf("the options of %s are declared wrongly, which is a bug in it: %w", m.Name, err)
	}
	opts, runner.args = reflect.New(m.OptionsType).Interface(), args
	runner.options, runner.given, err = runner.declaration.decode(runner, nil, args, opts)
	return opts, err
}

// pick finds the requested module, or else the one that the executable is named after.
func pick(modules []Module, requested, executable string) (Module, error) {
	name := requested
	if name == "" {
		name = strings.TrimPrefix(filepath.Base(executable), "AnsiballZ_")
	}
	var known []string
	for _, module := range modules {
		// Dots set off a collection's name or a file's extension.
		for part := range strings.SplitSeq(name, ".") {
			if slices.Contains(module.Names(), part) {
				return module, nil
			}
		}
		known = append(known, module.Names()...)
	}
	slices.Sort(known)
	return Module{}, fmt.Errorf("there is no module %q: set %s to, or name the executable after, one of: %s",
		name, keyModule, strings.Join(known, ", "))
}
