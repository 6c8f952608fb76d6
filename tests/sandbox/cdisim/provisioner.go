package cdisim

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

// recheck is the delay before looking again at something that no watch reports.
const recheck = 250 * time.Millisecond

// reconcileStorage stands in for a storage driver. Binding is left to the real controller manager.
func (s *simulator) reconcileStorage(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	claim, err := readClaim(ctx, s.cache, request.Namespace, request.Name)
	if err != nil || claim.DeletionTimestamp != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	class := s.class(ctx, claim.Spec.StorageClassName)
	switch {
	case class == nil:
		return reconcile.Result{RequeueAfter: time.Second}, nil
	case !simulated(class.Provisioner):
		return reconcile.Result{}, nil
	case claim.Spec.VolumeName == "":
		return s.provision(ctx, claim, class)
	case claim.Status.Phase == corev1.ClaimBound && requested(&claim.Spec) > claim.Status.Capacity.Storage().Value():
		return reconcile.Result{}, s.resize(ctx, claim)
	}
	return reconcile.Result{}, nil
}

func (s *simulator) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim, class *storagev1.StorageClass) (reconcile.Result, error) {
	if bindsLate(class) && !has(claim, annSelectedNode) {
		return reconcile.Result{}, nil
	}
	if source := claim.Spec.DataSourceRef; source != nil {
		if source.Kind != kindClaim && source.Kind != kindSnapshot {
			return reconcile.Result{}, nil // A populator brings the volume.
		}
		origin := cloneOrigin{snapshot: source.Kind == kindSnapshot, namespace: claim.Namespace, name: source.Name}
		if _, err := s.inspect(ctx, origin); err != nil {
			s.warn(ctx, claim, "ProvisioningFailed", "failed to provision volume: "+err.Error())
			return reconcile.Result{RequeueAfter: time.Second}, nil //nolint:nilerr // The event reports it.
		}
	}
	if class.Provisioner == driverFull {
		s.warn(ctx, claim, "ProvisioningFailed", "failed to provision volume: pool is full")
		return reconcile.Result{}, nil
	}
	name := "pvc-" + string(claim.UID)
	if s.cache.Get(ctx, client.ObjectKey{Name: name}, &corev1.PersistentVolume{}) == nil {
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreAlreadyExists(s.client.Create(ctx, &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{annProvisionedBy: class.Provisioner}},
		Spec: corev1.PersistentVolumeSpec{
			Capacity:    corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()},
			AccessModes: claim.Spec.AccessModes, VolumeMode: claim.Spec.VolumeMode, StorageClassName: class.Name,
			PersistentVolumeReclaimPolicy: ptr.Deref(class.ReclaimPolicy, corev1.PersistentVolumeReclaimDelete),
			PersistentVolumeSource: corev1.PersistentVolumeSource{
				CSI: &corev1.CSIPersistentVolumeSource{Driver: class.Provisioner, VolumeHandle: name},
			},
			ClaimRef: &corev1.ObjectReference{APIVersion: "v1", Kind: kindClaim, Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID},
		},
	}))
}

func claimsOfPod(_ context.Context, object client.Object) []reconcile.Request {
	pod, ok := object.(*corev1.Pod)
	if !ok || pod.Labels["app"] == workerApp {
		return nil
	}
	var requests []reconcile.Request
	for _, volume := range pod.Spec.Volumes {
		if source := volume.PersistentVolumeClaim; source != nil {
			requests = append(requests, reconcile.Request{NamespacedName: client.ObjectKey{Namespace: pod.Namespace, Name: source.ClaimName}})
		}
	}
	return requests
}

// resize moves an expansion one step on; each write brings the next call.
func (s *simulator) resize(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	enter := func(state corev1.PersistentVolumeClaimConditionType, message string) error {
		if slices.ContainsFunc(claim.Status.Conditions, func(c corev1.PersistentVolumeClaimCondition) bool { return c.Type == state }) {
			return nil
		}
		claim.Status.Conditions = append(claim.Status.Conditions, corev1.PersistentVolumeClaimCondition{
			Type: state, Status: corev1.ConditionTrue, Message: message, LastTransitionTime: metav1.Now(),
		})
		return s.client.Status().Update(ctx, claim)
	}
	_, mounted := s.consumer(ctx, claim.Namespace, claim.Name)
	switch {
	case len(claim.Status.Conditions) == 0:
		return enter(corev1.PersistentVolumeClaimResizing, "")
	case behaves(claim, ResizeError):
		const message = "failed to expand pvc: pool is full"
		s.warn(ctx, claim, "VolumeResizeFailed", message)
		return enter(corev1.PersistentVolumeClaimControllerResizeError, message)
	case behaves(claim, ResizeOffline) && !mounted:
		return enter(corev1.PersistentVolumeClaimFileSystemResizePending,
			"Waiting for user to (re-)start a pod to finish file system resize of volume on node.")
	}
	capacity := corev1.ResourceList{corev1.ResourceStorage: *claim.Spec.Resources.Requests.Storage()}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: claim.Spec.VolumeName}}
	if err := s.client.Patch(ctx, volume, mergePatch(fields{"spec": fields{"capacity": capacity}})); err != nil {
		return err
	}
	claim.Status.Capacity, claim.Status.Conditions = capacity, nil
	return s.client.Status().Update(ctx, claim)
}

// reconcileVolume deletes the volumes of deleted claims.
func (s *simulator) reconcileVolume(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	volume := &corev1.PersistentVolume{}
	err := s.cache.Get(ctx, request.NamespacedName, volume)
	if err == nil && volume.Status.Phase == corev1.VolumeReleased && volume.DeletionTimestamp == nil &&
		simulated(volume.Annotations[annProvisionedBy]) && volume.Spec.PersistentVolumeReclaimPolicy == corev1.PersistentVolumeReclaimDelete {
		err = s.client.Delete(ctx, volume, client.Preconditions{ResourceVersion: &volume.ResourceVersion})
	}
	if apierrors.IsNotFound(err) {
		err = nil
	}
	return reconcile.Result{}, err
}
