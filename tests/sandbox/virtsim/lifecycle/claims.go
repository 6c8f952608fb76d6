package lifecycle

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	v1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/reconcile"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

const (
	byClaim = "claim"
	byVMI   = "vmi"
)

var (
	dataVolumeKind = cdiv1.SchemeGroupVersion.WithKind("DataVolume")

	volumesPaths = map[schema.GroupVersionKind][]string{
		v1.VirtualMachineGroupVersionKind:         {"spec", "template", "spec", "volumes"},
		v1.VirtualMachineInstanceGroupVersionKind: {"spec", "volumes"},
	}
)

// storage is what stands behind a volume that names a claim or a DataVolume. Either may be missing.
type storage struct {
	volume     v1.Volume
	name       string
	claim      *corev1.PersistentVolumeClaim
	dataVolume *cdiv1.DataVolume
}

func (s storage) bound() bool {
	return s.claim != nil && s.claim.Status.Phase == corev1.ClaimBound
}

func (s storage) filled() bool {
	return s.dataVolume == nil || s.dataVolume.Status.Phase == cdiv1.Succeeded
}

// parked reports whether the DataVolume waits for a pod to use it.
func (s storage) parked() bool {
	return s.dataVolume != nil && (s.dataVolume.Status.Phase == cdiv1.WaitForFirstConsumer || s.dataVolume.Status.Phase == cdiv1.PendingPopulation)
}

func (s storage) failing() bool {
	if s.dataVolume == nil {
		return false
	}
	return s.dataVolume.Status.Phase == cdiv1.Failed || slices.ContainsFunc(s.dataVolume.Status.Conditions, func(c cdiv1.DataVolumeCondition) bool {
		return c.Type == cdiv1.DataVolumeRunning && c.Status == corev1.ConditionFalse && (c.Reason == "Error" || c.Reason == "ImagePullFailed")
	})
}

func (c *controller) storageOf(ctx context.Context, namespace string, volumes []v1.Volume) ([]storage, error) {
	var all []storage
	for _, volume := range volumes {
		if name := virt.ClaimName(volume); name != "" {
			found, err := c.findStorage(ctx, client.ObjectKey{Namespace: namespace, Name: name})
			if err != nil {
				return nil, err
			}
			found.volume = volume
			all = append(all, found)
		}
	}
	return all, nil
}

func (c *controller) findStorage(ctx context.Context, key client.ObjectKey) (storage, error) {
	found := storage{name: key.Name, claim: &corev1.PersistentVolumeClaim{}}
	if err := c.Client.Get(ctx, key, found.claim); apierrors.IsNotFound(err) {
		found.claim = nil
	} else if err != nil {
		return found, err
	}
	raw := host.Object(dataVolumeKind)
	if err := c.Client.Get(ctx, key, raw); err != nil {
		return found, client.IgnoreNotFound(err)
	}
	found.dataVolume = &cdiv1.DataVolume{}
	return found, runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, found.dataVolume)
}

func (c *controller) index(ctx context.Context) error {
	for kind, path := range volumesPaths {
		err := c.Cache.IndexField(ctx, host.Object(kind), byClaim, func(obj client.Object) []string {
			return claimNames(obj.(*unstructured.Unstructured), path)
		})
		if err != nil {
			return err
		}
	}
	return c.Cache.IndexField(ctx, &corev1.Pod{}, byVMI, func(pod client.Object) []string {
		if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
			return []string{string(owner.UID)}
		}
		return nil
	})
}

func claimNames(obj *unstructured.Unstructured, volumesPath []string) []string {
	field, _, _ := unstructured.NestedFieldNoCopy(obj.Object, volumesPath...)
	volumes, _ := field.([]any)
	var names []string
	for _, item := range volumes {
		volume, _ := item.(map[string]any)
		for _, path := range [][]string{{"persistentVolumeClaim", "claimName"}, {"dataVolume", "name"}} {
			if name, found, _ := unstructured.NestedString(volume, path...); found {
				names = append(names, name)
			}
		}
	}
	return names
}

func (c *controller) claimUsers(ctx context.Context, claim client.Object) []reconcile.Request {
	var requests []reconcile.Request
	for kind := range volumesPaths {
		users := &unstructured.UnstructuredList{}
		users.SetGroupVersionKind(kind)
		// Listing an indexed informer fails only at shutdown.
		_ = c.Client.List(ctx, users, client.InNamespace(claim.GetNamespace()), client.MatchingFields{byClaim: claim.GetName()})
		for _, user := range users.Items {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKeyFromObject(&user)})
		}
	}
	return requests
}
