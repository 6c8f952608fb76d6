// Package storage knows claims and CDI's DataVolumes: what to create for a
// task, how that compares with what is stored, and what a wait should conclude.
// Only [Manager] talks to the cluster.
package storage

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/object"
)

// Annotations that tell CDI what to do with a claim.
const (
	annImportPrefix  = "cdi.kubevirt.io/storage.import."
	annImportSource  = annImportPrefix + "source"
	annEndpoint      = annImportPrefix + "endpoint"
	annUploadTarget  = "cdi.kubevirt.io/storage.upload.target"
	annCloneRequest  = "k8s.io/CloneRequest"
	annContentType   = "cdi.kubevirt.io/storage.contentType"
	annBindNow       = "cdi.kubevirt.io/storage.bind.immediate.requested"
	annAllowAdoption = "cdi.kubevirt.io/allowClaimAdoption"
)

// Annotations in which CDI and the scheduler report on a claim.
const (
	annPodPhase      = "cdi.kubevirt.io/storage.pod.phase"
	annPodReady      = "cdi.kubevirt.io/storage.pod.ready"
	annRestarts      = "cdi.kubevirt.io/storage.pod.restarts"
	annRunning       = "cdi.kubevirt.io/storage.condition.running"
	annSourceRunning = "cdi.kubevirt.io/storage.condition.source.running"
	annProgress      = "cdi.kubevirt.io/storage.populator.progress"
	annPrimeClaim    = "cdi.kubevirt.io/storage.populator.pvcPrime"
	annCreatedFor    = "cdi.kubevirt.io/createdForDataVolume"
	annCloneError    = "cdi.kubevirt.io/cloneError"
	annFatalError    = annImportPrefix + "fatalError"
	annImporterPod   = annImportPrefix + "importPodName"
	annSelectedNode  = "volume.kubernetes.io/selected-node"
)

// Volume is a claim and the DataVolume of the same name. Either may be missing.
type Volume struct {
	DataVolume, Claim object.Object
}

// Exists reports whether there is a claim or a DataVolume.
func (v Volume) Exists() bool { return v.DataVolume != nil || v.Claim != nil }

// Title names the DataVolume, or the claim if there is none.
func (v Volume) Title() string {
	if v.DataVolume != nil {
		return v.DataVolume.Title()
	}
	return v.Claim.Title()
}

// Bound reports whether the claim has storage behind it.
func (v Volume) Bound() bool { return v.claimPhase() == corev1.ClaimBound }

// Populated reports whether the claim holds the data of its source. Being bound
// says nothing about that: without a populator, CDI binds first and imports afterwards.
func (v Volume) Populated() bool {
	if !v.Bound() || v.leaving() {
		return false
	}
	transferred := v.podPhase() == corev1.PodSucceeded
	if v.DataVolume == nil {
		return transferred || !v.annotatedSource() && v.Claim.Get("spec", "dataSourceRef") != nil
	}
	// CDI replaces a deleted claim, and the phase says Succeeded for a moment longer.
	refilling := v.Claim.Annotation(annCreatedFor) == v.DataVolume.UID() && !transferred &&
		(annotated(v.Claim, annImportSource) || annotated(v.Claim, annUploadTarget))
	return v.phase() == cdiv1.Succeeded && !refilling
}

// TakesUpload reports whether the volume was made to be filled by an upload.
func (v Volume) TakesUpload() bool {
	if v.DataVolume != nil {
		return v.DataVolume.Get("spec", "source", "upload") != nil
	}
	return annotated(v.Claim, annUploadTarget) || v.Claim.String("spec", "dataSourceRef", "kind") == cdiv1.VolumeUploadSourceRef
}

// AwaitsUpload reports whether the upload server is ready for data.
func (v Volume) AwaitsUpload() bool {
	if v.DataVolume != nil {
		return v.phase() == cdiv1.UploadReady
	}
	return v.TakesUpload() && v.Claim.Annotation(annPodReady) == "true"
}

func (v Volume) hasSource() bool {
	return v.DataVolume != nil || v.annotatedSource() || v.Claim.Get("spec", "dataSourceRef") != nil
}

// filledByCDI is false for a source that Kubernetes or another populator serves, on which CDI's annotations have no effect.
func (v Volume) filledByCDI() bool {
	switch v.Claim.String("spec", "dataSourceRef", "kind") {
	case cdiv1.VolumeImportSourceRef, cdiv1.VolumeUploadSourceRef, cdiv1.VolumeCloneSourceRef:
		return true
	}
	return v.DataVolume != nil || v.annotatedSource()
}

func (v Volume) annotatedSource() bool {
	return annotated(v.Claim, annImportSource) || annotated(v.Claim, annEndpoint) ||
		annotated(v.Claim, annUploadTarget) || annotated(v.Claim, annCloneRequest)
}

// leaving reports whether either object is being deleted.
func (v Volume) leaving() bool {
	return v.DataVolume.Deleting() || v.Claim.Deleting() || v.DataVolume != nil && v.abandoned()
}

// abandoned reports whether the claim belongs to a DataVolume other than this one, and so awaits the garbage collector.
func (v Volume) abandoned() bool {
	owner := v.Claim.Owner(cluster.DataVolumes.Kind)
	return owner != nil && owner.String("uid") != v.DataVolume.UID()
}

// unclaimed reports whether the claim is pending with nothing under way that would bind it on a late-binding class.
func (v Volume) unclaimed() bool {
	started := annotated(v.Claim, annSelectedNode) || v.Claim.String("spec", "volumeName") != "" ||
		v.filledByCDI() && (annotated(v.Claim, annBindNow) || v.podPhase() != "")
	return v.claimPhase() == corev1.ClaimPending && !started
}

// cloneTarget names the temporary claim of a clone that goes through a populator, or is empty.
func (v Volume) cloneTarget() string {
	if v.Claim.String("spec", "dataSourceRef", "kind") != cdiv1.VolumeCloneSourceRef {
		return ""
	}
	return "tmp-pvc-" + v.Claim.UID()
}

func (v Volume) phase() cdiv1.DataVolumePhase {
	return cdiv1.DataVolumePhase(v.DataVolume.String("status", "phase"))
}

func (v Volume) claimPhase() corev1.PersistentVolumeClaimPhase {
	return corev1.PersistentVolumeClaimPhase(v.Claim.String("status", "phase"))
}

func (v Volume) podPhase() corev1.PodPhase { return corev1.PodPhase(v.Claim.Annotation(annPodPhase)) }

func (v Volume) className() string {
	return cmp.Or(v.Claim.String("spec", "storageClassName"), v.claimTemplate().String("storageClassName"))
}

// claimTemplate returns the DataVolume's description of its claim, in whichever of the two forms it has.
func (v Volume) claimTemplate() object.Object {
	if template := v.DataVolume.Map("spec", "storage"); template != nil {
		return template
	}
	return v.DataVolume.Map("spec", "pvc")
}

// running returns how the worker pod stands. The DataVolume's condition is a copy of the claim's annotations.
func (v Volume) running() object.Condition {
	if v.DataVolume != nil {
		return v.DataVolume.Condition(string(cdiv1.DataVolumeRunning))
	}
	return object.Condition{Reason: v.Claim.Annotation(annRunning + ".reason"), Message: v.Claim.Annotation(annRunning + ".message")}
}

func (v Volume) restarts() int64 {
	onClaim, _ := strconv.ParseInt(v.Claim.Annotation(annRestarts), 10, 64)
	return max(onClaim, v.DataVolume.Int("status", "restartCount"))
}

func (v Volume) progress() string {
	return cmp.Or(v.DataVolume.String("status", "progress"), v.Claim.Annotation(annProgress), "N/A")
}

func (v Volume) percent() float64 {
	percent, _ := strconv.ParseFloat(strings.TrimSuffix(v.progress(), "%"), 64)
	return percent
}

// annotated goes by presence alone, as CDI does.
func annotated(o object.Object, key string) bool {
	return o.Get("metadata", "annotations", key) != nil
}
