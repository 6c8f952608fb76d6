package virt

import "virtgo.kubevirt/internal/kube/object"

// Companions returns the objects that KubeVirt or CDI makes for a new one. A VM counts as having a VMI, since a later task may start it.
func Companions(o object.Object) (refs []object.Ref) {
	namespace := o.Namespace()
	is := func(kind object.Resource) bool { return o.GroupKind() == kind.Kind+"."+kind.Group() }
	switch target := o.Map("spec", "target"); {
	case is(VMs):
		for _, template := range o.Items("spec", "dataVolumeTemplates") {
			refs = append(refs, DataVolumes.Named(namespace, template.Name()), object.PVCs.Named(namespace, template.Name()))
		}
		return append(refs, VMIs.Named(namespace, o.Name()))
	case is(DataVolumes):
		return []object.Ref{object.PVCs.Named(namespace, o.Name())}
	case is(Clones) && target.String("name") != "":
		return []object.Ref{VMs.Named(namespace, target.String("name")), VMIs.Named(namespace, target.String("name"))}
	default:
		return nil
	}
}
