package nodes

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/client"
)

// SelectedNode is the annotation that lets a late-binding claim be provisioned.
const SelectedNode = "volume.kubernetes.io/selected-node"

const retryPlacement = time.Second

func (c *cluster) schedule(ctx context.Context, pod *corev1.Pod) (time.Duration, error) {
	var all corev1.NodeList
	if err := c.Client.List(ctx, &all); err != nil {
		return 0, err
	}
	claims, obstacle, err := c.usableClaims(ctx, pod)
	if err != nil {
		return 0, err
	}
	var fitting []string
	if obstacle == "" {
		fitting, obstacle = fittingNodes(pod, all.Items)
	}
	if len(fitting) == 0 {
		return retryPlacement, c.refuse(ctx, pod, fmt.Sprintf("0/%d nodes are available: %s", len(all.Items), obstacle))
	}
	target := fitting[int(c.placed.Add(1))%len(fitting)]
	for _, claim := range claims {
		if selected := claim.Annotations[SelectedNode]; slices.Contains(fitting, selected) {
			target = selected
		}
	}
	unbound := slices.DeleteFunc(claims, func(claim *corev1.PersistentVolumeClaim) bool { return claim.Status.Phase == corev1.ClaimBound })
	if len(unbound) == 0 {
		binding := &corev1.Binding{
			ObjectMeta: metav1.ObjectMeta{Name: pod.Name, UID: pod.UID},
			Target:     corev1.ObjectReference{Kind: "Node", Name: target},
		}
		return 0, c.Client.Post(ctx, pod, "binding", binding)
	}
	for _, claim := range unbound {
		if claim.Annotations[SelectedNode] != "" {
			continue
		}
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, SelectedNode, target)
		if err := c.Client.Update(ctx, claim); err != nil {
			return 0, err
		}
	}
	return retryPlacement, nil
}

func (c *cluster) refuse(ctx context.Context, pod *corev1.Pod, message string) error {
	if !setCondition(pod, corev1.PodCondition{
		Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: message,
	}) {
		return nil
	}
	c.schedulerEvents.Event(pod, corev1.EventTypeWarning, "FailedScheduling", message)
	return c.Client.Status().Update(ctx, pod)
}

// usableClaims returns the pod's claims if each is bound or waits for a consumer, or else why one rules out every node.
func (c *cluster) usableClaims(ctx context.Context, pod *corev1.Pod) (claims []*corev1.PersistentVolumeClaim, obstacle string, err error) {
	for _, volume := range pod.Spec.Volumes {
		if volume.PersistentVolumeClaim == nil {
			continue
		}
		name, claim := volume.PersistentVolumeClaim.ClaimName, &corev1.PersistentVolumeClaim{}
		if err := c.Client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, claim); apierrors.IsNotFound(err) {
			return nil, fmt.Sprintf("persistentvolumeclaim %q not found. not found", name), nil
		} else if err != nil {
			return nil, "", err
		}
		if claim.DeletionTimestamp != nil {
			return nil, fmt.Sprintf("persistentvolumeclaim %q is being deleted. not found", name), nil
		}
		claims = append(claims, claim)
		if claim.Status.Phase == corev1.ClaimBound {
			continue
		}
		var class storagev1.StorageClass
		if err := c.Client.Get(ctx, client.ObjectKey{Name: ptr.Deref(claim.Spec.StorageClassName, "")}, &class); client.IgnoreNotFound(err) != nil {
			return nil, "", err
		}
		if ptr.Deref(class.VolumeBindingMode, "") != storagev1.VolumeBindingWaitForFirstConsumer {
			return nil, "pod has unbound immediate PersistentVolumeClaims. not found", nil
		}
	}
	return claims, "", nil
}

// fittingNodes returns the nodes that the pod may run on, and the scheduler's account of the others.
func fittingNodes(pod *corev1.Pod, all []corev1.Node) (fitting []string, account string) {
	misfits := map[string]int{}
	for i := range all {
		if reason := misfit(pod, &all[i]); reason != "" {
			misfits[reason]++
		} else {
			fitting = append(fitting, all[i].Name)
		}
	}
	slices.Sort(fitting)
	var counts []string
	for _, reason := range slices.Sorted(maps.Keys(misfits)) {
		counts = append(counts, fmt.Sprintf("%d %s", misfits[reason], reason))
	}
	return fitting, fmt.Sprintf("%s. no new claims to deallocate, preemption: 0/%d nodes are available: %[2]d Preemption is not helpful for scheduling.",
		strings.Join(counts, ", "), len(all))
}

// misfit judges each pod alone: what runs on a node does not use it up.
func misfit(pod *corev1.Pod, node *corev1.Node) string {
	tolerated := func(key string) bool {
		return slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.Key == key || t.Key == "" })
	}
	if node.Spec.Unschedulable && !tolerated(corev1.TaintNodeUnschedulable) {
		return "node(s) were unschedulable"
	}
	for _, taint := range node.Spec.Taints {
		if taint.Effect != corev1.TaintEffectPreferNoSchedule && !tolerated(taint.Key) {
			return fmt.Sprintf("node(s) had untolerated taint {%s: %s}", taint.Key, taint.Value)
		}
	}
	if !labels.SelectorFromSet(pod.Spec.NodeSelector).Matches(labels.Set(node.Labels)) || !affine(pod.Spec.Affinity, node) {
		return "node(s) didn't match Pod's node affinity/selector"
	}
	for _, container := range pod.Spec.Containers {
		for _, name := range slices.Sorted(maps.Keys(container.Resources.Requests)) {
			wanted := container.Resources.Requests[name]
			if name != corev1.ResourceEphemeralStorage && wanted.Cmp(node.Status.Allocatable[name]) > 0 {
				return "Insufficient " + string(name)
			}
		}
	}
	return ""
}

func affine(affinity *corev1.Affinity, node *corev1.Node) bool {
	if affinity == nil || affinity.NodeAffinity == nil || affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return true
	}
	terms := affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms
	return slices.ContainsFunc(terms, func(term corev1.NodeSelectorTerm) bool {
		return meets(term.MatchExpressions, node.Labels) && meets(term.MatchFields, labels.Set{metav1.ObjectNameField: node.Name})
	})
}

func meets(requirements []corev1.NodeSelectorRequirement, values labels.Set) bool {
	var selector metav1.LabelSelector
	for _, r := range requirements {
		selector.MatchExpressions = append(selector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: r.Key, Operator: metav1.LabelSelectorOperator(r.Operator), Values: r.Values})
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	return err == nil && parsed.Matches(values)
}
