package cdisim

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/tests/sandbox/client"
)

// fields is a JSON object. In a patch, nil removes a key.
type fields = map[string]any

func newObject(kind schema.GroupVersionKind, namespace, name string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetGroupVersionKind(kind)
	object.SetNamespace(namespace)
	object.SetName(name)
	return object
}

func read(ctx context.Context, from client.Reader, kind schema.GroupVersionKind, namespace, name string) (*unstructured.Unstructured, error) {
	object := newObject(kind, namespace, name)
	return object, from.Get(ctx, client.ObjectKeyFromObject(object), object)
}

func readClaim(ctx context.Context, from client.Reader, namespace, name string) (*corev1.PersistentVolumeClaim, error) {
	claim := &corev1.PersistentVolumeClaim{}
	return claim, from.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, claim)
}

func text(object fields, path ...string) string {
	value, _, _ := unstructured.NestedString(object, path...)
	return value
}

func mergePatch(patch fields) client.Patch {
	data, err := json.Marshal(patch)
	if err != nil {
		panic(err) // Patches hold only JSON types.
	}
	return client.RawPatch(types.MergePatchType, data)
}

// annotate names the uid, so that it never touches a successor of the same name.
func (s *simulator) annotate(ctx context.Context, object client.Object, changes fields) error {
	patch := mergePatch(fields{"metadata": fields{"uid": object.GetUID(), "annotations": changes}})
	if claim, ok := object.(*corev1.PersistentVolumeClaim); ok {
		// Decoding into the old value would keep the keys just removed.
		patched := &corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: claim.Name}}
		if err := s.client.Patch(ctx, patched, patch); err != nil {
			return err
		}
		*claim = *patched
		return nil
	}
	return s.client.Patch(ctx, object, patch)
}

// setStatus works whether or not the kind's CRD has a status subresource.
func (s *simulator) setStatus(ctx context.Context, object client.Object, status fields) error {
	patch := mergePatch(fields{"status": status})
	if err := s.client.Status().Patch(ctx, object, patch); client.IgnoreNotFound(err) != nil || err == nil {
		return err
	}
	return s.client.Patch(ctx, object, patch)
}

func has(object metav1.Object, annotation string) bool {
	_, found := object.GetAnnotations()[annotation]
	return found
}

func ownedBy(owner metav1.Object, kind schema.GroupVersionKind) []metav1.OwnerReference {
	return []metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)}
}

func ownedByDataVolume(claim metav1.Object) bool {
	owner := metav1.GetControllerOf(claim)
	return owner != nil && owner.Kind == kindDataVolume
}

// revision orders versions of an object; the sandbox's etcd makes them numbers.
func revision(object metav1.Object) uint64 {
	number, _ := strconv.ParseUint(object.GetResourceVersion(), 10, 64)
	return number
}

// consumer returns a live pod, not one of CDI's, that mounts the claim for writing.
func (s *simulator) consumer(ctx context.Context, namespace, claim string) (*corev1.Pod, bool) {
	var pods corev1.PodList
	if s.cache.List(ctx, &pods, client.InNamespace(namespace)) != nil {
		return nil, false
	}
	mounts := func(volume corev1.Volume) bool {
		source := volume.PersistentVolumeClaim
		return source != nil && source.ClaimName == claim && !source.ReadOnly
	}
	for i := range pods.Items {
		pod := &pods.Items[i]
		ended := pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
		if !ended && pod.Labels["app"] != workerApp && slices.ContainsFunc(pod.Spec.Volumes, mounts) {
			return pod, true
		}
	}
	return nil, false
}

func pause(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(duration):
		return nil
	}
}

// await polls quickly at first, and lazily once the wait turns out to be long.
func await(ctx context.Context, done func() bool) error {
	for delay := time.Millisecond; !done(); delay = min(delay*5/4, 250*time.Millisecond) {
		if err := pause(ctx, delay); err != nil {
			return err
		}
	}
	return nil
}

// inOrder runs steps until one fails.
func inOrder(ctx context.Context, steps ...func(context.Context) error) error {
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}
