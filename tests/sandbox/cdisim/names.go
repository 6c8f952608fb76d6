package cdisim

import "k8s.io/apimachinery/pkg/runtime/schema"

const (
	cdiGroup     = "cdi.kubevirt.io"
	cdiNamespace = "cdi"
	cdiPrefix    = cdiGroup + "/"
	workerApp    = "containerized-data-importer"
)

// Annotations of CDI and Kubernetes.
const (
	annAllowAdoption  = cdiPrefix + "allowClaimAdoption"
	annCreatedFor     = cdiPrefix + "createdForDataVolume"
	annPopulatedFor   = cdiPrefix + "storage.populatedFor"
	annUsePopulator   = cdiPrefix + "storage.usePopulator"
	annBindNow        = cdiPrefix + "storage.bind.immediate.requested"
	annContentType    = cdiPrefix + "storage.contentType"
	annPreallocation  = cdiPrefix + "storage.preallocation.requested"
	annPopulatorKind  = cdiPrefix + "storage.populator.kind"
	annPrime          = cdiPrefix + "storage.populator.pvcPrime"
	annProgress       = cdiPrefix + "storage.populator.progress"
	annPodPhase       = cdiPrefix + "storage.pod.phase"
	annPodReady       = cdiPrefix + "storage.pod.ready"
	annPodRestarts    = cdiPrefix + "storage.pod.restarts"
	annPodSchedulable = cdiPrefix + "storage.pod.schedulable"

	// Each condition has two companions, ending in .reason and .message.
	annRunning       = cdiPrefix + "storage.condition.running"
	annSourceRunning = cdiPrefix + "storage.condition.source.running"
	annBound         = cdiPrefix + "storage.condition.bound"

	annImportSource    = cdiPrefix + "storage.import.source"
	annImportEndpoint  = cdiPrefix + "storage.import.endpoint"
	annImportCreds     = cdiPrefix + "storage.import.secretName"
	annImportCerts     = cdiPrefix + "storage.import.certConfigMap"
	annImportChecksum  = cdiPrefix + "storage.import.checksum"
	annImportPod       = cdiPrefix + "storage.import.importPodName"
	annRequiresScratch = cdiPrefix + "storage.import.requiresScratch"
	annFatalError      = cdiPrefix + "storage.import.fatalError"

	annUploadTarget = cdiPrefix + "storage.upload.target"
	annUploadPod    = cdiPrefix + "storage.uploadPodName"

	annCloneRequest    = "k8s.io/CloneRequest"
	annCloneOf         = "k8s.io/CloneOf"
	annCloneGrant      = cdiPrefix + "storage.clone.token"
	annLongCloneGrant  = cdiPrefix + "storage.extended.clone.token"
	annClonePod        = cdiPrefix + "storage.sourceClonePodName"
	annClonePhase      = cdiPrefix + "clonePhase"
	annCloneType       = cdiPrefix + "cloneType"
	annCloneError      = cdiPrefix + "cloneError"
	annCloneFallback   = cdiPrefix + "cloneFallbackReason"
	annSourceNamespace = cdiPrefix + "dataSourceNamespace"

	annSelectedNode     = "volume.kubernetes.io/selected-node"
	annProvisionedBy    = "pv.kubernetes.io/provisioned-by"
	annDefaultClass     = "storageclass.kubernetes.io/is-default-class"
	annDefaultVirtClass = "storageclass.kubevirt.io/is-default-virt-class"

	labelApplyProfile = cdiPrefix + "applyStorageProfile"
)

const (
	kindDataVolume   = "DataVolume"
	kindDataSource   = "DataSource"
	kindProfile      = "StorageProfile"
	kindImportSource = "VolumeImportSource"
	kindUploadSource = "VolumeUploadSource"
	kindCloneSource  = "VolumeCloneSource"
	kindClaim        = "PersistentVolumeClaim"
	kindSnapshot     = "VolumeSnapshot"
)

// Annotations are strings, so CDI spells its booleans out.
const (
	yes = "true"
	no  = "false"
)

func cdiKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: cdiGroup, Version: "v1beta1", Kind: kind}
}

func snapshotKind(kind string) schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: "snapshot.storage.k8s.io", Version: "v1", Kind: kind}
}
