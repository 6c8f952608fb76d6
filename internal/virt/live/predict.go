package live

import (
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// PredictRestart tells whether KubeVirt will set RestartRequired after an edit, by the rules of its VM controller
// (pkg/virt-controller/watch/vm/vm.go). vmi is nil if it cannot be read. Unless the VMs are expanded, another
// instancetype is taken to apply live, and another preference not to.
func PredictRestart(before, after, vmi object.Object, cluster Cluster) bool {
	if !vmspec.HasGuest(before) {
		return false
	}
	if vmi == nil {
		vmi = likelyVMI(before)
	}
	have := vmi.Map("spec")
	needsRestart := func(vm, from object.Object, changed []field) bool {
		e := edit{vm: vm, want: templateSpec(vm), from: from, vmi: vmi, cluster: cluster}
		return slices.ContainsFunc(changed, func(f field) bool { return !e.isLive(f) })
	}
	if vmspec.RestartRequired(before) {
		// From 1.8, undoing the edit clears the condition. That shows only if the edit itself does.
		return cluster.Before(8) || !needsRestart(before, have, againstVMI(before, vmi, nil)) || needsRestart(after, have, againstVMI(after, vmi, before))
	}
	from, want := templateSpec(before), templateSpec(after)
	return !object.Equal(before.Get("spec", "preference"), after.Get("spec", "preference")) ||
		needsRestart(after, from, differ{}.fields("", from, want))
}

// likelyVMI is the VMI that a VM would have been started with under KubeVirt's defaults.
func likelyVMI(vm object.Object) object.Object {
	const headroom = 4
	vmi := object.Object{}
	vmi.Set(templateSpec(vm).Clone(), "spec")
	vmi.Set(vm.Get("spec", "template", "metadata"), "metadata")
	vmi.Set(vm.Get("status", "conditions"), "status", "conditions")
	domain := vmi.Map("spec", "domain")
	if count := domain.Int("cpu", "sockets"); count > 0 && domain.Get("cpu", "maxSockets") == nil {
		domain.Set(headroom*count, "cpu", "maxSockets")
	}
	if guest := amount(domain.Get("memory", "guest")); guest >= leastHotplugMemory && domain.Get("memory", "maxGuest") == nil {
		domain.Set(headroom*guest, "memory", "maxGuest")
	}
	vmi.Set(domain.Get("memory", "guest"), "status", "memory", "guestAtBoot")
	return vmi
}

// edit leads from one spec to the one that a VM wants.
type edit struct {
	vm, want, from, vmi object.Object
	cluster             Cluster
}

func (e edit) isLive(changed field) bool {
	updatesLive := e.cluster.UpdatesLive(e.vmi)
	switch changed.path {
	case volumes, disks:
		return !e.cluster.FlagsHotplug(e.vmi) && e.plugs(changed)
	case interfaces, networks:
		return !e.cluster.Before(6) && keepsNICs(e.want, e.vmi.Map("spec"), e.cluster)
	case sockets:
		return updatesLive && e.plugsSockets()
	case guestMemory:
		return updatesLive && e.plugsMemory()
	default:
		return updatesLive && isPlacement(changed.path)
	}
}

func (e edit) plugs(changed field) bool {
	want, had := named(e.want, volumes, changed.item), named(e.from, volumes, changed.item)
	switch {
	case vmspec.Hotpluggable(want):
		return true
	case changed.path == volumes:
		return want == nil && vmspec.Hotpluggable(had) || movesStorage(e.vm, want, had)
	default:
		return named(e.want, disks, changed.item) == nil && vmspec.Hotpluggable(had) && named(e.from, disks, changed.item).Get("cdrom") == nil
	}
}

func (e edit) plugsSockets() bool {
	cpu, count := e.vmi.Map("spec", "domain", "cpu"), e.want.Int(keys(sockets)...)
	queues := e.cluster.Before(6) && e.want.Bool("domain", "devices", "networkInterfaceMultiqueue")
	grows := count > cpu.Int("sockets") && count <= cpu.Int("maxSockets") && !queues && e.want.String("architecture") != "arm64"
	// During one hot-plug KubeVirt puts off judging the next.
	return e.from.Get("domain", "cpu") != nil && e.want.Get("domain", "cpu") != nil &&
		(count == cpu.Int("sockets") || grows || e.vmi.Condition(cpuChange).True())
}

const leastHotplugMemory = 1 << 30

func (e edit) plugsMemory() bool {
	memory, wanted := e.vmi.Map("spec", "domain", "memory"), amount(e.want.Get(keys(guestMemory)...))
	block := int64(2 << 20)
	if e.want.String("domain", "memory", "hugepages", "pageSize") == "1Gi" {
		block = 1 << 30
	}
	switch underway := e.vmi.Condition(memoryChange); {
	case wanted == 0 || underway.False():
		return false
	case wanted == amount(memory["guest"]):
		return true
	case Immovable(e.vmi) != "" || memory["maxGuest"] == nil:
		return false
	default:
		least := max(amount(e.vmi.Get("status", "memory", "guestAtBoot")), leastHotplugMemory)
		return underway.True() || least <= wanted && wanted <= amount(memory["maxGuest"]) && wanted%block == 0
	}
}

// WithExpansion returns a VM with the spec that KubeVirt has made of its template, instancetype and preference.
func WithExpansion(vm, expanded object.Object) object.Object {
	spec := templateSpec(expanded).Clone()
	if spec == nil {
		return vm
	}
	// Old versions repeat the guest's memory as a request, which would make a resize look like an edit of the resources.
	request := []string{"domain", "resources", "requests", "memory"}
	if templateSpec(vm).Get(request...) == nil && object.SameQuantity(spec.Get(request...), spec.Get(keys(guestMemory)...)) {
		spec.Remove(request...)
		if len(spec.Map(request[:3]...)) == 0 {
			spec.Remove(request[:3]...)
		}
	}
	vm = vm.Clone()
	vm.Set(spec, "spec", "template", "spec")
	vm.Remove("spec", "instancetype")
	vm.Remove("spec", "preference")
	return vm
}
