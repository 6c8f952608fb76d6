package cdisim

import (
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/sandbox/client"
)

// copiedToTarget says which annotations of a temporary claim reach the target.
func copiedToTarget(work verb, annotation string) bool {
	if strings.HasPrefix(annotation, annRunning) || annotation == annPodRestarts || strings.HasPrefix(annotation, knobPrefix) {
		return true
	}
	return work != verbClone && (strings.HasPrefix(annotation, cdiPrefix+"storage.pod.") || annotation == annFatalError)
}

// awaitSource waits, in silence as CDI does, for the object that the claim's dataSourceRef names.
func (t *transfer) awaitSource(ctx context.Context) error {
	reference, originNamespace := t.target.Spec.DataSourceRef, t.target.Namespace
	if has(t.target, annSourceNamespace) {
		originNamespace = t.target.Annotations[annSourceNamespace]
	}
	return await(ctx, func() bool {
		source, err := read(ctx, t.cache, cdiKind(reference.Kind), t.target.Namespace, reference.Name)
		t.request = sourceAnnotations(source, originNamespace)
		return err == nil
	})
}

func (t *transfer) temporaryName() string {
	if verbOf(t.target) == verbClone {
		return "tmp-pvc-" + string(t.target.UID)
	}
	return "prime-" + string(t.target.UID)
}

// createWorkClaim makes a populator's temporary claim. On the direct path there is none.
func (t *transfer) createWorkClaim(ctx context.Context) error {
	if !usesPopulator(t.target) {
		return nil
	}
	annotations := map[string]string{annBindNow: "", annPopulatorKind: t.target.Spec.DataSourceRef.Kind}
	maps.Copy(annotations, t.request)
	for _, inherited := range []string{annContentType, annPreallocation, annSelectedNode} {
		if has(t.target, inherited) {
			annotations[inherited] = t.target.Annotations[inherited]
		}
	}
	work := &corev1.PersistentVolumeClaim{Spec: *t.target.Spec.DeepCopy(), ObjectMeta: metav1.ObjectMeta{
		Namespace: t.target.Namespace, Name: t.temporaryName(), Labels: cdiLabels(), Annotations: annotations,
		OwnerReferences: ownedBy(t.target, corev1.SchemeGroupVersion.WithKind(kindClaim)),
	}}
	work.Spec.DataSource, work.Spec.DataSourceRef = nil, nil
	err := t.client.Create(ctx, work)
	if apierrors.IsAlreadyExists(err) {
		work, err = readClaim(ctx, t.live, work.Namespace, work.Name)
	}
	if exceedsQuota(err) {
		t.warn(ctx, t.target, "ErrCreatingPVCPrime", err.Error())
	}
	if err != nil {
		return err
	}
	t.work = work
	if verbOf(t.target) == verbClone {
		return nil
	}
	t.inform(ctx, t.target, "CreatedPVCPrimeSuccessfully", "PVC Prime created successfully")
	return t.reportOnTarget(ctx, fields{annPrime: work.Name, annPodRestarts: nil})
}

// raceProvisioner leaves the harmless warning of two controllers writing the temporary claim at once.
func (t *transfer) raceProvisioner(ctx context.Context) error {
	if t.work == t.target || verbOf(t.target) != verbImport {
		return nil
	}
	message := fmt.Sprintf("Error saving claim: Operation cannot be fulfilled on persistentvolumeclaims %q: "+
		"the object has been modified; please apply your changes to the latest version and try again", t.work.Name)
	t.warnOfWork(ctx, "ProvisioningFailed", message)
	if !t.behaves(Noisy) {
		return nil
	}
	return t.reportOnTarget(ctx, condition(annBound, false, reasonPending, message))
}

// handOver moves the filled volume to the target, after the DataVolume has already said Succeeded.
func (t *transfer) handOver(ctx context.Context) error {
	work, err := readClaim(ctx, t.live, t.target.Namespace, t.temporaryName())
	if err != nil {
		return client.IgnoreNotFound(err)
	}
	volume := &corev1.PersistentVolume{ObjectMeta: metav1.ObjectMeta{Name: work.Spec.VolumeName}}
	owner := fields{"name": t.target.Name, "uid": t.target.UID, "resourceVersion": nil}
	if err := t.client.Patch(ctx, volume, mergePatch(fields{"spec": fields{"claimRef": owner}})); err != nil {
		return err
	}
	if err := t.awaitBound(ctx, t.target); err != nil {
		return err
	}
	if has(t.target, annBound) {
		if err := t.reportOnTarget(ctx, withoutCondition(annBound)); err != nil {
			return err
		}
	}
	if reference := t.target.Spec.DataSourceRef; ownedByDataVolume(t.target) {
		if err := t.client.Delete(ctx, newObject(cdiKind(reference.Kind), t.target.Namespace, reference.Name)); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	// Any write makes the controller manager look at the temporary claim, call it Lost and warn ClaimMisbound.
	if err := t.annotate(ctx, work, fields{annBindNow: nil}); err != nil {
		return err
	}
	deadline := time.Now().Add(5 * time.Second)
	if err := await(ctx, func() bool {
		cached, err := readClaim(ctx, t.cache, work.Namespace, work.Name)
		return err != nil || cached.Status.Phase == corev1.ClaimLost || time.Now().After(deadline)
	}); err != nil {
		return err
	}
	return client.IgnoreNotFound(t.client.Delete(ctx, work))
}
