// Package exports knows VirtualMachineExports: what keeps a disk from being exported, how an export stands, and where it serves that disk.
package exports

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// OffersImage reports whether KubeVirt serves a PVC as a disk image, and not as a folder of files.
func OffersImage(pvc object.Object) bool {
	content, says := pvc.Map("metadata", "annotations")[virt.ContentType]
	return pvc.String("spec", "volumeMode") == "Block" || content == "kubevirt" || content == "" || !says && pvc.Owner(virt.DataVolumes.Kind) != nil
}

// Holder names the guest or pod that keeps a PVC from being exported, or returns "". Pods that
// end by themselves are waited for: those of CDI, of other exports, and of the VM that is stopping.
func Holder(pvc string, pods []object.Object, stopping string) string {
	for _, pod := range pods {
		guest := pod.Owner(virt.VMIs.Kind).String("name")
		switch {
		case !slices.Contains(ownership.Mounted(pod.Items("spec", "volumes")), pvc):
		case pod.Deleting() || pod.Finished():
		case pod.Label("app") == "containerized-data-importer" || pod.Owner(Resource.Kind) != nil:
		case guest != "" && guest != stopping:
			return "the running VM " + guest
		// The pod of a hot-plugged volume belongs to a launcher pod.
		case guest == "" && (stopping == "" || !strings.HasPrefix(pod.Owner(object.Pods.Kind).String("name"), "virt-launcher-"+stopping+"-")):
			return "the pod " + pod.Name()
		}
	}
	return ""
}
