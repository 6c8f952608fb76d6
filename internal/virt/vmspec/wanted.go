package vmspec

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
)

// Wanted is what is asked of one VirtualMachine object, typed. Its methods change neither it nor their arguments.
type Wanted struct {
	// patch merges into the stored object; its nulls remove keys.
	patch object.Object
	// replace makes the patch's spec the whole spec.
	replace bool
	// restoredPVCs are those that a restore made, although their names do not show it.
	restoredPVCs []string

	// template is the VM that a template has made, which the patch of a new one merges into.
	template object.Object
	// manifest is set where messages speak of a manifest's paths, not of kubevirt_vm's options.
	manifest bool
	// starts is set when the task makes a new VM in order to run it.
	starts bool

	// What flat options give that depends on the object they are laid over.
	additions          []addition
	removals           []removal
	cloudInit          object.Object
	dropsCloudInit     bool
	size               sizing
	secureBootNeedsSMM bool

	// What the cluster has told since: the default pod network's binding, and the VM with what it infers.
	binding  Binding
	inferred object.Object
}

// FromManifest makes the Wanted of a VirtualMachine manifest as it stands: unlike Prepare it adds no run
// strategy and copies no labels. The typer collects the faults and warnings, under the option's name.
func FromManifest(typer *schema.Typer, option string, manifest object.Object, replace bool) Wanted {
	patch := asPatch(typer.Mapping(option, schema.VirtualMachine, "", manifest))
	fillVMNames(patch, manifest.Name())
	return Wanted{patch: patch, replace: replace, manifest: true}
}

// Merged is a VirtualMachine as it is to be stored.
type Merged struct {
	Object object.Object
	// HotPlugged names the volumes that the task left out, and that stay because it never declared them.
	HotPlugged []string
	// Restored names the volumes that stay on the disks which a snapshot restore gave them.
	Restored []string
	// Moved names those that stay on the disks which they have been moved to.
	Moved []string
	// Released names the PVCs that items with state absent take out of the VM.
	Released []string
	// NeedsBinding says that Object spells out the pod network that the VM had by default. Unless
	// [Wanted.WithBinding] has said how that is connected, Object has a guess.
	NeedsBinding bool

	notes []string
	// refusal is why the task cannot be done to this VM.
	refusal error
}

// Merge lays what is wanted over the stored VM, or over nothing, and keeps what the cluster added.
func (w Wanted) Merge(ref object.Ref, stored object.Object) Merged {
	var merged Merged
	stored = withHotplugRepaired(stored)
	base, before := ref.Stub(), stored
	if w.template != nil {
		base, before = object.Merge(w.template, base), w.template
	}
	if stored != nil {
		base = withoutManagedFields(stored)
		if w.replace {
			base = withoutSpec(base)
		}
	}
	w.noteIdleNulls(before, &merged)
	w, merged.Restored = w.attachingOnce(before).onRestoredDisks(stored)
	w, merged.Moved = w.onMovedDisks(stored)

	vm := overlay(nil, base, w.patch)
	if devices := inVMISpec("domain.devices"); vm.Get(devices...) == nil {
		vm.Set(object.Object{}, devices...)
	}
	merged.NeedsBinding = w.spellPodNetwork(vm, before)
	merged.refusal = errors.Join(w.addFlatItems(vm, stored), w.resize(vm, before, &merged))
	w.keepIdentity(vm, stored)
	w.settleRevisions(vm, stored, &merged)
	merged.HotPlugged = w.keepHotPlugged(vm, stored)
	w.removeItems(vm, stored, &merged)
	w.removeCloudInit(vm, &merged)
	dropUnplugged(vm, stored)
	w.noteMistakes(vm, stored, &merged)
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
	// Without its strategy, KubeVirt would start the VM on the incomplete copy.
	if strategy := stored.Get("spec", "updateVolumesStrategy"); strategy != nil && virt.MidMove(stored) {
		base.Set(strategy, "spec", "updateVolumesStrategy")
	}
	return base
}

func (w Wanted) addFlatItems(vm, stored object.Object) (err error) {
	order, listed := diskOrder(vm), len(disks.items(vm))
	for _, next := range w.additions {
		name := next.list.nameOf(next.item)
		existing := next.list.find(vm, name)
		// The task that added an interface brings it back while KubeVirt is still to unplug it.
		if next.list == interfaces && isUnplugged(existing) && interfaces.find(w.patch, name) == nil {
			delete(existing, "state")
		}
		// A volume that has no disk has KubeVirt's default one, on another bus than ours.
		hasDefault := disks.find(stored, name) == nil && volumes.find(stored, name) != nil && slices.Contains(order, name)
		if !next.ifMissing || existing == nil && !hasDefault {
			next.list.merge(vm, inStoredForm(next, vm))
		}
	}
	if w.cloudInit != nil {
		err = w.mergeCloudInit(vm, stored)
	}
	keepDiskOrder(vm, stored, order, listed)
	w.putRootFirst(vm, stored)
	efi, smm := vm.Map(inVMISpec("domain.firmware.bootloader.efi")...), inVMISpec("domain.features.smm")
	if w.secureBootNeedsSMM && efi["secureBoot"] != false && vm.Get(smm...) == nil {
		vm.Set(object.Object{"enabled": true}, smm...)
	}
	return err
}

// replaces reports whether the task has a list of its own, or none, in place of the stored one.
func (w Wanted) replaces(list namedList) bool {
	return w.replace || w.patch.Get(list.path()...) != nil || clears(w.patch, list.path()...)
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
	switch {
	case merged.refusal != nil:
		return nil, merged, fmt.Errorf("cannot write %s: %w", ref, merged.refusal)
	case stored == nil:
		return object.Create(merged.Object), merged, cmp.Or(w.validate(ref, merged.Object, nil), w.checkStartable(ref, merged.Object))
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
	for _, matcher := range matchers() {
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

// editable returns a copy whose patch and additions can be changed.
func (w Wanted) editable() Wanted {
	w.patch, w.additions = w.patch.Clone(), slices.Clone(w.additions)
	for i := range w.additions {
		w.additions[i].item = w.additions[i].item.Clone()
	}
	return w
}
