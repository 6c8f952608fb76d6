package vmspec

import (
	"errors"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

// builder turns options into a Wanted, and collects all that is wrong with them.
type builder struct {
	wanted Wanted
	// name is the VM's.
	name string
	// explicit is what spec and data_volume_templates give, which no flat option may contradict.
	explicit object.Object
	// describes is set once an option says what the VM is made of.
	describes bool

	typer    schema.Typer
	problems []string
}

func (b *builder) fail(format string, args ...any) {
	b.problems = append(b.problems, fmt.Sprintf(format, args...))
}

func (b *builder) err() error {
	problems := b.problems
	if err := b.typer.Err(); err != nil {
		problems = append(problems, err.Error())
	}
	if problems == nil {
		return nil
	}
	return errors.New(strings.Join(problems, "; "))
}

func (b *builder) typed(option string, path []string, value any) any {
	return b.typer.Value(option, schema.VirtualMachine, strings.Join(path, "."), jsonvalue.Copy(value))
}

// typedItem returns nil for a value that is no mapping, which the typer reports.
func (b *builder) typedItem(option string, list namedList, value any) object.Object {
	item, _ := b.typer.Value(option, schema.VirtualMachine, string(list)+"[]", value).(map[string]any)
	return item
}

// lay puts a value over what earlier options gave.
func (b *builder) lay(value any, path ...string) {
	upper := object.Object{}
	upper.Set(value, path...)
	b.wanted.patch = layer(b.wanted.patch, upper)
}

func (b *builder) addDescription(opts Options) {
	b.explicit = object.Object{}
	opts.Instancetype, opts.Preference = givenMatcher(opts.Instancetype), givenMatcher(opts.Preference)
	for _, part := range []struct {
		option, path string
		value        any
		given        bool
	}{
		{"spec", vmiSpec, opts.Spec, opts.Spec != nil},
		{"instancetype", "spec.instancetype", opts.Instancetype, opts.Instancetype != nil},
		{"preference", "spec.preference", opts.Preference, opts.Preference != nil},
		{"data_volume_templates", string(templates), opts.DataVolumeTemplates, opts.DataVolumeTemplates != nil},
	} {
		if part.given {
			path := strings.Split(part.path, ".")
			b.explicit.Set(b.typed(part.option, path, part.value), path...)
			b.describes = true
		}
	}
	fillVMNames(b.explicit, b.name)
	b.wanted.patch = layer(b.wanted.patch, b.explicit)
	fillVMNames(b.wanted.patch, b.name)

	// The cluster would drop all of it, and leave a VM that cannot boot.
	if spec := object.Object(opts.Spec); spec.Map("template", "spec") != nil && spec["domain"] == nil {
		b.fail("spec is the spec of the VMI, not of the VirtualMachine: give what is under spec.template.spec, " +
			"or give the whole manifest as definition")
	}
	b.addFlatOptions(opts.FlatOptions)
	b.checkRemovals()
}

func (b *builder) addMetadata(key string, entries map[string]any) {
	if entries != nil {
		typed := b.typer.Labels(key, entries)
		b.lay(typed, "metadata", key)
		b.lay(typed, "spec", "template", "metadata", key)
	}
}
