package vmspec

import (
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/kube/manifest"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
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
	if kind != "" && kind != virt.VMs.Kind || apiVersion != "" && !strings.HasPrefix(apiVersion, "kubevirt.io/") {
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
	virt.StripServerFields(patch)
	for _, key := range []string{"name", "namespace", "generateName"} {
		patch.Remove("metadata", key)
	}
	return patch
}
