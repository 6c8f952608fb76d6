package reference

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/collection/generate/output"
	"virtgo.kubevirt/collection/generate/reference/testdata/demo"
	"virtgo.kubevirt/collection/generate/reference/testdata/faulty"
	"virtgo.kubevirt/internal/ansible"
)

func document(modules ...ansible.Module) (*Collection, error) {
	return NewSource("../../..").Collection("collection/generate/reference/testdata", modules, reflect.TypeFor[demo.Connection]())
}

func demoFiles(t *testing.T) output.Files {
	t.Helper()
	collection, err := document(demo.Module())
	require.NoError(t, err)
	files, err := collection.Files()
	require.NoError(t, err)
	return files
}

func pythonVariable(t *testing.T, file []byte, name string) string {
	t.Helper()
	_, rest, found := strings.Cut(string(file), name+` = r"""`)
	require.True(t, found, name)
	text, _, _ := strings.Cut(rest, `"""`)
	return text
}

func TestEveryNameGetsAStubAndARoute(t *testing.T) {
	t.Parallel()
	files := demoFiles(t)
	assert.Equal(t, []string{
		"docs/modules.md", "docs/modules/demo.md", "meta/runtime.yml", "plugins/action/demo.py", "plugins/action/old_demo.py",
		"plugins/doc_fragments/connection.py", "plugins/modules/demo.py", "plugins/modules/old_demo.py",
	}, slices.Sorted(maps.Keys(files)))
	assert.YAMLEq(t, `
requires_ansible: ">=2.14.0"
action_groups: {kubevirt: [demo, old_demo]}
plugin_routing:
  modules:
    demo: {action_plugin: virtgo.kubevirt.demo}
    old_demo: {action_plugin: virtgo.kubevirt.old_demo}
`, string(files["meta/runtime.yml"]))
}

func TestTheStub(t *testing.T) {
	t.Parallel()
	stub := demoFiles(t)["plugins/modules/old_demo.py"]
	assert.YAMLEq(t, `
module: old_demo
short_description: Manages things
description:
  - Manages things. It has a second sentence.
  - "It can:"
  - make a <thing>, and keep it;
  - select `+"`a in (b)`"+`.
  - This module is also called C(demo).
author: [The virtgo.kubevirt contributors (!UNKNOWN)]
attributes:
  check_mode: {description: Predicts the result without changing anything., support: full}
  diff_mode: {description: "Shows what changed, or would change in check mode.", support: full}
extends_documentation_fragment: [virtgo.kubevirt.connection]
options:
  timeout: {description: [Seconds for a request.], type: int, default: 60}
  name: {description: [Name of the thing.], type: str, required: true, aliases: [thing]}
  power: {description: ["Power, C(on|off)."], type: str, default: "on", choices: ["on", "off"]}
  disks:
    description: [The disks.]
    type: list
    elements: dict
    suboptions:
      boot: {description: [Whether it boots.], type: bool, default: false}
notes: ["C(power: on) needs C(disks)."]
`, pythonVariable(t, stub, "DOCUMENTATION"))
	assert.Contains(t, string(stub), `default: "on"`, "Ansible would read a bare on as true")
	assert.YAMLEq(t, `
made: {description: [When it was made.], type: str, returned: success}
part:
  description: [The main part.]
  type: dict
  returned: when it applies
  contains:
    parts: {description: [Its own parts.], type: list, elements: dict, returned: success}
`, pythonVariable(t, stub, "RETURN"))
	assert.Equal(t, "\n- name: Make a thing\n  virtgo.kubevirt.demo:\n    thing: a\n", pythonVariable(t, stub, "EXAMPLES"))
}

func TestTheManual(t *testing.T) {
	t.Parallel()
	files := demoFiles(t)
	index, page := string(files["docs/modules.md"]), string(files["docs/modules/demo.md"])
	assert.Contains(t, index, "| [`demo`](modules/demo.md) (`old_demo`) | Manages things |\n")
	assert.Contains(t, index,
		"| `host` | str |  | The server, such as `https://a`. |\n")
	assert.NotContains(t, page, "`host`")
	for _, line := range []string{
		"- make a &lt;thing>, and keep it;",
		"| `timeout` | int | `60` | Seconds for a request. |",
		"| `name` (`thing`) | str | required | Name of the thing. |",
		"| `power` | str | `on` | Power, `on\\|off`.<br>Choices: `on`, `off`. |",
		"| `disks[].boot` | bool | `false` | Whether it boots. |",
		"| `part.parts` | list of dict | success | Its own parts. |",
	} {
		assert.Contains(t, page, "\n"+line+"\n")
	}
}

func TestEveryProblemIsReported(t *testing.T) {
	t.Parallel()
	misnamed, misdeclared := demo.Module(), demo.Module()
	misnamed.Spec = ansible.Spec{Name: "elsewhere"}
	misdeclared.Defaults = map[string]any{"ghost": 1}
	_, err := document(misdeclared, faulty.Module(), misnamed)
	for _, problem := range []string{
		`a default for "ghost"`,
		"the package comment must say",
		"faulty.options.Bare has no doc comment",
		".Inner has no doc comment",
		"faulty.result.Silent has no doc comment",
		"faulty.result.Untagged has no json tag",
		`has the key "changed" twice`,
		`the result key "changed" is reserved`,
		"faulty/examples.yml: no such file",
		"the name demo is taken",
		"module elsewhere:\na module's name must be that of its folder",
	} {
		assert.ErrorContains(t, err, problem)
	}
}

func TestExamplesAreChecked(t *testing.T) {
	t.Parallel()
	collection, err := document(demo.Module())
	require.NoError(t, err)
	module := collection.Modules[0]
	for examples, want := range map[string]string{
		"a: b":                        "expected a list of tasks",
		"- ansible.builtin.debug: {}": "no task calls virtgo.kubevirt.demo",
		"- tasks: [virtgo.kubevirt.demo: {title: a}]":  "demo has no option title",
		"- virtgo.kubevirt.demo: {disks: [{size: 1}]}": "demo.disks has no option size",
	} {
		module.Examples = examples
		assert.ErrorContains(t, checkExamples(module, map[string][]Entry{"demo": module.Options}), want)
	}
}

func TestTripleQuotesCannotEndThePythonString(t *testing.T) {
	t.Parallel()
	assignment, err := pythonAssignment("A", `"""`+"\n")
	require.NoError(t, err)
	assert.Equal(t, "A = r'''\n\"\"\"\n'''\n", assignment)
	_, err = pythonAssignment("A", `""" '''`)
	assert.ErrorContains(t, err, "both kinds of triple quote")
}
