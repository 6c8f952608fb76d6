package placement

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"virtgo.kubevirt/internal/kube/object"
)

// podTerm is a required term of pod affinity or anti-affinity.
type podTerm struct {
	anti        bool
	topologyKey string
	selector    labels.Selector
	// namespaces holds "" for all.
	namespaces []string
}

// podTerms leaves out the terms that depend on the labels of namespaces, or on label keys that the API server resolves.
func (r Rules) podTerms() (terms []podTerm) {
	add := func(anti bool, required []corev1.PodAffinityTerm) {
		for _, term := range required {
			selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
			if err != nil || term.LabelSelector == nil || term.NamespaceSelector.Size() > 0 || len(term.MatchLabelKeys)+len(term.MismatchLabelKeys) > 0 {
				continue
			}
			namespaces := term.Namespaces
			if term.NamespaceSelector != nil {
				namespaces = []string{""}
			} else if len(namespaces) == 0 {
				namespaces = []string{r.vmi.Namespace()}
			}
			terms = append(terms, podTerm{anti, term.TopologyKey, selector, namespaces})
		}
	}
	if affinity := r.spec.Affinity.PodAffinity; affinity != nil {
		add(false, affinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	if affinity := r.spec.Affinity.PodAntiAffinity; affinity != nil {
		add(true, affinity.RequiredDuringSchedulingIgnoredDuringExecution)
	}
	return terms
}

// PodQueries find the pods that the VMI's affinity is about.
func (r Rules) PodQueries() (queries []object.Query) {
	for _, term := range r.podTerms() {
		for _, namespace := range term.namespaces {
			query := object.Pods.In(namespace)
			query.LabelSelector = term.selector.String()
			queries = append(queries, query)
		}
	}
	return queries
}

func (t podTerm) matches(pod object.Object) bool {
	return (t.namespaces[0] == "" || slices.Contains(t.namespaces, pod.Namespace())) && t.selector.Matches(labelsOf(pod))
}

func (r Rules) podAffinityFault(node object.Object, site Site) string {
	if site.Pods == nil {
		return ""
	}
	for _, term := range r.podTerms() {
		domain := node.Get("metadata", "labels", term.topologyKey)
		var neighbour object.Object
		anywhere := false
		for _, pod := range site.Pods {
			host := site.Node(pod.String("spec", "nodeName"))
			if host == nil || pod.Finished() || !term.matches(pod) {
				continue
			}
			if anywhere = true; domain != nil && host.Get("metadata", "labels", term.topologyKey) == domain {
				neighbour = pod
			}
		}
		switch {
		case term.anti && neighbour != nil:
			return fmt.Sprintf("its required podAntiAffinity rules out the node %s, because of the pod %s", node.Name(), neighbour.Name())
		// The first of a group that wants to be together may go anywhere.
		case !term.anti && neighbour == nil && (anywhere || !term.matches(r.vmi)):
			return fmt.Sprintf("its required podAffinity rules out the node %s, whose %s has no pod with %s", node.Name(), term.topologyKey, term.selector)
		}
	}
	return ""
}

// Node returns the node of that name, or nil.
func (s Site) Node(name string) object.Object {
	if i := slices.IndexFunc(s.Nodes, func(node object.Object) bool { return node.Name() == name }); i >= 0 {
		return s.Nodes[i]
	}
	return nil
}
