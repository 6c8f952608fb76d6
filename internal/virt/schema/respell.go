package schema

import (
	"maps"

	"virtgo.kubevirt/internal/kube/object"
)

// Respell returns a typed manifest in whose spec each value that means the same as the stored one is spelled
// like it. A controller that passes an object through its Go types turns 5120Mi into 5Gi, and drops empty fields.
// The result may share values with both arguments.
func Respell(given, stored map[string]any) map[string]any {
	return withSpec(given, func(n *node, spec any) any { return respell(n, spec, stored["spec"]) })
}

// Plain returns a typed manifest whose spec has canonical quantities, and no nulls or empty optional fields.
func Plain(given map[string]any) map[string]any { return withSpec(given, rewriter{}.value) }

func withSpec(manifest map[string]any, rewrite func(n *node, spec any) any) map[string]any {
	kind := KindOf(manifest)
	if kind == "" {
		kind = commonKindOf(manifest)
	}
	if kind == "" || manifest["spec"] == nil {
		return manifest
	}
	rewritten := maps.Clone(manifest)
	rewritten["spec"] = rewrite(lookup(kind, []string{"spec"}), manifest["spec"])
	return rewritten
}

func respell(n *node, given, stored any) any {
	mapping, isMapping := given.(map[string]any)
	if !isMapping {
		if whole := (rewriter{fillZeros: true}); given != nil && object.Equal(whole.value(n, given), whole.value(n, stored)) {
			return stored
		}
		return given
	}
	old, _ := stored.(map[string]any)
	spelled := make(map[string]any, len(mapping))
	for key, value := range mapping {
		field := n.resolved().field(key)
		if old[key] == nil && field != nil && field.Zero == zeroOmitted && isZero(field, value) {
			continue
		}
		spelled[key] = respell(field, value, old[key])
	}
	return spelled
}
