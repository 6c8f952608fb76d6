package cdisim

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/reconcile"
)

// cloneOrigin is the claim or snapshot that a clone copies.
type cloneOrigin struct {
	snapshot        bool
	namespace, name string
}

func (o cloneOrigin) String() string { return o.namespace + "/" + o.name }

// missingOriginError words its absence as CDI does.
type missingOriginError cloneOrigin

func (m missingOriginError) Error() string {
	if m.snapshot {
		return fmt.Sprintf("The source snapshot %s doesn't exist", m.name)
	}
	return fmt.Sprintf("The source pvc %s doesn't exist", m.name)
}

var errOriginNotReady = errors.New("the source is not ready")

func isClone(spec *cdiv1.DataVolumeSpec) bool {
	return spec.SourceRef != nil || spec.Source != nil && (spec.Source.PVC != nil || spec.Source.Snapshot != nil)
}

// originOf follows a clone's source, through its DataSource if it has one.
func (s *simulator) originOf(ctx context.Context, namespace string, spec *cdiv1.DataVolumeSpec) (cloneOrigin, error) {
	switch {
	case spec.SourceRef != nil:
		if given := ptr.Deref(spec.SourceRef.Namespace, ""); given != "" {
			namespace = given
		}
		dataSource, err := read(ctx, s.live, cdiKind(kindDataSource), namespace, spec.SourceRef.Name)
		if err != nil {
			return cloneOrigin{}, err
		}
		return dataSourceOrigin(dataSource)
	case spec.Source.PVC != nil:
		return cloneOrigin{namespace: spec.Source.PVC.Namespace, name: spec.Source.PVC.Name}, nil
	default:
		return cloneOrigin{snapshot: true, namespace: spec.Source.Snapshot.Namespace, name: spec.Source.Snapshot.Name}, nil
	}
}

func dataSourceOrigin(dataSource *unstructured.Unstructured) (cloneOrigin, error) {
	for _, member := range []string{"pvc", "snapshot"} {
		source, found, _ := unstructured.NestedMap(dataSource.Object, "spec", "source", member)
		if !found {
			continue
		}
		origin := cloneOrigin{snapshot: member == "snapshot", namespace: text(source, "namespace"), name: text(source, "name")}
		if origin.namespace == "" {
			origin.namespace = dataSource.GetNamespace()
		}
		return origin, nil
	}
	return cloneOrigin{}, fmt.Errorf("empty source field in '%s'. DataSource may not be ready yet", dataSource.GetName())
}

// inspect returns the size and volume mode of an origin that is ready to be copied.
func (s *simulator) inspect(ctx context.Context, origin cloneOrigin) (*corev1.PersistentVolumeClaimSpec, error) {
	if origin.snapshot {
		snapshot, err := read(ctx, s.cache, snapshotKind(kindSnapshot), origin.namespace, origin.name)
		if err != nil {
			return nil, missingOriginError(origin)
		}
		size, err := resource.ParseQuantity(text(snapshot.Object, "status", "restoreSize"))
		if err != nil {
			return nil, errOriginNotReady
		}
		return &corev1.PersistentVolumeClaimSpec{Resources: corev1.VolumeResourceRequirements{Requests: storageOf(size.Value())}}, nil
	}
	claim, err := readClaim(ctx, s.cache, origin.namespace, origin.name)
	if err != nil {
		return nil, missingOriginError(origin)
	}
	if ownedByDataVolume(claim) {
		volume, err := read(ctx, s.cache, cdiKind(kindDataVolume), origin.namespace, origin.name)
		if err != nil || text(volume.Object, "status", "phase") != string(cdiv1.Succeeded) {
			return nil, errOriginNotReady
		}
	}
	return &claim.Spec, nil
}

func (s *simulator) reconcileDataSource(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	dataSource, err := read(ctx, s.cache, cdiKind(kindDataSource), request.Namespace, request.Name)
	if err != nil {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	status, reason, message := "True", "Ready", "DataSource is ready to be consumed"
	if origin, err := dataSourceOrigin(dataSource); err != nil {
		status, reason, message = "False", "NoSource", "No source PVC set"
	} else if _, err := s.inspect(ctx, origin); errors.Is(err, errOriginNotReady) {
		status, reason, message = "False", "Pending", "Source not ready"
	} else if err != nil {
		status, reason, message = "False", "NotFound", "PVC not found"
	}
	again := reconcile.Result{RequeueAfter: time.Second}
	source, _, _ := unstructured.NestedMap(dataSource.Object, "spec", "source")
	seen, _, _ := unstructured.NestedMap(dataSource.Object, "status", "source")
	if conditions, _, _ := unstructured.NestedSlice(dataSource.Object, "status", "conditions"); len(conditions) > 0 && equality.Semantic.DeepEqual(source, seen) {
		if ready, ok := conditions[0].(fields); ok && ready["reason"] == reason {
			return again, nil
		}
	}
	// The status is merged, so the member that the source had before has to be nulled.
	shown := fields{"pvc": source["pvc"], "snapshot": source["snapshot"]}
	return again, s.setStatus(ctx, dataSource, fields{"source": shown, "conditions": []fields{{
		"type": "Ready", "status": status, "reason": reason, "message": message,
		"lastTransitionTime": metav1.Now(), "lastHeartbeatTime": metav1.Now(),
	}}})
}

// reconcileSnapshot makes a VolumeSnapshot ready once its claim is bound on a class that has snapshots.
func (s *simulator) reconcileSnapshot(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	snapshot, err := read(ctx, s.cache, snapshotKind(kindSnapshot), request.Namespace, request.Name)
	if err != nil || text(snapshot.Object, "status", "restoreSize") != "" {
		return reconcile.Result{}, client.IgnoreNotFound(err)
	}
	claim, err := readClaim(ctx, s.cache, request.Namespace, text(snapshot.Object, "spec", "source", "persistentVolumeClaimName"))
	if apierrors.IsNotFound(err) || claim.Status.Phase != corev1.ClaimBound {
		return reconcile.Result{RequeueAfter: recheck}, nil
	}
	status := fields{"readyToUse": true, "restoreSize": claim.Status.Capacity.Storage().String(), "creationTime": metav1.Now()}
	if class := s.class(ctx, claim.Spec.StorageClassName); class == nil || class.Provisioner != driverCSI {
		status = fields{"readyToUse": false, "error": fields{"message": "cannot find default snapshot class"}}
	}
	return reconcile.Result{}, s.setStatus(ctx, snapshot, status)
}
