package vmspec

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

const (
	noCloud     = "cloudInitNoCloud"
	configDrive = "cloudInitConfigDrive"
	// cloudInitName is community.kubevirt's, so that the VMs which it made are recognised.
	cloudInitName = "ansiblecloudinitdisk"
)

// Wanted is what is asked of one VirtualMachine object, typed. Its methods change neither it nor their arguments.
type Wanted struct {
	// patch merges into the stored object; its nulls remove keys.
	patch object.Object
	// replace makes the patch's spec the whole spec.
	replace bool

	// What flat options give that depends on the object they are laid over.
	additions          []addition
	cloudInit          object.Object
	secureBootNeedsSMM bool
}

// FromManifest makes the Wanted of a VirtualMachine manifest as it stands: unlike Prepare it adds no run
// strategy and copies no labels. The typer collects the faults and warnings, under the option's name.
func FromManifest(typer *schema.Typer, option string, manifest object.Object, replace bool) Wanted {
	return Wanted{patch: asPatch(typer.Mapping(option, schema.VirtualMachine, "", manifest)), replace: replace}
}

// Merged is a VirtualMachine as it is to be stored.
type Merged struct {
	Object object.Object
	// HotPlugged names the volumes that the task left out, and that stay because it never declared them.
	HotPlugged []string
	// Restored names the volumes that stay on the disks which a snapshot restore gave them.
	Restored []string
}

// Merge lays what is wanted over the stored VM, or over nothing, and keeps what the cluster added.
func (w Wanted) Merge(ref object.Ref, stored object.Object) Merged {
	var merged Merged
	base := ref.Stub()
	if stored != nil {
		base = withoutManagedFields(stored)
		if w.replace {
			base = withoutSpec(base)
		}
	}
	w, merged.Restored = w.onRestoredDisks(stored)

	vm := overlay(nil, base, w.patch)
	if devices := inVMISpec("domain.devices"); vm.Get(devices...) == nil {
		vm.Set(object.Object{}, devices...)
	}
	w.addFlatItems(vm, stored)
	dropUnplugged(vm, stored)
	w.keepIdentity(vm, stored)
	merged.HotPlugged = w.keepHotPlugged(vm, stored)
	merged.Object = vm
	return merged
}

// withoutManagedFields spares a merge the copying of what is often most of the object. The server keeps them when a write lacks them.
func withoutManagedFields(stored object.Object) object.Object {
	light, metadata := maps.Clone(stored), maps.Clone(stored.Map("metadata"))
	delete(metadata, "managedFields")
	light["metadata"] = map[string]any(metadata)
	return light
}

// withoutSpec is the base of a replacement. The run strategy is the VM's power, which has options of its own.
func withoutSpec(stored object.Object) object.Object {
	base := object.Merge(stored, object.Object{"spec": nil})
	copyRunFields(base, stored)
	return base
}

func (w Wanted) addFlatItems(vm, stored object.Object) {
	for _, next := range w.additions {
		if !next.ifMissing || next.list.find(vm, next.list.nameOf(next.item)) == nil {
			next.list.merge(vm, inStoredForm(next, vm))
		}
	}
	if w.cloudInit != nil {
		w.addCloudInit(vm, stored)
	}
	efi, smm := vm.Map(inVMISpec("domain.firmware.bootloader.efi")...), inVMISpec("domain.features.smm")
	if w.secureBootNeedsSMM && efi["secureBoot"] != false && vm.Get(smm...) == nil {
		vm.Set(object.Object{"enabled": true}, smm...)
	}
}

// inStoredForm moves a template's PVC to the key, pvc or storage, under which vm has it. The
// two exclude each other, so the other key would take the stored class and access modes away.
func inStoredForm(next addition, vm object.Object) object.Object {
	if next.list != templates {
		return next.item
	}
	item, stored := next.item.Clone(), templates.find(vm, next.item.Name())
	for given, other := range map[string]string{"pvc": "storage", "storage": "pvc"} {
		if pvc := next.item.Get("spec", given); pvc != nil && stored.Get("spec", other) != nil {
			item.Remove("spec", given)
			item.Set(pvc, "spec", other)
		}
	}
	return item
}

// dropUnplugged leaves out the interfaces with state absent that the VM no longer has.
// KubeVirt removes one once it is unplugged, so every later run would add it again.
func dropUnplugged(vm, stored object.Object) {
	for _, nic := range interfaces.items(vm) {
		name := interfaces.nameOf(nic)
		if nic.String("state") == string(kubevirtv1.InterfaceStateAbsent) && interfaces.find(stored, name) == nil {
			interfaces.remove(vm, name)
			networks.remove(vm, name)
		}
	}
}

// addCloudInit reuses the volume that the VM has, since KubeVirt allows only one.
func (w Wanted) addCloudInit(vm, stored object.Object) {
	existing, name := cloudInitVolume(vm), cloudInitName
	if existing != nil {
		name = volumes.nameOf(existing)
	}
	volumes.merge(vm, layer(w.cloudInit, object.Object{"name": name}))
	// A volume that never had a disk is attached by KubeVirt.
	if disks.find(vm, name) == nil && (existing == nil || disks.find(stored, name) != nil) {
		disks.merge(vm, virtioDisk(name))
	}
}

func cloudInitVolume(vm object.Object) object.Object {
	for _, volume := range volumes.items(vm) {
		if volume[noCloud] != nil || volume[configDrive] != nil {
			return volume
		}
	}
	return nil
}

// given returns the items that the task itself has for a list. They share their contents with w.
func (w Wanted) given(list namedList) []object.Object {
	items := list.items(w.patch)
	for _, next := range w.additions {
		if next.list == list {
			items = append(items, next.item)
		}
	}
	return items
}

// Plan returns the write that turns stored, which may be missing, into what is wanted, or nil if there is nothing to do.
func (w Wanted) Plan(ref object.Ref, stored object.Object) (*object.Write, Merged, error) {
	merged := w.Merge(ref, stored)
	if stored == nil {
		return object.Create(merged.Object), merged, w.validate(ref, merged.Object, nil)
	}
	from, to := stored, merged.Object
	if !object.Equal(from["spec"], to["spec"]) {
		from, to = schema.Canonical(from), schema.Canonical(to)
	}
	write := object.Update(from, to)
	if write == nil {
		return nil, merged, nil
	}
	if w.replace {
		write = object.Replace(stored, merged.Object)
	}
	write.Certain = write.Certain || surelyDiffer(from, to)
	return write, merged, w.validate(ref, merged.Object, stored)
}

// surelyDiffer reports a difference that the cluster will neither drop as unknown nor undo with a default.
func surelyDiffer(from, to object.Object) bool {
	for _, matcher := range []string{"instancetype", "preference"} {
		if to.Get("spec", matcher, "inferFromVolume") == nil && to.String("spec", matcher, "name") != from.String("spec", matcher, "name") {
			return true
		}
	}
	lasting := func(vm object.Object) *kubevirtv1.VirtualMachineInstanceSpec {
		spec, err := object.As[kubevirtv1.VirtualMachineInstanceSpec](vm, "spec", "template", "spec")
		if err != nil {
			return nil
		}
		// Inferring an instancetype can clear the memory.
		if to.Get("spec", "instancetype", "inferFromVolume") != nil {
			spec.Domain.Memory = nil
		}
		spec.Architecture, spec.Domain.Machine = "", nil
		return spec
	}
	before, after := lasting(from), lasting(to)
	return before != nil && after != nil && !reflect.DeepEqual(before, after)
}

// validate leaves out the faults that the stored object has too: the cluster accepted those.
func (w Wanted) validate(ref object.Ref, merged, stored object.Object) error {
	err := schema.Validate(merged)
	problems, found := errors.AsType[schema.Problems](err)
	if !found {
		return err
	}
	accepted, _ := errors.AsType[schema.Problems](schema.Validate(stored))
	problems = slices.DeleteFunc(problems, func(problem schema.Problem) bool { return slices.Contains(accepted, problem) })
	if len(problems) == 0 {
		return nil
	}
	return fmt.Errorf("%s would not be valid: %w", ref, problems)
}
