package placement

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
)

// ByName returns the rules that a node's name is enough to judge, and whether those are all. They are
// for an identity that may not read nodes.
func (r Rules) ByName() (named Rules, complete bool) {
	named, complete = Rules{vmi: r.vmi}, len(r.podTerms()) == 0
	if host, pinned := r.spec.NodeSelector[corev1.LabelHostname]; pinned {
		named.spec.NodeSelector = map[string]string{corev1.LabelHostname: host}
	}
	complete = complete && len(named.spec.NodeSelector) == len(r.spec.NodeSelector)
	required := r.requiredNodes().DeepCopy()
	if required == nil {
		return named, complete
	}
	for _, term := range required.NodeSelectorTerms {
		for i, requirement := range term.MatchExpressions {
			if requirement.Key != corev1.LabelHostname {
				term.MatchExpressions[i] = corev1.NodeSelectorRequirement{Key: corev1.LabelHostname, Operator: corev1.NodeSelectorOpExists}
				complete = false
			}
		}
	}
	named.spec.Affinity.NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: required}
	return named, complete
}

// Sketch stands in for a node that cannot be read. Its host name label usually repeats its name.
func Sketch(name string) object.Object {
	return object.Object{"metadata": map[string]any{"name": name, "labels": map[string]any{corev1.LabelHostname: name}}}
}

// Pinned returns the field that allows no node but the guest's own, whichever others there are, or "".
func (r Rules) Pinned() string {
	named, _ := r.ByName()
	here := r.vmi.String("status", "nodeName")
	if host, pinned := named.spec.NodeSelector[corev1.LabelHostname]; pinned && host == here {
		return NodeSelector
	}
	required := named.requiredNodes()
	if required == nil {
		return ""
	}
	// The nodes that the rules do not name are all alike.
	others := []string{here + "-other"}
	for _, term := range required.NodeSelectorTerms {
		for _, requirement := range slices.Concat(term.MatchExpressions, term.MatchFields) {
			others = append(others, requirement.Values...)
		}
	}
	if slices.ContainsFunc(others, func(name string) bool { return name != here && named.nodeAffinityFault(Sketch(name)) == "" }) {
		return ""
	}
	return "required nodeAffinity"
}

// NewSince returns the fields that ask for more than a spec did under which the guest was placed: a pod's, or an earlier template's.
func (r Rules) NewSince(placed object.Object) (fields []string) {
	here := Sketch(r.vmi.String("status", "nodeName"))
	for key, value := range r.spec.NodeSelector {
		if placed.Get(NodeSelector, key) != value && here.Get("metadata", "labels", key) != value {
			fields = []string{NodeSelector}
		}
	}
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	for _, path := range [][]string{
		{Affinity, "nodeAffinity", required, "nodeSelectorTerms"}, {Affinity, "podAffinity", required}, {Affinity, "podAntiAffinity", required},
	} {
		for _, term := range r.vmi.Map("spec").Items(path...) {
			if !slices.ContainsFunc(placed.Items(path...), func(old object.Object) bool { return covers(old, term) }) {
				return append(fields, Affinity)
			}
		}
	}
	return fields
}

// covers reports whether old asks for all that term does. KubeVirt adds expressions of its own to a pod's terms.
func covers(old, term object.Object) bool {
	own := object.Object{"matchExpressions": nil, "matchFields": nil}
	for key := range own {
		for _, requirement := range term.Items(key) {
			if !slices.ContainsFunc(old.Items(key), func(other object.Object) bool { return object.Equal(other, requirement) }) {
				return false
			}
		}
	}
	return object.Equal(object.Merge(old, own), object.Merge(term, own))
}
