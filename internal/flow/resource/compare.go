package resource

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// comparison tells without a request that a patch would change nothing. It may
// miss that, which costs a dry run, but must never claim it wrongly.
type comparison struct {
	// workload is set for a strategic merge patch of a kind whose lists are those of mergeKey.
	workload bool
}

func strategicComparison(group string) comparison {
	return comparison{workload: group == "" || group == "apps" || group == "batch"}
}

// holds reports whether stored already has all that patch gives for the field named parent.
func (c comparison) holds(parent string, stored, patch map[string]any) bool {
	for key, given := range patch {
		var same bool
		switch value := given.(type) {
		case nil:
			same = stored[key] == nil
		case map[string]any:
			inner, isMap := stored[key].(map[string]any)
			// Elsewhere an empty mapping can mean something, as emptyDir does.
			mayLack := parent == "metadata" || c.workload && parent == "" && key == "data"
			same = (isMap || mayLack && stored[key] == nil) && c.holds(key, inner, value)
			// A PodDisruptionBudget's selector is replaced whole.
			if key == "selector" && !c.workload {
				same = object.Equal(stored[key], value)
			}
		case []any:
			list, isList := stored[key].([]any)
			same = isList && c.holdsList(parent, key, list, value)
		default:
			same = object.Equal(stored[key], value) || c.workload && (parent == "requests" || parent == "limits") && object.SameQuantity(stored[key], value)
		}
		if !same {
			return false
		}
	}
	return true
}

func (c comparison) holdsList(parent, field string, stored, patch []any) bool {
	key := mergeKey(parent, field)
	if !c.workload || key == "" {
		return object.Equal(stored, patch)
	}
	// The patch also sets the order of the items that it names.
	next := 0
	for _, item := range patch {
		given, _ := item.(map[string]any)
		at := slices.IndexFunc(stored, func(candidate any) bool {
			fields, _ := candidate.(map[string]any)
			return given[key] != nil && object.Equal(fields[key], given[key])
		})
		if at < next || !c.holds(field, stored[at].(map[string]any), given) {
			return false
		}
		next = at + 1
	}
	return true
}

// mergeKey returns the key by which a strategic merge patch pairs the items of the
// lists in which the server fills in defaults or others add items, or "".
func mergeKey(parent, field string) string {
	if parent == "initContainers" {
		parent = "containers"
	}
	switch parent + "." + field {
	case "spec.containers", "spec.initContainers", "spec.volumes", "spec.imagePullSecrets", "containers.env":
		return "name"
	case "containers.volumeMounts":
		return "mountPath"
	case "containers.ports":
		return "containerPort"
	case "spec.ports":
		return "port"
	default:
		return ""
	}
}
