package virt

import (
	"strings"

	kubevirtv1 "kubevirt.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/object"
)

// AwaitsConsumer reports whether CDI fills a DataVolume only once a pod uses it.
func AwaitsConsumer(dataVolume object.Object) bool {
	phase := cdiv1.DataVolumePhase(dataVolume.String("status", "phase"))
	return phase == cdiv1.WaitForFirstConsumer || phase == cdiv1.PendingPopulation
}

// WasRestored reports whether a VM has ever been restored, or was made by a clone.
func WasRestored(vm object.Object) bool { return vm.Annotation(LastRestore) != "" }

// RestoredBy reports whether the restore of that name was the last to write a VM.
func RestoredBy(vm object.Object, restore string) bool {
	return strings.HasPrefix(vm.Annotation(LastRestore), restore+"-")
}

// MadeByRestore reports whether a PVC has the annotation that KubeVirt gives to those which it restores.
func MadeByRestore(pvc object.Object) bool { return pvc.Annotation(RestoreName) != "" }

// MidMove reports whether a VM's conditions show a storage migration that has not copied all the data.
func MidMove(vm object.Object) bool {
	return vm.Condition(string(kubevirtv1.VirtualMachineInstanceVolumesChange)).True() || AwaitsRecovery(vm)
}

// AwaitsRecovery reports whether the guest has ended during a storage migration. KubeVirt then waits for the old disks to be put back.
func AwaitsRecovery(vm object.Object) bool {
	return vm.Condition(string(kubevirtv1.VirtualMachineManualRecoveryRequired)).True()
}
