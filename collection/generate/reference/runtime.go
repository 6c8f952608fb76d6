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

from ..plugin_utils.action import ActionModule

__all__ = ["ActionModule"]
`

// runtime returns meta/runtime.yml, which routes each name to its action plugin
// and puts it in the group that module_defaults can address.
func (c *Collection) runtime() ([]byte, error) {
	names := c.names()
	// Without a route, a name that another collection redirects here would find no action plugin.
	var routes mapping
	for _, name := range names {
		routes = append(routes, pair{name, mapping{{"action_plugin", collectionName + "." + name}}})
	}
	text, err := mapping{
		{"requires_ansible", ">=2.14.0"},
		{"action_groups", mapping{{"kubevirt", names}}},
		{"plugin_routing", mapping{{"modules", routes}}},
	}.text()
	return []byte("# " + output.Notice + "\n---\n" + text), err
}

func (c *Collection) names() (names []string) {
	for _, module := range c.Modules {
		names = append(names, module.names()...)
	}
	slices.Sort(names)
	return names
}
