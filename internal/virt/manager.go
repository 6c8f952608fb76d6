package virt

import "virtgo.kubevirt/internal/kube/object"

// OtherManager names what will undo a change to a stored object, or its deletion. It is empty if nothing will.
// fieldManager is the name under which we write.
func OtherManager(stored object.Object, deleted bool, fieldManager string) string {
	controller := stored.Controller()
	switch kind := controller.Kind(); {
	case controller == nil:
		return stored.GitOpsManager()
	// A playbook that made the reference is that controller, as in an Ansible operator.
	case stored.SetBy(fieldManager, "ownerReferences"):
		return ""
	// These owners only take the object with them when they go. But a VM replaces its VMI.
	case kind == VMs.Kind && (stored.Kind() != VMIs.Kind || !deleted),
		kind == DataVolumes.Kind, kind == Restores.Kind, kind == Clones.Kind:
		return ""
	default:
		return "the " + kind + " " + controller.String("name")
	}
}
