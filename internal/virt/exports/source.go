// Package exports knows VirtualMachineExports: which disk a task means, how an export stands, and where it serves that disk.
package exports

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/ownership"
)

// Disks maps the names of a VM's volumes to their PVCs.
type Disks map[string]string

// OfVM returns a VM's volumes that have a PVC.
func OfVM(vm object.Object) Disks {
	disks := Disks{}
	for _, volume := range vm.Items("spec", "template", "spec", "volumes") {
		for _, pvc := range ownership.Mounted([]object.Object{volume}) {
			disks[volume.String("name")] = pvc
		}
	}
	return disks
}

// OfSnapshot returns the volumes in a VirtualMachineSnapshotContent.
func OfSnapshot(content object.Object) Disks {
	disks := Disks{}
	for _, backup := range content.Items("spec", "volumeBackups") {
		if backup.String("volumeSnapshotName") != "" {
			disks[backup.String("volumeName")] = backup.String("persistentVolumeClaim", "metadata", "name")
		}
	}
	return disks
}

// Pick returns the PVC of a volume, which may go unnamed if it is the only one.
func (d Disks) Pick(volume string) (string, error) {
	names := slices.Sorted(maps.Keys(d))
	switch {
	case len(d) == 0:
		return "", errors.New("it has no volume on a PVC; a container disk cannot be exported")
	case volume == "" && len(d) == 1:
		return d[names[0]], nil
	case volume == "":
		return "", fmt.Errorf("it has several volumes; set volume to one of: %s", strings.Join(names, ", "))
	case d[volume] == "":
		return "", fmt.Errorf("it has no volume %s on a PVC; set volume to one of: %s", volume, strings.Join(names, ", "))
	default:
		return d[volume], nil
	}
}

// Holder names the guest or pod that keeps a PVC from being exported, or returns "". Pods that
// end by themselves are waited for: those of CDI, of other exports, and of the VM that is stopping.
func Holder(pvc string, pods []object.Object, stopping string) string {
	for _, pod := range pods {
		phase, guest := pod.String("status", "phase"), pod.Owner(virt.VMIs.Kind).String("name")
		switch {
		case !slices.Contains(ownership.Mounted(pod.Items("spec", "volumes")), pvc):
		case pod.Deleting() || phase == "Succeeded" || phase == "Failed":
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
