package resource

import (
	"fmt"
	"maps"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt/schema"
)

// withVMIDefaults returns a VMI's manifest with the defaults that KubeVirt put inside its lists.
// A write replaces a list whole, and KubeVirt refuses a VMI whose spec would differ at all.
func withVMIDefaults(given, stored object.Object) object.Object {
	filled := object.Object(schema.Plain(given)).Clone()
	// Many manifests have this, because KubeVirt's Go types write it even when it is empty.
	if machine := filled.Map("spec", "domain", "machine"); machine["type"] == "" {
		delete(machine, "type")
	}
	fillLists(filled.Map("spec"), stored.Map("spec"))
	return filled
}

func fillLists(given, stored object.Object) {
	for field := range given {
		if inner := given.Map(field); inner != nil {
			fillLists(inner, stored.Map(field))
		} else if items := given.Items(field); items != nil {
			given.Set(fillItems(field, items, stored.Items(field)), field)
		}
	}
}

func fillItems(field string, given, stored []object.Object) []object.Object {
	left := slices.Clone(stored)
	for i, item := range given {
		// Items without a name pair up in order.
		if at := slices.IndexFunc(left, func(old object.Object) bool { return old.String("name") == item.String("name") }); at >= 0 {
			fillLists(item, left[at])
			given[i] = object.Merge(left[at], item)
			left = slices.Delete(left, at, at+1)
		}
	}
	for _, old := range left {
		// KubeVirt gives every volume a disk, so one that was taken out shows among the volumes.
		hotPlugged := old.Bool("persistentVolumeClaim", "hotpluggable") || old.Bool("dataVolume", "hotpluggable") || old["memoryDump"] != nil
		if field == "disks" || field == "volumes" && hotPlugged {
			given = append(given, old)
		}
	}
	return given
}

// explainVMIEdit adds to a refusal where the spec that was asked for differs from the stored one, if it does.
func explainVMIEdit(refusal error, stored, wanted object.Object) error {
	paths := differingPaths("spec", stored["spec"], wanted["spec"])
	if paths == nil {
		return refusal
	}
	return fmt.Errorf("%w; the spec of a VMI cannot be edited, and the task changes %s: delete the VMI and create it again, or use a VirtualMachine",
		refusal, phrase.SomeOf(paths))
}

func differingPaths(path string, a, b any) (paths []string) {
	left, leftIsMap := a.(map[string]any)
	right, rightIsMap := b.(map[string]any)
	leftList, _ := a.([]any)
	rightList, _ := b.([]any)
	switch {
	case object.Equal(a, b):
	case leftIsMap && rightIsMap:
		for _, key := range slices.Sorted(maps.Keys(object.Difference(left, right))) {
			paths = append(paths, differingPaths(path+"."+key, left[key], right[key])...)
		}
	case len(leftList) > 0 && len(leftList) == len(rightList):
		for i := range leftList {
			paths = append(paths, differingPaths(fmt.Sprintf("%s[%d]", path, i), leftList[i], rightList[i])...)
		}
	default:
		paths = []string{path}
	}
	return paths
}
