package reference

import (
	"slices"

	"virtgo.kubevirt/collection/generate/output"
)

// runtime returns meta/runtime.yml, which routes each name to the action plugin
// and puts it in the group that module_defaults can address.
func (c *Collection) runtime() ([]byte, error) {
	var names []string
	for _, module := range c.Modules {
		names = append(names, module.names()...)
	}
	slices.Sort(names)
	var routes, actions mapping
	for _, name := range names {
		routes = append(routes, pair{name, mapping{{"action_plugin", collectionName + ".module"}}})
		// Ansible's main process looks for an action of the module's own name. Finding one, it loads
		// the plugin once for all its workers, which otherwise compile it again for every task.
		actions = append(actions, pair{name, mapping{{"redirect", collectionName + ".module"}}})
	}
	text, err := mapping{
		{"requires_ansible", ">=2.14.0"},
		{"action_groups", mapping{{"kubevirt", names}}},
		{"plugin_routing", mapping{{"action", actions}, {"modules", routes}}},
	}.text()
	return []byte("# " + output.Notice + "\n---\n" + text), err
}
