package vmspec

import (
	"errors"
	"fmt"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
)

// PickPersistent returns the persistent volume of that name, or without a name the only one. Its error follows the VM's name.
func PickPersistent(vm object.Object, name string) (object.Object, error) {
	var names []string
	for _, volume := range Volumes(vm) {
		if PVCOf(volume) != "" {
			names = append(names, volume.String("name"))
		}
	}
	switch {
	case names == nil:
		return nil, errors.New("has no persistent disk; what a guest writes to a container disk is not kept")
	case name == "" && len(names) == 1:
		return Volume(vm, names[0]), nil
	case name == "":
		return nil, fmt.Errorf("has several persistent volumes; give one of them as volume: %s", phrase.SomeOf(names))
	case !slices.Contains(names, name):
		return nil, fmt.Errorf("has no persistent volume %s, only %s", name, phrase.SomeOf(names))
	default:
		return Volume(vm, name), nil
	}
}
