package reference

import (
	"slices"

	"virtgo.kubevirt/collection/generate/output"
)

// actionAlias is the action plugin under a module's own name. Ansible's main process looks for one, and so
// loads the code once for all its workers, which otherwise compile it anew for every task. A redirect in
// runtime.yml would do that too, but makes Ansible ignore module_defaults that name a module.
const actionAlias = "# " + output.Notice + `
"""Has Ansible load the action plugin once, and not in every task's worker."""

from .module import ActionModule

__all__ = ["ActionModule"]
`

// runtime returns meta/runtime.yml, which routes each name to the action plugin
// and puts it in the group that module_defaults can address.
func (c *Collection) runtime() ([]byte, error) {
	var names []string
	for _, module := range c.Modules {
		names = append(names, module.names()...)
	}
	slices.Sort(names)
	var routes mapping
	for _, name := range names {
		routes = append(routes, pair{name, mapping{{"action_plugin", collectionName + ".module"}}})
	}
	text, err := mapping{
		{"requires_ansible", ">=2.14.0"},
		{"action_groups", mapping{{"kubevirt", names}}},
		{"plugin_routing", mapping{{"modules", routes}}},
	}.text()
	return []byte("# " + output.Notice + "\n---\n" + text), err
}
