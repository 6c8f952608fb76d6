package vm

import (
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/manifest"
	"virtgo.kubevirt/internal/object"
)

// readDefinition returns the one VirtualMachine in the definition option, or nil if that is not given.
func readDefinition(definition any) (object.Object, error) {
	if definition == nil {
		return nil, nil //nolint:nilnil // a nil Object is a missing one
	}
	objects, err := manifest.Objects(definition)
	if err != nil {
		return nil, fmt.Errorf("cannot read definition: %w", err)
	}
	if len(objects) != 1 {
		return nil, fmt.Errorf("definition must hold one VirtualMachine, but holds %d objects; kubevirt_resource applies a bundle", len(objects))
	}
	vm := object.Object(objects[0])
	apiVersion, kind := vm.String("apiVersion"), vm.Kind()
	if kind != "" && kind != cluster.VirtualMachines.Kind || apiVersion != "" && !strings.HasPrefix(apiVersion, "kubevirt.io/") {
		return nil, fmt.Errorf("definition must be a VirtualMachine of kubevirt.io, not %s; kubevirt_resource applies other kinds",
			strings.TrimSpace(apiVersion+" "+kind))
	}
	return vm, nil
}

// asPatch returns what a manifest says about a VM, without its identity, its status and the server's bookkeeping.
func asPatch(vm object.Object) object.Object {
	patch := object.Object{}
	for key, value := range vm {
		if key != "apiVersion" && key != "kind" && value != nil {
			patch.Set(value, key)
		}
	}
	manifest.StripServerFields(patch)
	for _, key := range []string{"name", "namespace", "generateName"} {
		patch.Remove("metadata", key)
	}
	return patch
}
