package vmspec

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/kube/object"
)

// vmPlaceholder stands for the VM's name in that of a disk, so that one description gives each VM a disk of its own.
const vmPlaceholder = "{vm}"

// VolumeName makes a name for a PVC's volume, which may have no dots and at most 63 characters.
func VolumeName(pvc string) string {
	if len(validation.IsDNS1123Label(pvc)) == 0 {
		return pvc
	}
	const kept = 54
	sum := sha256.Sum256([]byte(pvc))
	return fmt.Sprintf("%s-%x", strings.ReplaceAll(pvc[:min(len(pvc), kept)], ".", "-"), sum[:4])
}

func withVMName(name, vm string) string { return strings.ReplaceAll(name, vmPlaceholder, vm) }

// fillVMName puts the VM's name in place of the placeholder in an item of a list.
func fillVMName(list namedList, item object.Object, vm string) {
	paths := [][]string{{"metadata", "name"}}
	for source, key := range pvcKeys() {
		paths = append(paths, []string{source, key})
	}
	for _, path := range paths {
		if name := item.String(path...); strings.Contains(name, vmPlaceholder) {
			item.Set(withVMName(name, vm), path...)
		}
	}
	if name := item.String("name"); strings.Contains(name, vmPlaceholder) && (list == volumes || list == disks) {
		item["name"] = VolumeName(withVMName(name, vm))
	}
}

// fillVMNames is fillVMName for all the disks of a patch.
func fillVMNames(patch object.Object, vm string) {
	for _, list := range []namedList{templates, volumes, disks} {
		for _, item := range list.items(patch) {
			fillVMName(list, item, vm)
		}
	}
}

// checkName fails unless an item of the list could have that name.
func (b *builder) checkName(option string, list namedList, name string) {
	var err error
	switch list {
	case templates:
		err = object.Subdomain.Check(name, "a DataVolume")
	case disks:
		err = object.Label.Check(name, "a disk")
	default:
	}
	if err != nil {
		b.fail("%s.name: %v", option, err)
	}
}
