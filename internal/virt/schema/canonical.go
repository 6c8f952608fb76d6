package schema

import (
	"fmt"

	netutils "k8s.io/utils/net"

	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/kube/object"
)

// Canonical returns a copy of a typed VirtualMachine whose spec is as KubeVirt's mutating webhook would store it, having
// passed it through its Go types: quantities in canonical form, nulls and empty optional fields dropped, and the fields
// that Go always writes (resources: {}) filled in. Defaults that depend on the cluster, such as the machine type, are
// not added. Unknown fields, values of the wrong type and everything outside the spec stay as they are.
//
// Compare Canonical with Canonical: older clusters also store a null creationTimestamp in templates.
func Canonical(vm map[string]any) map[string]any {
	if vm == nil {
		return nil
	}
	stored := make(map[string]any, len(vm))
	for key, value := range vm {
		if key == "spec" {
			stored[key] = rewriter{fillZeros: true}.value(definition("VirtualMachineSpec"), value)
		} else {
			stored[key] = jsonvalue.Copy(value)
		}
	}
	return stored
}

// rewriter copies a value as a round trip through the Go types would.
type rewriter struct {
	// fillZeros adds the missing fields that Go always writes.
	fillZeros bool
}

func (r rewriter) value(n *node, value any) any {
	n, value = n.resolved(), plain(value)
	if mapping, ok := value.(map[string]any); ok && n.is(typeObject) {
		return r.mapping(n, mapping)
	}
	if list, ok := value.([]any); ok && n.is(typeArray) {
		stored := make([]any, len(list))
		for i, item := range list {
			stored[i] = r.value(n.Items, item)
		}
		return stored
	}
	if n != nil {
		if text, ok := canonicalText(n.Form, value); ok {
			return text
		}
	}
	return jsonvalue.Copy(value)
}

func (r rewriter) mapping(n *node, mapping map[string]any) map[string]any {
	stored := make(map[string]any, len(mapping))
	for key, value := range mapping {
		field := n.field(key)
		if field != nil && value == nil {
			continue
		}
		value = r.value(field, value)
		if field == nil || field.Zero != zeroOmitted || !isZero(field, value) {
			stored[key] = value
		}
	}
	if r.fillZeros {
		for key, field := range n.Properties {
			if field.Zero == zeroWritten && stored[key] == nil {
				stored[key] = r.value(field, zeroValue(field.resolved()))
			}
		}
	}
	return stored
}

func canonicalText(form string, value any) (string, bool) {
	text, _ := value.(string)
	switch form {
	case formQuantity, formSize:
		if quantity, ok := object.ParseQuantity(object.QuantityText(value)); ok {
			return quantity.String(), true
		}
	case formIP:
		if address := netutils.ParseIPSloppy(text); address != nil {
			return address.String(), true
		}
	case formCIDR:
		if address, network, err := netutils.ParseCIDRSloppy(text); err == nil {
			bits, _ := network.Mask.Size()
			return fmt.Sprintf("%s/%d", address, bits), true
		}
	}
	return "", false
}

func isZero(n *node, value any) bool {
	switch value := value.(type) {
	case map[string]any:
		return len(value) == 0 && n.is(typeObject)
	case []any:
		return len(value) == 0 && n.is(typeArray)
	default:
		return value == zeroValue(n)
	}
}

func zeroValue(n *node) any {
	switch {
	case n.is(typeObject):
		return map[string]any{}
	case n.is(typeArray):
		return []any{}
	case n.is(typeString):
		return ""
	case n.is(typeBoolean):
		return false
	default:
		return int64(0)
	}
}
