package vmspec

import (
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

const vmiSpec = "spec.template.spec"

// inVMISpec returns the whole path of a dotted one inside the VMI's spec.
func inVMISpec(dotted string) []string {
	return strings.Split(vmiSpec+"."+dotted, ".")
}

// namedList is the dotted path of a list in a VirtualMachine whose items go by name.
type namedList string

const (
	disks       namedList = vmiSpec + ".domain.devices.disks"
	interfaces  namedList = vmiSpec + ".domain.devices.interfaces"
	volumes     namedList = vmiSpec + ".volumes"
	networks    namedList = vmiSpec + ".networks"
	filesystems namedList = vmiSpec + ".domain.devices.filesystems"
	templates   namedList = "spec.dataVolumeTemplates"
)

func (l namedList) path() []string { return strings.Split(string(l), ".") }

// items shares its contents with vm.
func (l namedList) items(vm object.Object) []object.Object { return vm.Items(l.path()...) }

func (l namedList) nameOf(item object.Object) string {
	if l == templates {
		return item.Name()
	}
	return item.String("name")
}

func (l namedList) names(items []object.Object) []string {
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = l.nameOf(item)
	}
	return names
}

func (l namedList) find(vm object.Object, name string) object.Object {
	for _, item := range l.items(vm) {
		if l.nameOf(item) == name {
			return item
		}
	}
	return nil
}

func (l namedList) set(vm object.Object, items []object.Object) { vm.Set(items, l.path()...) }

// merge lays item over the one of its name, or else adds it at the end.
func (l namedList) merge(vm, item object.Object) {
	items := l.items(vm)
	if i := slices.Index(l.names(items), l.nameOf(item)); i >= 0 {
		items[i] = overlay(l.path(), items[i], item)
	} else {
		items = append(items, object.Merge(nil, item))
	}
	l.set(vm, items)
}

func (l namedList) remove(vm object.Object, name string) {
	if l.find(vm, name) != nil {
		l.set(vm, slices.DeleteFunc(l.items(vm), func(item object.Object) bool { return l.nameOf(item) == name }))
	}
}

// putBack returns to merged the items of stored that have these names and that it lacks. They go last, so that they
// never come before the boot disk, unless the others are as they were: then the stored order stays.
func (l namedList) putBack(merged, stored object.Object, names []string) {
	lost := func(item object.Object) bool {
		return slices.Contains(names, l.nameOf(item)) && l.find(merged, l.nameOf(item)) == nil
	}
	var missing, others, inStoredOrder []object.Object
	for _, item := range l.items(stored) {
		if lost(item) {
			missing, inStoredOrder = append(missing, item), append(inStoredOrder, item)
		} else {
			others, inStoredOrder = append(others, item), append(inStoredOrder, l.find(merged, l.nameOf(item)))
		}
	}
	switch {
	case missing == nil:
	case slices.Equal(l.names(others), l.names(l.items(merged))):
		l.set(merged, inStoredOrder)
	default:
		l.set(merged, append(l.items(merged), missing...))
	}
}
