package ownership

import (
	"cmp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	cdiv1 "kubevirt.io/containerized-data-importer-api/pkg/apis/core/v1beta1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// The ways in which a snapshot is used, besides Cloning and Restoring.
const (
	Filling Way = "has yet to be filled from it"
	Unbound Way = Filling + ", which on storage that binds on first use happens when its VM starts"
)

// SnapshotUserKinds are the kinds that tell who needs a snapshot. The VMs also tell which of those are about to go.
func SnapshotUserKinds() []object.Resource {
	return []object.Resource{virt.Restores, virt.Clones, virt.DataVolumes, object.PVCs}
}

// SnapshotUses says who still needs a VirtualMachineSnapshot. KubeVirt calls a restore or clone complete
// while a late-binding PVC is still empty, and deleting the snapshot then leaves nothing to fill it from.
func (g *Graph) SnapshotUses(snapshot object.Object) Uses {
	var uses Uses
	add := func(kind object.Resource, way Way, needs func(object.Object) bool) {
		for _, user := range g.All(kind) {
			if needs(user) && !g.Doomed(user) {
				uses = append(uses, Use{user, way})
			}
		}
	}
	// KubeVirt names a VolumeSnapshot vmsnapshot-<UID of the snapshot>-volume-<volume>.
	isPart := func(source object.Object) bool {
		return strings.HasPrefix(source.String("name"), "vmsnapshot-"+snapshot.UID()+"-")
	}
	add(virt.Restores, Restoring, func(restore object.Object) bool {
		return restore.String("spec", "virtualMachineSnapshotName") == snapshot.Name() && !restore.Bool("status", "complete") &&
			!restore.Condition("Failure").True() && restore.Owner(virt.Clones.Kind) == nil
	})
	add(virt.Clones, Cloning, func(clone object.Object) bool {
		from := clone.String("status", "snapshotName")
		if source := clone.Map("spec", "source"); source.Kind() == virt.Snapshots.Kind {
			from = cmp.Or(from, source.String("name"))
		}
		return from == snapshot.Name() && !clone.Finished()
	})
	add(virt.DataVolumes, Filling, func(volume object.Object) bool {
		return isPart(volume.Map("spec", "source", "snapshot")) && volume.String("status", "phase") != string(cdiv1.Succeeded)
	})
	add(object.PVCs, Unbound, func(pvc object.Object) bool {
		return isPart(pvc.Map("spec", "dataSource")) && pvc.String("status", "phase") != string(corev1.ClaimBound)
	})
	return uses
}
