package resource

import (
	"cmp"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// withSharedPorts returns a strategic merge patch that is safe for a port number that is listed
// twice, as for DNS over TCP and UDP. The server pairs ports by number alone, and mixes the two up.
func withSharedPorts(patch, stored object.Object) object.Object {
	patch = patch.Clone()
	mergeSharedPorts("", patch, stored)
	return patch
}

func mergeSharedPorts(parent string, patch, stored object.Object) {
	for field := range patch {
		switch key := mergeKey(parent, field); {
		case field == "ports" && key != "":
			mergePorts(key, patch, stored)
		case key != "":
			for _, given := range patch.Items(field) {
				for _, old := range stored.Items(field) {
					if object.Equal(old[key], given[key]) {
						mergeSharedPorts(field, given, old)
					}
				}
			}
		case patch.Map(field) != nil:
			mergeSharedPorts(field, patch.Map(field), stored.Map(field))
		}
	}
}

// mergePorts pairs ports by number and protocol, and makes the patch set the whole list or leave it alone.
func mergePorts(key string, patch, stored object.Object) {
	given, merged := patch.Items("ports"), stored.Items("ports")
	hasDirective := slices.ContainsFunc(given, func(port object.Object) bool { return port["$patch"] != nil })
	if given == nil || merged == nil || hasDirective || !sharesNumber(key, given) && !sharesNumber(key, merged) {
		return
	}
	identity := func(port object.Object) string { return fmt.Sprint(port[key], cmp.Or(port.String("protocol"), "TCP")) }
	changed := false
	for _, port := range given {
		at := slices.IndexFunc(merged, func(old object.Object) bool { return identity(old) == identity(port) })
		if at < 0 {
			at, merged = len(merged), append(merged, nil)
		}
		changed = changed || !(comparison{}).holds("ports", merged[at], port)
		merged[at] = object.Merge(merged[at], port)
	}
	delete(patch, "ports")
	if changed {
		patch.Set(append(merged, object.Object{"$patch": "replace"}), "ports")
	}
}

func sharesNumber(key string, ports []object.Object) bool {
	numbers := map[int64]bool{}
	for _, port := range ports {
		numbers[port.Int(key)] = true
	}
	return len(numbers) < len(ports)
}
