package ownership

import (
	"cmp"

	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// Published is how a DataSource uses a disk.
const Published Way = "points at it"

// ImageUses says which DataVolumes and DataSources, of any namespace, need a disk that the DataSource image has pointed at.
func ImageUses(disk, image object.Ref, objects []object.Object) Uses {
	var uses Uses
	for _, o := range objects {
		names := func(target object.Ref, path ...string) bool {
			return o.Map(path...).String("name") == target.Name && cmp.Or(o.Map(path...).String("namespace"), o.Namespace()) == target.Namespace
		}
		switch {
		case o.Deleting() || o.String("status", "phase") == string(cdiv1.Succeeded):
		case o.Kind() == virt.DataSources.Kind && names(disk, "spec", "source", "pvc"):
			uses = append(uses, Use{o, Published})
		case names(disk, "spec", "source", "pvc"):
			uses = append(uses, Use{o, Cloning})
		// It does not show which version it copies. One that has yet to begin will take the current one.
		case names(image, "spec", "sourceRef") && !virt.AwaitsConsumer(o):
			uses = append(uses, Use{o, "may be cloning it"})
		}
	}
	return uses
}
