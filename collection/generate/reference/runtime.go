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
