package cdisim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

// dataVolume is read through the Go type and written as patches, since the CRD may be newer than the type.
type dataVolume struct {
	cdiv1.DataVolume
	raw    *unstructured.Unstructured
	origin cloneOrigin
}

func parseDataVolume(raw *unstructured.Unstructured) (*dataVolume, error) {
	volume := &dataVolume{raw: raw}
	return volume, runtime.DefaultUnstructuredConverter.FromUnstructured(raw.Object, &volume.DataVolume)
}

func (v *dataVolume) verb() verb {
	switch {
	case isClone(&v.Spec):
		return verbClone
	case v.Spec.Source != nil && v.Spec.Source.Upload != nil:
		return verbUpload
	}
	return verbImport
}

// volumeMemory is what the controller keeps between two calls for one DataVolume.
type volumeMemory struct {
	// written is the DataVolume after the last write, which the cache may not have yet.
	written *unstructured.Unstructured
	origin  cloneOrigin
	// mirrored is the revision of the claim that the status reflects.
	mirrored atomic.Uint64
}

func (s *simulator) reconcileDataVolume(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	raw, err := read(ctx, s.cache, cdiKind(kindDataVolume), request.Namespace, request.Name)
	if err != nil || raw.GetDeletionTimestamp() != nil {
		s.volumes.remove(request.NamespacedName)
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	memory := s.volumes.obtain(request.NamespacedName)
	if memory.written != nil && revision(memory.written) > revision(raw) {
		raw = memory.written
	}
	volume, err := parseDataVolume(raw)
	if err != nil {
		return reconcile.Result{}, reconcile.TerminalError(err)
	}
	volume.origin = memory.origin
	defer func() { memory.written, memory.origin = volume.raw, volume.origin }()

	claim, err := readClaim(ctx, s.cache, request.Namespace, request.Name)
	if apierrors.IsNotFound(err) {
		claim, err = readClaim(ctx, s.live, request.Namespace, request.Name)
	}
	if apierrors.IsNotFound(err) {
		result, err := s.createClaim(ctx, volume)
		return result, client.IgnoreNotFound(err)
	}
	if err == nil {
		err = s.followClaim(ctx, volume, claim)
	}
	if err == nil {
		memory.mirrored.Store(revision(claim))
	}
	return reconcile.Result{}, client.IgnoreNotFound(err)
}

func mayAdopt(volume metav1.Object, claim *corev1.PersistentVolumeClaim) bool {
	return volume.GetAnnotations()[annAllowAdoption] == yes || claim.Annotations[annPopulatedFor] == volume.GetName()
}

func (s *simulator) followClaim(ctx context.Context, volume *dataVolume, claim *corev1.PersistentVolumeClaim) error {
	switch {
	case metav1.IsControlledBy(claim, volume) && claim.DeletionTimestamp != nil:
		s.warn(ctx, volume.raw, "ErrResourceMarkedForDeletion", fmt.Sprintf("Resource %q marked for deletion", claim.Name))
		return nil
	case metav1.IsControlledBy(claim, volume):
		return s.publish(ctx, volume, s.statusFrom(ctx, volume, claim))
	case claim.DeletionTimestamp == nil && metav1.GetControllerOf(claim) == nil && mayAdopt(volume, claim):
		claim.OwnerReferences = append(claim.OwnerReferences, ownedBy(volume, cdiKind(kindDataVolume))...)
		if err := s.client.Update(ctx, claim); err != nil {
			return err
		}
		return s.annotate(ctx, volume.raw, fields{annUsePopulator: no})
	}
	// A predecessor's claim is in the way. CDI shows its conditions all the same, with no phase.
	status := volume.Status.DeepCopy()
	setConditions(status, claim)
	return s.publish(ctx, volume, status)
}

func (s *simulator) createClaim(ctx context.Context, volume *dataVolume) (reconcile.Result, error) {
	blocked := func(phase cdiv1.DataVolumePhase, reason, message string) (reconcile.Result, error) {
		return reconcile.Result{RequeueAfter: recheck}, s.publish(ctx, volume, statusWithoutClaim(volume, phase, reason, message))
	}
	spec, err := s.claimSpec(ctx, &volume.Spec)
	if err != nil {
		return blocked("", reasonClaimNotValid, err.Error())
	}
	if volume.verb() == verbClone {
		if err := s.sizeClone(ctx, volume, spec); errors.Is(err, errOriginNotReady) {
			return blocked(cdiv1.CloneScheduled, "CloneScheduled", volume.cloning("scheduled"))
		} else if err != nil {
			return blocked("", "CloneWithoutSource", err.Error())
		}
	}
	if err := s.choosePath(ctx, volume, spec); err != nil {
		return reconcile.Result{}, err
	}
	claim, source := volume.newClaim(spec)
	if source != nil {
		if err := s.client.Create(ctx, source); client.IgnoreAlreadyExists(err) != nil {
			return reconcile.Result{}, err
		}
	}
	err = s.client.Create(ctx, claim)
	switch {
	case exceedsQuota(err):
		return blocked(cdiv1.Pending, reasonQuota, err.Error())
	case apierrors.IsInvalid(err):
		return blocked("", reasonClaimNotValid, err.Error())
	}
	return reconcile.Result{}, client.IgnoreAlreadyExists(err)
}

func exceedsQuota(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "exceeded quota")
}

// sizeClone finds the origin, and takes its size if the DataVolume names none.
func (s *simulator) sizeClone(ctx context.Context, volume *dataVolume, spec *corev1.PersistentVolumeClaimSpec) (err error) {
	if volume.origin, err = s.originOf(ctx, volume.Namespace, &volume.Spec); err != nil {
		return err
	}
	origin, err := s.inspect(ctx, volume.origin)
	if err != nil || requested(spec) > 0 {
		return err
	}
	spec.Resources.Requests = storageOf(requested(origin))
	if !volume.origin.snapshot && !has(volume, annUsePopulator) {
		s.detectSize(ctx, volume)
	}
	return nil
}

// detectSize leaves the traces of CDI's size detection, in which it warns of its own pod.
func (s *simulator) detectSize(ctx context.Context, volume *dataVolume) {
	pod := workerPod(volume.origin.namespace, "size-detection-"+string(volume.UID), "size-detection-volume", volume.origin.name)
	if s.client.Create(ctx, pod) != nil {
		return
	}
	s.inform(ctx, volume.raw, "SizeDetectionPodCreated", "Size-detection pod created")
	s.warn(ctx, volume.raw, "CloneSourceInUse", inUseMessage(pod, volume.origin.name))
	_ = s.client.Delete(ctx, pod)
}

// choosePath records, once, whether a populator fills the claim.
func (s *simulator) choosePath(ctx context.Context, volume *dataVolume, spec *corev1.PersistentVolumeClaimSpec) error {
	changes := fields{}
	if !has(volume, annUsePopulator) {
		changes[annUsePopulator] = strconv.FormatBool(s.hasCSIDriver(ctx, s.class(ctx, spec.StorageClassName)))
	}
	if volume.verb() == verbClone && !has(volume, annCloneType) {
		changes[annCloneType] = "copy"
		if volume.origin.namespace != volume.Namespace {
			changes[annLongCloneGrant] = s.signer.sign(cloneGrant(volume.origin, 10*365*24*time.Hour))
		}
	}
	if len(changes) == 0 {
		return nil
	}
	err := cmp.Or(s.respellSize(ctx, volume), s.annotate(ctx, volume.raw, changes))
	volume.Annotations = volume.raw.GetAnnotations()
	return err
}

// respellSize turns 5120Mi into 5Gi, as CDI does when it writes a DataVolume back from its Go types.
func (s *simulator) respellSize(ctx context.Context, volume *dataVolume) error {
	for _, key := range []string{"pvc", "storage"} {
		given, _, _ := unstructured.NestedString(volume.raw.Object, "spec", key, "resources", "requests", "storage")
		if size, err := resource.ParseQuantity(given); err == nil && size.String() != given {
			return s.client.Patch(ctx, volume.raw, mergePatch(fields{"spec": fields{key: fields{"resources": fields{"requests": fields{"storage": size.String()}}}}}))
		}
	}
	return nil
}

// newClaim returns the claim and, on the populator path, the source object that it refers to.
func (v *dataVolume) newClaim(spec *corev1.PersistentVolumeClaimSpec) (*corev1.PersistentVolumeClaim, *unstructured.Unstructured) {
	claim := &corev1.PersistentVolumeClaim{Spec: *spec, ObjectMeta: metav1.ObjectMeta{
		Namespace: v.Namespace, Name: v.Name, OwnerReferences: ownedBy(v, cdiKind(kindDataVolume)),
		Labels: cdiLabels(), Annotations: maps.Clone(v.Annotations),
	}}
	maps.Copy(claim.Labels, v.Labels)
	claim.Annotations[annCreatedFor] = string(v.UID)
	claim.Annotations[annPodRestarts] = "0"
	claim.Annotations[annPreallocation] = strconv.FormatBool(ptr.Deref(v.Spec.Preallocation, false))
	claim.Annotations[annContentType] = string(cdiv1.DataVolumeKubeVirt)
	if v.Spec.ContentType != "" {
		claim.Annotations[annContentType] = string(v.Spec.ContentType)
	}
	if v.origin.namespace == v.Namespace {
		delete(claim.Annotations, annCloneGrant)
	}
	if v.Spec.Source == nil && v.Spec.SourceRef == nil {
		return claim, nil // Populated by something other than CDI.
	}
	source := v.populatorSource()
	if v.Annotations[annUsePopulator] != yes {
		maps.Copy(claim.Annotations, sourceAnnotations(source, v.origin.namespace))
		return claim, nil
	}
	if v.verb() == verbClone && v.origin.namespace != v.Namespace {
		claim.Annotations[annSourceNamespace] = v.origin.namespace
	}
	claim.Spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: ptr.To(cdiGroup), Kind: source.GetKind(), Name: source.GetName()}
	return claim, source
}

func cdiLabels() map[string]string {
	return map[string]string{
		"app": workerApp, "app.kubernetes.io/component": "storage", "app.kubernetes.io/managed-by": "cdi-controller",
		"alerts.k8s.io/KubePersistentVolumeFillingUp": "disabled",
	}
}
