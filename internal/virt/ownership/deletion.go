package ownership

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// Deletion is what deleting a VM means for the disks that it owns.
type Deletion struct {
	// Deleted names the disks that go with it, in order.
	Deleted []string
	// Shared are those that would go too, but that others need, or needed when an earlier delete was cut off.
	Shared []SharedDisk
}

// SharedDisk is a disk that has to be released from its VM.
type SharedDisk struct {
	// Object is the DataVolume or PVC that has the owner reference.
	Object object.Object
	Uses   Uses
}

// Dependents returns the DataVolumes and PVCs that have an owner reference to o.
func (g *Graph) Dependents(o object.Object) []object.Object {
	return slices.Clip(g.dependents[o.UID()])
}

// Deletion follows the garbage collector from a VM to these of its dependents. leaves tells whether another object is deleted together with it.
func (g *Graph) Deletion(vm object.Object, dependents []object.Object, leaves func(object.Object) bool) Deletion {
	c := collection{Graph: g, vm: vm, leaves: leaves}
	deletion := Deletion{Deleted: []string{}}
	for _, o := range dependents {
		// A task that was interrupted may have left its anchor.
		unanchored := o.Clone()
		Release(unanchored, nil)
		if o.Deleting() || !c.collects(unanchored, 0) {
			continue
		}
		pvc := g.Get(object.PVCs, o.Name())
		switch uses := g.Uses(o.Name()).Without(func(user object.Object) bool { return c.goes(user, 0) }); {
		case len(uses) > 0 || Owns(o, o):
			deletion.Shared = append(deletion.Shared, SharedDisk{o, uses})
		case pvc == nil || c.collects(pvc, 0) || o.UID() == "":
			deletion.Deleted = append(deletion.Deleted, o.Name())
		}
	}
	slices.Sort(deletion.Deleted)
	deletion.Deleted = slices.Compact(deletion.Deleted)
	return deletion
}

// Doomed reports whether an object is being deleted, or is about to follow its owners.
func (g *Graph) Doomed(o object.Object) bool {
	return o != nil && collection{Graph: g, leaves: func(object.Object) bool { return false }}.goes(o, 0)
}

// collection is the garbage collector's view once a VM, which may be nil, has gone.
type collection struct {
	*Graph
	vm     object.Object
	leaves func(object.Object) bool
}

func (c collection) goes(o object.Object, depth int) bool {
	return c.vm != nil && Same(o, c.vm) || o.Deleting() || c.leaves(o) || c.collects(o, depth)
}

// collects reports whether o has owners, and all of them go.
func (c collection) collects(o object.Object, depth int) bool {
	// Owners that form a circle keep each other.
	const deepest = 4
	stays := func(reference object.Object) bool {
		uid := reference.String("uid")
		if owner := c.byUID[uid]; owner != nil {
			return !c.goes(owner, depth+1)
		}
		return uid != c.vm.UID() && !c.complete[reference.Kind()]
	}
	return depth < deepest && len(references(o)) > 0 && !slices.ContainsFunc(references(o), stays)
}

// Anchor makes a DataVolume or PVC its own second owner, so that it outlasts its VM. Removing the VM's
// reference instead would not do while the VM exists: KubeVirt adopts the DataVolume of a template again.
func Anchor(disk object.Object) {
	if !Owns(disk, disk) {
		disk.Set(append(references(disk), ReferenceTo(disk)), "metadata", "ownerReferences")
	}
}

// Release removes from a DataVolume or PVC its references to a VM, and its anchor.
func Release(disk, vm object.Object) {
	kept := slices.DeleteFunc(references(disk), func(reference object.Object) bool {
		return reference.String("uid") == vm.UID() || reference.String("uid") == disk.UID()
	})
	if disk.Set(kept, "metadata", "ownerReferences"); len(kept) == 0 {
		disk.Remove("metadata", "ownerReferences")
	}
}
