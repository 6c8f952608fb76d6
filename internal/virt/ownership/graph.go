// Package ownership answers, from the objects of one namespace, who owns each disk, who uses
// it, and what a write would destroy. A disk is a PVC and the DataVolume of the same name.
//
// Owners are found by UID, as the garbage collector finds them, and never by a name or a template.
package ownership

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
)

// Graph is an index of objects. It never changes, so it is safe for concurrent use.
type Graph struct {
	byUID  map[string]object.Object
	byName map[named]object.Object
	byKind map[string][]object.Object
	// dependents holds, by their owner's UID, the DataVolumes and PVCs.
	dependents map[string][]object.Object
	// uses and templates go by the disk's name.
	uses      map[string][]Use
	templates map[string][]object.Object
	// complete holds the kinds of which the graph has every object.
	complete map[string]bool
}

type named struct{ kind, name string }

// DiskKinds are the kinds that tell who owns a disk.
func DiskKinds() []object.Resource { return []object.Resource{virt.DataVolumes, object.PVCs} }

// UserKinds are the kinds that tell who uses a disk.
func UserKinds() []object.Resource {
	return []object.Resource{virt.VMs, virt.VMIs, virt.DataVolumes, object.Pods, virt.Restores, virt.Clones}
}

// New indexes objects of any kinds. A VM may be given twice: as it is stored, and as it is about to be.
func New(objects ...object.Object) *Graph { return Listed(nil, objects...) }

// Listed is [New] for objects that include all of these kinds, so that an owner which is not among them is gone.
func Listed(kinds []object.Resource, objects ...object.Object) *Graph {
	g := &Graph{
		byUID: map[string]object.Object{}, byName: map[named]object.Object{}, byKind: map[string][]object.Object{},
		dependents: map[string][]object.Object{}, uses: map[string][]Use{}, templates: map[string][]object.Object{},
		complete: map[string]bool{},
	}
	for _, kind := range kinds {
		g.complete[kind.Kind] = true
	}
	for _, o := range objects {
		g.index(o)
	}
	for _, o := range objects {
		g.indexUses(o)
	}
	return g
}

func (g *Graph) index(o object.Object) {
	if key := (named{o.Kind(), o.Name()}); g.byName[key] == nil {
		g.byName[key], g.byKind[o.Kind()] = o, append(g.byKind[o.Kind()], o)
		if o.UID() != "" {
			g.byUID[o.UID()] = o
		}
	}
	switch o.Kind() {
	case virt.DataVolumes.Kind, object.PVCs.Kind:
		for _, owner := range references(o) {
			g.dependents[owner.String("uid")] = append(g.dependents[owner.String("uid")], o)
		}
	case virt.VMs.Kind:
		for _, name := range templatesOf(o) {
			g.templates[name] = append(g.templates[name], o)
		}
	}
}

// Get returns the object of that kind and name, or nil.
func (g *Graph) Get(kind object.Resource, name string) object.Object {
	return g.byName[named{kind.Kind, name}]
}

// All returns the objects of a kind.
func (g *Graph) All(kind object.Resource) []object.Object { return g.byKind[kind.Kind] }

// Owner returns the VM that a disk is deleted with, or nil if the disk is independent or that VM is not in the graph.
func (g *Graph) Owner(disk string) object.Object {
	for _, kind := range DiskKinds() {
		if vm := g.owningVM(g.Get(kind, disk)); vm != nil {
			return vm
		}
	}
	return nil
}

func (g *Graph) owningVM(o object.Object) object.Object {
	for _, reference := range references(o) {
		if owner := g.byUID[reference.String("uid")]; owner.Kind() == virt.VMs.Kind {
			return owner
		}
	}
	return nil
}

// Owns reports whether o has an owner reference to that very object.
func Owns(owner, o object.Object) bool {
	return slices.ContainsFunc(references(o), func(reference object.Object) bool { return reference.String("uid") == owner.UID() })
}

// ReferenceTo returns a plain owner reference.
func ReferenceTo(owner object.Object) object.Object {
	return object.Object{"apiVersion": owner["apiVersion"], "kind": owner.Kind(), "name": owner.Name(), "uid": owner.UID()}
}

func references(o object.Object) []object.Object { return o.Items("metadata", "ownerReferences") }

func volumesOf(vm object.Object) []object.Object {
	return vm.Items("spec", "template", "spec", "volumes")
}

func templatesOf(vm object.Object) []string {
	var names []string
	for _, template := range vm.Items("spec", "dataVolumeTemplates") {
		names = append(names, template.Name())
	}
	return names
}
