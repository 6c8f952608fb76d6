// Package placement tells which nodes a VMI's rules allow, as the scheduler would. It knows nothing of capacity.
package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	scheduling "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	"k8s.io/klog/v2"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
)

// The fields of a VMI's spec that can rule out the node that it is on.
const (
	NodeSelector = "nodeSelector"
	Affinity     = "affinity"
	Tolerations  = "tolerations"
)

// Rules are what a VMI asks of its node.
type Rules struct {
	vmi  object.Object
	spec struct {
		NodeSelector              map[string]string                 `json:"nodeSelector"`
		Affinity                  corev1.Affinity                   `json:"affinity"`
		Tolerations               []corev1.Toleration               `json:"tolerations"`
		TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints"`
	}
}

// Site is the part of the cluster that the rules are about.
type Site struct {
	Nodes []object.Object
	// Pods are those that PodQueries find. If it is nil, pod affinity is not judged.
	Pods []object.Object
}

// RulesOf reads a VMI's rules.
func RulesOf(vmi object.Object) (Rules, error) {
	rules := Rules{vmi: vmi}
	err := runtime.DefaultUnstructuredConverter.FromUnstructured(vmi.Map("spec"), &rules.spec)
	if err != nil {
		return rules, fmt.Errorf("cannot read the placement rules of %s: %w", vmi.Title(), err)
	}
	return rules, nil
}

// Restricts reports whether the VMI has a node selector or a required affinity.
func (r Rules) Restricts() bool {
	return len(r.spec.NodeSelector) > 0 || r.requiredNodes() != nil || len(r.podTerms()) > 0
}

func (r Rules) requiredNodes() *corev1.NodeSelector {
	if affinity := r.spec.Affinity.NodeAffinity; affinity != nil {
		return affinity.RequiredDuringSchedulingIgnoredDuringExecution
	}
	return nil
}

// Broken returns the fields whose rules the node that the guest is on does not meet.
func (r Rules) Broken(node object.Object, site Site) (fields []string) {
	if r.selectorFault(node) != "" {
		fields = append(fields, NodeSelector)
	}
	site.Pods = slices.DeleteFunc(slices.Clone(site.Pods), func(pod object.Object) bool { return pod.Label(kubevirtv1.CreatedByLabel) == r.vmi.UID() })
	if r.nodeAffinityFault(node) != "" || r.podAffinityFault(node, site) != "" {
		fields = append(fields, Affinity)
	}
	return fields
}

// DropsToleration reports whether an earlier spec, which may be nil, had a toleration that the VMI lacks.
func (r Rules) DropsToleration(earlier object.Object) bool {
	return slices.ContainsFunc(earlier.Items(Tolerations), func(old object.Object) bool {
		return !slices.ContainsFunc(r.vmi.Items("spec", Tolerations), func(kept object.Object) bool { return object.Equal(old, kept) })
	})
}

// NoLongerTolerates reports whether a node has a taint that an earlier spec tolerated, and the VMI does not. Only
// that tells an edit from a taint which came later, and is no business of the VM's.
func (r Rules) NoLongerTolerates(node, earlier object.Object) bool {
	before, err := RulesOf(object.Object{"spec": map[string]any(earlier)})
	return err == nil && slices.ContainsFunc(bindingTaints(node), func(taint corev1.Taint) bool { return before.tolerates(taint) && !r.tolerates(taint) })
}

// Misfit says why a node cannot take the VMI in a migration, or returns "".
func (r Rules) Misfit(node object.Object, site Site) string {
	return cmp.Or(r.selectorFault(node), r.nodeAffinityFault(node), r.podAffinityFault(node, site), r.spreadFault(node), r.taintFault(node))
}

// Stranded says why none of the site's other nodes can take the VMI, or returns "".
func (r Rules) Stranded(site Site) string {
	const mostNamed = 3
	var reasons []string
	for _, node := range site.Nodes {
		if node.Name() == r.vmi.String("status", "nodeName") {
			continue
		}
		reason := r.Misfit(node, site)
		if reason == "" {
			return ""
		}
		reasons = append(reasons, reason)
	}
	if more := len(reasons) - mostNamed; more > 0 {
		reasons = append(reasons[:mostNamed], fmt.Sprintf("and %d more", more))
	}
	return cmp.Or(strings.Join(reasons, "; "), "the cluster has only one node")
}

func (r Rules) selectorFault(node object.Object) string {
	for _, key := range slices.Sorted(maps.Keys(r.spec.NodeSelector)) {
		if value := r.spec.NodeSelector[key]; node.Get("metadata", "labels", key) != value {
			return fmt.Sprintf("its nodeSelector asks for %s=%s, which the node %s does not have", key, value, node.Name())
		}
	}
	return ""
}

func (r Rules) nodeAffinityFault(node object.Object) string {
	typed := &corev1.Node{}
	typed.Name, typed.Labels = node.Name(), labelsOf(node)
	// A term that does not parse matches nothing, as in the scheduler.
	if fits, _ := nodeaffinity.NewRequiredNodeAffinity(nil, &r.spec.Affinity).Match(typed); !fits {
		return "its required nodeAffinity rules out the node " + node.Name()
	}
	return ""
}

// spreadFault leaves the skew out, which changes with every pod that comes or goes.
func (r Rules) spreadFault(node object.Object) string {
	for _, spread := range r.spec.TopologySpreadConstraints {
		if spread.WhenUnsatisfiable == corev1.DoNotSchedule && node.Get("metadata", "labels", spread.TopologyKey) == nil {
			return fmt.Sprintf("its topologySpreadConstraints need the label %s, which the node %s does not have", spread.TopologyKey, node.Name())
		}
	}
	return ""
}

// bindingTaints returns those that keep pods off a node, a cordon among them.
func bindingTaints(node object.Object) []corev1.Taint {
	spec, err := object.As[corev1.NodeSpec](node, "spec")
	if err != nil {
		return nil
	}
	if spec.Unschedulable {
		spec.Taints = slices.Insert(spec.Taints, 0, corev1.Taint{Key: corev1.TaintNodeUnschedulable, Effect: corev1.TaintEffectNoSchedule})
	}
	return slices.DeleteFunc(spec.Taints, func(taint corev1.Taint) bool { return taint.Effect == corev1.TaintEffectPreferNoSchedule })
}

func (r Rules) tolerates(taint corev1.Taint) bool {
	return scheduling.TolerationsTolerateTaint(klog.Logger{}, r.spec.Tolerations, &taint, true)
}

func (r Rules) taintFault(node object.Object) string {
	switch taints := slices.DeleteFunc(bindingTaints(node), r.tolerates); {
	case len(taints) > 0 && taints[0].Key == corev1.TaintNodeUnschedulable:
		return fmt.Sprintf("the node %s is cordoned", node.Name())
	case len(taints) > 0:
		return fmt.Sprintf("its tolerations do not cover the taint %s of the node %s", taints[0].ToString(), node.Name())
	case node.Label(kubevirtv1.NodeSchedulable) == "false":
		return fmt.Sprintf("KubeVirt has marked the node %s as not schedulable", node.Name())
	default:
		return ""
	}
}

func labelsOf(o object.Object) labels.Set {
	set := labels.Set{}
	for key := range o.Map("metadata", "labels") {
		set[key] = o.Label(key)
	}
	return set
}
