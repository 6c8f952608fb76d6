package schema

import "slices"

// oneOf is a group of fields that exclude each other.
type oneOf struct {
	Fields []string `json:"fields"`
	// Enforced is set where the cluster is known to refuse two members, rather than pick one.
	Enforced bool `json:"enforced"`
}

// OneOfSiblings returns the keys that key excludes in the mapping at path, which starts at the root of an object
// of this kind and leaves list indexes out: "bios" for spec.template.spec.domain.firmware.bootloader and "efi".
func (k Kind) OneOfSiblings(path []string, key string) []string {
	mapping := lookup(k, path).element()
	if mapping == nil {
		return nil
	}
	var siblings []string
	for _, group := range mapping.OneOfs {
		if !slices.Contains(group.Fields, key) {
			continue
		}
		for _, field := range group.Fields {
			if field != key {
				siblings = append(siblings, field)
			}
		}
	}
	return siblings
}
