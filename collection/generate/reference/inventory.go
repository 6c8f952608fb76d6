package reference

import (
	"reflect"

	"virtgo.kubevirt/collection/generate/output"
)

const inventoryPage = markdownNotice + "# Inventory options\n\n" +
	"A [`kubevirt.yml` inventory file](guide/inventory.md) takes these, the [connection options](modules.md#connection-options), " +
	"and Ansible's own for constructed groups (`compose`, `groups`, `keyed_groups`, `strict`) and the cache.\n\n"

// InventoryFiles documents the inventory plugin's own options, for ansible-doc and for the manual.
func (s *Source) InventoryFiles(options reflect.Type) (output.Files, error) {
	entries, _, err := s.Options(options, nil)
	if err != nil {
		return nil, err
	}
	fragment, err := Fragment(entries)
	return output.Files{
		"plugins/doc_fragments/inventory.py": fragment,
		"docs/inventory-options.md":          []byte(inventoryPage + OptionsTable(entries)),
	}, err
}
