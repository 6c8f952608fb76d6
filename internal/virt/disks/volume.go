// Package disks knows PVCs and CDI's DataVolumes: what to create for a task, how
// that compares with what is stored, and what a wait should conclude.
package disks

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// Annotations that tell CDI what to do with a PVC.
const (
	annImportPrefix  = "cdi.kubevirt.io/storage.import."
	annImportSource  = annImportPrefix + "source"
	annEndpoint      = annImportPrefix + "endpoint"
	annUploadTarget  = "cdi.kubevirt.io/storage.upload.target"
	annCloneRequest  = "k8s.io/CloneRequest"
	annContentType   = virt.ContentType
	annBindNow       = "cdi.kubevirt.io/storage.bind.immediate.requested"
	annAllowAdoption = "cdi.kubevirt.io/allowClaimAdoption"
)

// Annotations in which CDI and the scheduler report on a PVC.
const (
	annPodReady      = "cdi.kubevirt.io/storage.pod.ready"
	annRestarts      = "cdi.kubevirt.io/storage.pod.restarts"
	annRunning       = "cdi.kubevirt.io/storage.condition.running"
	annSourceRunning = "cdi.kubevirt.io/storage.condition.source.running"
	annProgress      = "cdi.kubevirt.io/storage.populator.progress"
	AnnPrimePVC      = "cdi.kubevirt.io/storage.populator.pvcPrime"
	annCreatedFor    = "cdi.kubevirt.io/createdForDataVolume"
	annCloneError    = "cdi.kubevirt.io/cloneError"
	annFatalError    = annImportPrefix + "fatalError"
	AnnImporterPod   = annImportPrefix + "importPodName"
	annSelectedNode  = "volume.kubernetes.io/selected-node"
)

// Volume is a PVC and the DataVolume of the same name. Either may be missing.
type Volume struct {
	DataVolume, PVC object.Object
}

// Exists reports whether there is a PVC or a DataVolume.
func (v Volume) Exists() bool { return v.DataVolume != nil || v.PVC != nil }

// Title names the DataVolume, or the PVC if there is none.
func (v Volume) Title() string {
	if v.DataVolume != nil {
		return v.DataVolume.Title()
	}
	return v.PVC.Title()
}

// Bound reports whether the PVC has storage behind it.
func (v Volume) Bound() bool { return v.pvcPhase() == corev1.ClaimBound }

// Populated reports whether the PVC holds the data of its source. Being bound
// says nothing about that: without a populator, CDI binds first and imports afterwards.
func (v Volume) Populated() bool {
	if !v.Bound() || v.leaving() {
		return false
	}
	transferred := v.podPhase() == corev1.PodSucceeded
	if v.DataVolume == nil {
		return transferred || !v.annotatedSource() && v.PVC.Get("spec", "dataSourceRef") != nil
	}
	// CDI replaces a deleted PVC, and the phase says Succeeded for a moment longer.
	refilling := v.PVC.Annotation(annCreatedFor) == v.DataVolume.UID() && !transferred &&
		(annotated(v.PVC, annImportSource) || annotated(v.PVC, annUploadTarget))
	return v.phase() == cdiv1.Succeeded && !refilling
}

// TakesUpload reports whether the volume was made to be filled by an upload.
func (v Volume) TakesUpload() bool {
	if v.DataVolume != nil {
		return v.DataVolume.Get("spec", "source", "upload") != nil
	}
	return annotated(v.PVC, annUploadTarget) || v.PVC.String("spec", "dataSourceRef", "kind") == cdiv1.VolumeUploadSourceRef
}

// AwaitsUpload reports whether the upload server is ready for data.
func (v Volume) AwaitsUpload() bool {
	if v.DataVolume != nil {
		return v.phase() == cdiv1.UploadReady
	}
	return v.TakesUpload() && v.PVC.Annotation(annPodReady) == "true"
}

func (v Volume) HasSource() bool {
	return v.DataVolume != nil || v.annotatedSource() || v.PVC.Get("spec", "dataSourceRef") != nil
}

// FilledByCDI is false for a source that Kubernetes or another populator serves, on which CDI's annotations have no effect.
func (v Volume) FilledByCDI() bool {
	switch v.PVC.String("spec", "dataSourceRef", "kind") {
	case cdiv1.VolumeImportSourceRef, cdiv1.VolumeUploadSourceRef, cdiv1.VolumeCloneSourceRef:
		return true
	}
	return v.DataVolume != nil || v.annotatedSource()
}

func (v Volume) annotatedSource() bool {
	return annotated(v.PVC, annImportSource) || annotated(v.PVC, annEndpoint) ||
		annotated(v.PVC, annUploadTarget) || annotated(v.PVC, annCloneRequest)
}

// leaving reports whether either object is being deleted.
func (v Volume) leaving() bool {
	return v.DataVolume.Deleting() || v.PVC.Deleting() || v.DataVolume != nil && v.Abandoned()
}

// Abandoned reports whether the PVC belongs to a DataVolume other than this one, and so awaits the garbage collector.
func (v Volume) Abandoned() bool {
	owner := v.PVC.Owner(virt.DataVolumes.Kind)
	return owner != nil && owner.String("uid") != v.DataVolume.UID()
}

// Unclaimed reports whether the PVC is pending with nothing under way that would bind it on a late-binding class.
func (v Volume) Unclaimed() bool {
	started := annotated(v.PVC, annSelectedNode) || v.PVC.String("spec", "volumeName") != "" ||
		v.FilledByCDI() && (annotated(v.PVC, annBindNow) || v.podPhase() != "")
	return v.pvcPhase() == corev1.ClaimPending && !started
}

// CloneTarget names the temporary PVC of a clone that goes through a populator, or is empty.
func (v Volume) CloneTarget() string {
	if v.PVC.String("spec", "dataSourceRef", "kind") != cdiv1.VolumeCloneSourceRef {
		return ""
	}
	return "tmp-pvc-" + v.PVC.UID()
}

func (v Volume) phase() cdiv1.DataVolumePhase {
	return cdiv1.DataVolumePhase(v.DataVolume.String("status", "phase"))
}

func (v Volume) pvcPhase() corev1.PersistentVolumeClaimPhase {
	return corev1.PersistentVolumeClaimPhase(v.PVC.String("status", "phase"))
}

func (v Volume) podPhase() corev1.PodPhase { return corev1.PodPhase(v.PVC.Annotation(virt.PodPhase)) }

func (v Volume) ClassName() string {
	return cmp.Or(v.PVC.String("spec", "storageClassName"), v.pvcTemplate().String("storageClassName"))
}

// pvcTemplate returns the DataVolume's description of its PVC, in whichever of the two forms it has.
func (v Volume) pvcTemplate() object.Object {
	if template := v.DataVolume.Map("spec", "storage"); template != nil {
		return template
	}
	return v.DataVolume.Map("spec", "pvc")
}

// running returns how the worker pod stands. The DataVolume's condition is a copy of the PVC's annotations.
func (v Volume) running() object.Condition {
	if v.DataVolume != nil {
		return v.DataVolume.Condition(string(cdiv1.DataVolumeRunning))
	}
	return object.Condition{Reason: v.PVC.Annotation(annRunning + ".reason"), Message: v.PVC.Annotation(annRunning + ".message")}
}

func (v Volume) Restarts() int64 {
	onPVC, _ := strconv.ParseInt(v.PVC.Annotation(annRestarts), 10, 64)
	return max(onPVC, v.DataVolume.Int("status", "restartCount"))
}

func (v Volume) progress() string {
	return cmp.Or(v.DataVolume.String("status", "progress"), v.PVC.Annotation(annProgress), "N/A")
}

func (v Volume) percent() float64 {
	percent, _ := strconv.ParseFloat(strings.TrimSuffix(v.progress(), "%"), 64)
	return percent
}

// annotated goes by presence alone, as CDI does.
func annotated(o object.Object, key string) bool {
	return o.Get("metadata", "annotations", key) != nil
}
