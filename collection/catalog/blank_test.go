package catalog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/collection/catalog"
	"virtgo.kubevirt/internal/ansible"
)

// keptBlanks says why a blank is not "not given", by the option's name or by module and name.
func keptBlanks() map[string]string {
	const widens = "without it, the task would act on more"
	kept := map[string]string{
		"storage_class_name": "it means no class", "hidden_fields": "it hides nothing",
		"label_selectors": widens, "source_node": widens, "target_node": widens,
		"kubevirt_fleet.vms": widens, "kubevirt_fleet.started_before": widens,
		"kubevirt_resource.definition": widens, "kubevirt_resource.template": widens, "kubevirt_resource.json_patch": widens,
		"kubevirt_vm_credentials.ssh_keys": widens, "kubevirt_vm_console.dialog.send": "it presses Enter",
	}
	for _, module := range catalog.Modules() {
		if module.ReadOnly {
			kept[module.Name+".name"], kept[module.Name+".namespace"] = widens, widens
		}
	}
	return kept
}

// eachOption visits the options and suboptions. wrap makes a task's arguments of those at the option's level.
func eachOption(d *ansible.Declaration, path string, wrap func(map[string]any) map[string]any, visit func(string, ansible.Option, func(map[string]any) map[string]any)) {
	for _, option := range d.Options {
		visit(path+option.Name, option, wrap)
		if option.Suboptions != nil {
			eachOption(option.Suboptions, path+option.Name+".", func(inner map[string]any) map[string]any {
				if option.Type == ansible.TypeList {
					return wrap(map[string]any{option.Name: []any{inner}})
				}
				return wrap(map[string]any{option.Name: inner})
			}, visit)
		}
	}
}

// withoutEmptyDicts leaves out the options that are dicts of nothing, as a dict of blanks is not given either.
func withoutEmptyDicts(args map[string]any) map[string]any {
	for name, value := range args {
		if items, isList := value.([]any); isList {
			withoutEmptyDicts(items[0].(map[string]any))
		} else if len(withoutEmptyDicts(value.(map[string]any))) == 0 {
			delete(args, name)
		}
	}
	return args
}

func TestABlankIsNotGiven(t *testing.T) {
	kept := keptBlanks()
	for _, module := range catalog.Modules() {
		declaration, err := module.Declaration()
		require.NoError(t, err)
		decode := func(args map[string]any, path string) []any {
			runner := &ansible.Runner{}
			opts, err := module.Decode(runner, args)
			return []any{opts, err, runner.Given(path), runner.Warnings()}
		}
		eachOption(declaration, "", func(args map[string]any) map[string]any { return args }, func(path string, option ansible.Option, wrap func(map[string]any) map[string]any) {
			subject := module.Name + "." + path
			if option.KeepBlank {
				assert.NotEmpty(t, kept[path]+kept[subject], "%s keeps a blank, and keptBlanks does not say why", subject)
				return
			}
			assert.False(t, !module.ReadOnly && (path == "label_selectors" || strings.HasSuffix(path, "_node")),
				"a blank %s would widen the task: declare it keep_blank, and refuse the blank", subject)
			blanks := []any{"", " \n"}
			if option.Type == ansible.TypeList {
				blanks = append(blanks, []any{"", " "})
			}
			without := decode(withoutEmptyDicts(wrap(map[string]any{})), path)
			for _, name := range slices.Concat([]string{option.Name}, option.Aliases) {
				for _, blank := range blanks {
					assert.Equal(t, without, decode(wrap(map[string]any{name: blank}), path), "%s given as %s: %q", subject, name, blank)
				}
			}
		})
	}
}
