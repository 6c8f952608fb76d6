package vmspec

import (
	"cmp"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/api/resource"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/schema"
)

const (
	guestMemory   = "domain.memory.guest"
	memoryRequest = "domain.resources.requests.memory"
	memoryLimit   = "domain.resources.limits.memory"
)

// sizing is what the flat options say of CPU and memory that depends on how the VM is sized.
type sizing struct {
	vcpus int64
	// These say which options are given. Their values are in the patch.
	cores, model, memory, guestMemory bool
}

func (b *builder) addSize(flat FlatOptions) {
	b.wanted.size = sizing{cores: flat.CPUCores != nil, model: flat.CPUModel != "", memory: flat.Memory != "", guestMemory: flat.GuestMemory != ""}
	if flat.GuestMemory != "" {
		// The typer finds every other fault.
		if size, valid := object.ParseQuantity(flat.GuestMemory); valid && size.IsZero() {
			_, err := schema.Size("guest_memory", flat.GuestMemory)
			b.fail("%v", err)
		}
		b.setFlat("guest_memory", guestMemory, flat.GuestMemory)
	}
	if flat.CPUCores != nil && b.isCount("cpu_cores", *flat.CPUCores) {
		b.setFlat("cpu_cores", "domain.cpu.cores", *flat.CPUCores)
	}
	if flat.VCPUs != nil && b.isCount("vcpus", *flat.VCPUs) {
		b.wanted.size.vcpus, b.describes = *flat.VCPUs, true
	}
}

func (b *builder) isCount(option string, count int64) bool {
	if count < 1 {
		b.fail("%s must be 1 or more, got %d", option, count)
	}
	return count >= 1
}

// resize finishes the CPU and memory of vm, which the patch has made out of before.
func (w Wanted) resize(vm, before object.Object, merged *Merged) error {
	if matcher := vm.Map("spec", "instancetype"); matcher != nil && (w.size.vcpus > 0 || w.size.guestMemory) {
		return fmt.Errorf("its CPU and memory come from %s; to resize it, give another instancetype in place of vcpus and guest_memory",
			describeInstancetype(matcher))
	}
	switch {
	case w.size.guestMemory:
		if err := checkLimit(vm, before); err != nil {
			return err
		}
		w.moveRequest(vm, before, merged)
	case w.size.memory:
		w.moveGuestMemory(vm, before, merged)
	}
	if w.size.model || w.size.vcpus > 0 {
		defer spellOutSocket(vm, before)
	}
	if w.size.vcpus > 0 {
		return w.spreadVCPUs(vm, before == nil || w.template != nil, merged)
	}
	now, given := topologyOf(vm), w.patch.Map(inVMISpec("domain.cpu")...)
	unnamed := now.sockets > 1 && given["sockets"] == nil || now.threads > 1 && given["threads"] == nil
	if w.size.cores && unnamed && now != topologyOf(before) {
		merged.notef("cpu_cores counts the cores of each socket, so the guest gets %d vCPUs (%s); vcpus sets the total", now.total(), now)
	}
	return nil
}

// checkLimit refuses a guest that outgrows its limit. KubeVirt would plug the memory in, and the node kill the guest that uses it.
func checkLimit(vm, before object.Object) error {
	wanted, _ := quantityAt(vm, guestMemory)
	old, _ := quantityAt(before, guestMemory)
	if limit, limited := quantityAt(vm, memoryLimit); limited && wanted.Cmp(limit) > 0 && !wanted.Equal(old) {
		return fmt.Errorf("guest_memory %s is above its memory limit of %s; raise that too with memory_limit, which takes a restart", &wanted, &limit)
	}
	return nil
}

// spellOutSocket gives a CPU that has no topology the one socket that its VMI gets. Otherwise KubeVirt takes
// the difference for a reduction, and asks for a restart after every start. A VM that is at rest stays as it is.
func spellOutSocket(vm, before object.Object) {
	path := inVMISpec("domain.cpu")
	unsettled := !object.Equal(vm.Get(path...), before.Get(path...)) || RestartRequired(before)
	if unsettled && vm.Get(path...) != nil && !hasTopology(vm) && requestedVCPUs(vm) == 0 && vm.Get("spec", "instancetype") == nil {
		vm.Set(int64(1), inVMISpec("domain.cpu.sockets")...)
	}
}

func hasTopology(vm object.Object) bool {
	cpu := vm.Map(inVMISpec("domain.cpu")...)
	return cpu["sockets"] != nil || cpu["cores"] != nil || cpu["threads"] != nil
}

// requestedVCPUs is what KubeVirt gives a guest without a topology: its CPU limit or else its request, rounded up. It is 0 without either.
func requestedVCPUs(vm object.Object) int64 {
	limit, _ := quantityAt(vm, "domain.resources.limits.cpu")
	request, _ := quantityAt(vm, "domain.resources.requests.cpu")
	return cmp.Or(limit.Value(), request.Value())
}

func describeInstancetype(matcher object.Object) string {
	if name := matcher.String("name"); name != "" {
		return "the instancetype " + name
	}
	return "an instancetype"
}

// topology is how a guest's vCPUs are laid out. Each part is 1 or more.
type topology struct{ sockets, cores, threads int64 }

func topologyOf(vm object.Object) topology {
	cpu := vm.Map(inVMISpec("domain.cpu")...)
	return topology{max(cpu.Int("sockets"), 1), max(cpu.Int("cores"), 1), max(cpu.Int("threads"), 1)}
}

func (t topology) total() int64 { return t.sockets * t.cores * t.threads }

func (t topology) String() string {
	return fmt.Sprintf("sockets: %d, cores: %d, threads: %d", t.sockets, t.cores, t.threads)
}

// spreadVCPUs changes the sockets alone where that gives the total, since only they can change in a running guest.
// Otherwise it changes as little as it can, and never what the task itself gives.
func (w Wanted) spreadVCPUs(vm object.Object, isNew bool, merged *Merged) error {
	path := inVMISpec("domain.cpu")
	total, now, cpu, given := w.size.vcpus, topologyOf(vm), vm.Map(path...), w.patch.Map(path...)
	byResources := !hasTopology(vm) && requestedVCPUs(vm) > 0
	if byResources && requestedVCPUs(vm) == total && !isNew {
		return nil
	}
	// A new VM is given its one socket, or KubeVirt could not add another while it runs.
	if now.total() == total && !byResources && (cpu != nil || !isNew) {
		return nil
	}
	for _, next := range []topology{
		{total / (now.cores * now.threads), now.cores, now.threads},
		{now.sockets, total / (now.sockets * now.threads), now.threads},
		{total / now.threads, 1, now.threads},
		{1, total / now.threads, now.threads},
		{now.sockets, total / now.sockets, 1},
		{total / now.cores, now.cores, 1},
		{total, 1, 1},
		{1, total, 1},
	} {
		changes := map[string]int64{}
		fits := next.total() == total && next.sockets <= cmp.Or(cpu.Int("maxSockets"), total)
		for key, part := range map[string][2]int64{"sockets": {now.sockets, next.sockets}, "cores": {now.cores, next.cores}, "threads": {now.threads, next.threads}} {
			if part[0] != part[1] || key == "sockets" && next == now {
				changes[key], fits = part[1], fits && given[key] == nil
			}
		}
		if !fits {
			continue
		}
		for key, value := range changes {
			vm.Set(value, inVMISpec("domain.cpu."+key)...)
		}
		if next.cores != now.cores || next.threads != now.threads {
			merged.notef("sockets alone cannot make %d vCPUs out of {%s}, so the CPU becomes {%s}", total, now, next)
		}
		return nil
	}
	return errors.New("vcpus cannot be reached with the sockets, cores and threads that the task gives; remove vcpus, or those")
}

func quantityAt(vm object.Object, dotted string) (resource.Quantity, bool) {
	return object.ParseQuantity(object.QuantityText(vm.Get(inVMISpec(dotted)...)))
}

// moveGuestMemory makes the memory option resize a guest that has memory.guest, which a request alone would leave as it is.
func (w Wanted) moveGuestMemory(vm, before object.Object, merged *Merged) {
	wanted, _ := quantityAt(vm, memoryRequest)
	guest, sized := quantityAt(vm, guestMemory)
	request, requested := quantityAt(before, memoryRequest)
	if !sized || w.patch.Get(inVMISpec(guestMemory)...) != nil || requested && request.Equal(wanted) {
		return
	}
	// A request above the guest's memory is headroom, and a change of it is no resize.
	if w.template == nil && (wanted.Cmp(guest) < 0 || requested && request.Cmp(guest) > 0) {
		merged.notef("memory sets only the request, to %s, and the guest still sees %s; guest_memory sets what the guest sees", &wanted, &guest)
		return
	}
	vm.Set(vm.Get(inVMISpec(memoryRequest)...), inVMISpec(guestMemory)...)
	// KubeVirt derives the request, and can resize a running guest only while it does.
	if !requested {
		vm.Remove(inVMISpec(memoryRequest)...)
		if requests := inVMISpec("domain.resources.requests"); len(vm.Map(requests...)) == 0 {
			vm.Remove(requests...)
		}
	}
}

// moveRequest lets a request for all of the guest's memory follow guest_memory, which would otherwise overcommit the node or waste it.
func (w Wanted) moveRequest(vm, before object.Object, merged *Merged) {
	wanted, _ := quantityAt(vm, guestMemory)
	request, requested := quantityAt(vm, memoryRequest)
	old, sized := quantityAt(before, guestMemory)
	if !sized {
		old = request
	}
	switch {
	case !requested || w.patch.Get(inVMISpec(memoryRequest)...) != nil:
	case old.Equal(wanted):
		// Spelling out what the guest already has would only look like a change.
		if !sized && before.Get(inVMISpec("domain.memory")...) == nil && len(vm.Map(inVMISpec("domain.memory")...)) == 1 {
			vm.Remove(inVMISpec("domain.memory")...)
		}
	case request.Cmp(wanted) > 0, request.Equal(old) && !before.Bool("status", "created"):
		vm.Set(vm.Get(inVMISpec(guestMemory)...), inVMISpec(memoryRequest)...)
	// Any other request would take a restart, and the guest can grow without one.
	case request.Equal(old):
		merged.notef("its memory request stays %s, so from its next start it overcommits the node; memory: %s raises the request, which takes a restart",
			&request, &wanted)
	}
}

// hasMemory reports whether KubeVirt can tell how much memory to give a VM. It starts none without.
func hasMemory(vm object.Object) bool {
	for _, dotted := range []string{guestMemory, memoryRequest, memoryLimit, "domain.memory.hugepages"} {
		if vm.Get(inVMISpec(dotted)...) != nil {
			return true
		}
	}
	return vm.Get("spec", "instancetype") != nil
}
