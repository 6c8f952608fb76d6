package lifecycle

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// plugSockets passes more sockets on to the VMI. It returns why that needs a restart, or why it has to wait.
func (p *pass) plugSockets(wanted *v1.CPU) (restartFor string, err error) {
	const lead = "Error encountered while handling CPU change request: "
	switch cpu := p.vmi.Spec.Domain.CPU; {
	case wanted == nil || wanted.Sockets == cpu.Sockets || wanted.Sockets+wanted.Cores+wanted.Threads == 0:
	case p.vmi.Is(v1.VirtualMachineInstanceVCPUChange):
		return "", &failure{"HotPlugCPUError", lead + "another CPU hotplug is in progress"}
	case p.vmi.Migrating():
		return "", &failure{"HotPlugCPUError", lead + "CPU hotplug is not allowed while VMI is migrating"}
	case wanted.Sockets > cpu.MaxSockets:
		return "CPU sockets updated in template spec to a value higher than what's available", nil
	case wanted.Sockets < cpu.Sockets:
		return "Reduction of CPU socket count requires a restart", nil
	default:
		cpu.Sockets = wanted.Sockets
	}
	return "", nil
}

// plugMemory is plugSockets for memory.
func (p *pass) plugMemory(wanted *v1.Memory) (restartFor string, err error) {
	const lead = "error encountered while handling memory hotplug requests: "
	switch memory := p.vmi.Spec.Domain.Memory; {
	case wanted == nil || wanted.Guest == nil || wanted.Guest.Equal(*memory.Guest):
	case !p.vmi.Is(v1.VirtualMachineInstanceIsMigratable):
		return "memory updated in template spec. Memory-hotplug is only available for migratable VMs", nil
	case memory.MaxGuest == nil:
		return "memory updated in template spec. Memory-hotplug is not available for this VM configuration", nil
	case p.vmi.Is(v1.VirtualMachineInstanceMemoryChange):
		return "", &failure{"HotPlugMemoryError", lead + "another memory hotplug is in progress"}
	case p.vmi.Migrating():
		return "", &failure{"HotPlugMemoryError", lead + "memory hotplug is not allowed while VMI is migrating"}
	case wanted.Guest.Cmp(*memory.MaxGuest) > 0:
		return "memory hotplug not supported, Guest memory is greater than the configured maxGuest memory", nil
	case wanted.Guest.Cmp(*p.vmi.Status.Memory.GuestAtBoot) < 0:
		return "memory updated in template spec to a value lower than what the VM started with", nil
	default:
		memory.Guest = wanted.Guest
	}
	return "", nil
}

// reportHotChanges shows what only a migration completes: added sockets and memory, and the pod's networks.
func (p *pass) reportHotChanges(ctx context.Context) error {
	vmi := p.vmi
	show := func(kind v1.VirtualMachineInstanceConditionType, pending bool) {
		if pending {
			vmi.SetCondition(kind, corev1.ConditionTrue, "", "")
		} else {
			vmi.RemoveCondition(kind)
		}
	}
	show(v1.VirtualMachineInstanceVCPUChange, vmi.Spec.Domain.CPU.Sockets != vmi.Status.CurrentCPUTopology.Sockets)
	show(v1.VirtualMachineInstanceMemoryChange, !vmi.Spec.Domain.Memory.Guest.Equal(*vmi.Status.Memory.GuestRequested))
	return p.reportMigrationRequired(ctx)
}

// FinishMigration gives a guest that has reached its new pod the CPUs, memory, networks and disks of its spec.
func FinishMigration(vmi *virt.VMI) {
	cpu, memory := vmi.Spec.Domain.CPU, vmi.Spec.Domain.Memory
	vmi.Status.CurrentCPUTopology = &v1.CPUTopology{Sockets: cpu.Sockets, Cores: cpu.Cores, Threads: cpu.Threads}
	if vmi.Status.Memory.GuestRequested = memory.Guest; vmi.Annotations[virt.IgnoresMemory] == "" {
		vmi.Status.Memory.GuestCurrent = memory.Guest
	}
	renewPodNetworks(vmi)
	vmi.RemoveCondition(v1.VirtualMachineInstanceVCPUChange)
	vmi.RemoveCondition(v1.VirtualMachineInstanceMemoryChange)
	vmi.RemoveCondition(v1.VirtualMachineInstanceMigrationRequired)
	vmi.RemoveCondition(volumesChange)
	vmi.Status.MigratedVolumes = nil
}
