package poolsim

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

const retryRefused = time.Second

func (s set) reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	owner := host.Object(s.kind)
	if err := s.Client.Get(ctx, request.NamespacedName, owner); err != nil || owner.GetDeletionTimestamp() != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	selector, err := selectorOf(owner)
	if err != nil {
		return reconcile.Result{}, err
	}
	members, err := s.members(ctx, owner, selector)
	if err != nil {
		return reconcile.Result{}, err
	}

	// As in KubeVirt, the counts are those from before the scaling, and a zero is left out.
	status := map[string]any{"labelSelector": selector.String()}
	for _, member := range members {
		increment(status, "replicas")
		if condition(&member, "Ready")["status"] == "True" {
			increment(status, "readyReplicas")
		}
	}
	var result reconcile.Result
	if paused, _, _ := unstructured.NestedBool(owner.Object, "spec", "paused"); paused {
		status["conditions"] = []any{raised(owner, "ReplicaPaused", s.pauseReason, s.pauseMessage)}
	} else if reason, err := s.scale(ctx, owner, members); err != nil {
		status["conditions"] = []any{raised(owner, "ReplicaFailure", reason, err.Error())}
		result.RequeueAfter = retryRefused
	}
	if equality.Semantic.DeepEqual(status, mapAt(owner, "status")) {
		return result, nil
	}
	owner.Object["status"] = status
	return result, client.IgnoreNotFound(s.Live.Status().Update(ctx, owner))
}

// members reads from the API server, since a cache that lags would lead to members too many.
func (s set) members(ctx context.Context, owner *unstructured.Unstructured, selector labels.Selector) ([]unstructured.Unstructured, error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(s.member)
	if err := s.Live.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingLabelsSelector{Selector: selector}); err != nil {
		return nil, err
	}
	var members []unstructured.Unstructured
	var errs []error
	for _, member := range list.Items {
		switch phase, _, _ := unstructured.NestedString(member.Object, "status", "phase"); {
		case !metav1.IsControlledBy(&member, owner), !s.pool && member.GetDeletionTimestamp() != nil:
		case phase == "Succeeded" || phase == "Failed":
			errs = append(errs, client.IgnoreNotFound(s.Live.Delete(ctx, &member)))
		default:
			members = append(members, member)
		}
	}
	return members, errors.Join(errs...)
}

// scale returns the reason for the ReplicaFailure condition with its error.
func (s set) scale(ctx context.Context, owner *unstructured.Unstructured, members []unstructured.Unstructured) (string, error) {
	wanted, given, _ := unstructured.NestedInt64(owner.Object, "spec", "replicas")
	if !given {
		wanted = 1
	}
	var taken []string
	var staying int64
	for _, member := range members {
		taken = append(taken, member.GetName())
		if member.GetDeletionTimestamp() != nil {
			continue
		}
		if staying++; staying > wanted {
			if err := client.IgnoreNotFound(s.Live.Delete(ctx, &member)); err != nil {
				return s.deleteReason, err
			}
		}
	}
	for index := 0; int64(len(taken)) < wanted; index++ {
		member := s.newMember(owner, index)
		if slices.Contains(taken, member.GetName()) {
			continue
		}
		if err := s.Live.Create(ctx, member); err != nil {
			return s.createReason, err
		}
		taken = append(taken, member.GetName())
	}
	return "", nil
}

func (s set) newMember(owner *unstructured.Unstructured, index int) *unstructured.Unstructured {
	member := &unstructured.Unstructured{Object: mapAt(owner, "spec", s.template)}
	member.SetGroupVersionKind(s.member)
	member.SetNamespace(owner.GetNamespace())
	member.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, s.kind)})
	if s.pool {
		member.SetName(fmt.Sprintf("%s-%d", owner.GetName(), index))
		numberDisks(member, index)
	} else {
		member.SetName("")
		member.SetGenerateName(owner.GetName())
	}
	return member
}

// numberDisks gives each machine of a pool templated disks of its own.
func numberDisks(vm *unstructured.Unstructured, index int) {
	for _, template := range itemsAt(vm, "spec", "dataVolumeTemplates") {
		disk := &unstructured.Unstructured{Object: template}
		shared := disk.GetName()
		disk.SetName(fmt.Sprintf("%s-%d", shared, index))
		for _, volume := range itemsAt(vm, "spec", "template", "spec", "volumes") {
			if source, _ := volume["dataVolume"].(map[string]any); source["name"] == shared {
				source["name"] = disk.GetName()
			}
		}
	}
}

// raised returns a true condition. One that the owner already has stays as it is.
func raised(owner *unstructured.Unstructured, kind, reason, message string) map[string]any {
	if existing := condition(owner, kind); existing != nil {
		return existing
	}
	return map[string]any{"type": kind, "status": "True", "reason": reason, "message": message, "lastTransitionTime": time.Now().UTC().Format(time.RFC3339)}
}

func condition(obj *unstructured.Unstructured, kind string) map[string]any {
	for _, found := range itemsAt(obj, "status", "conditions") {
		if found["type"] == kind {
			return found
		}
	}
	return nil
}

// itemsAt returns the mappings in the list at path. They are not copies.
func itemsAt(obj *unstructured.Unstructured, path ...string) (items []map[string]any) {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	list, _ := value.([]any)
	for _, entry := range list {
		if item, ok := entry.(map[string]any); ok {
			items = append(items, item)
		}
	}
	return items
}

func increment(status map[string]any, count string) {
	before, _ := status[count].(int64)
	status[count] = before + 1
}
