package instancetype

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"
	"kubevirt.io/api/instancetype/v1beta1"

	"virtgo.kubevirt/tests/sandbox/host"
	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// ConflictError lists the paths of a VM's fields that its instancetype also sets.
type ConflictError []string

func (c ConflictError) Error() string {
	return fmt.Sprintf("VM field(s) %s conflicts with selected instance type", strings.Join(c, ", "))
}

// Expand returns a copy of the VM's template spec with its instancetype and preference applied.
func Expand(ctx context.Context, h *host.Host, vm *virt.VM) (*v1.VirtualMachineInstanceSpec, error) {
	spec := vm.Spec.Template.Spec.DeepCopy()
	instancetypeRef, preferenceRef := references(vm)
	var preference v1beta1.VirtualMachinePreference
	var preferenceErr error
	if preferenceRef.name != "" {
		// A conflict counts even while the preference is missing.
		preferenceErr = preferenceRef.read(ctx, h, vm.Namespace, &preference)
	}
	if instancetypeRef.name != "" {
		var instancetype v1beta1.VirtualMachineInstancetype
		if err := instancetypeRef.read(ctx, h, vm.Namespace, &instancetype); err != nil {
			return nil, err
		}
		if conflicts := findConflicts(spec, &instancetype.Spec); conflicts != nil {
			return nil, conflicts
		}
		applyInstancetype(spec, &instancetype.Spec, ptr.Deref(preference.Spec.CPU, v1beta1.CPUPreferences{}))
	}
	applyDevicePreferences(&spec.Domain.Devices, ptr.Deref(preference.Spec.Devices, v1beta1.DevicePreferences{}))
	return spec, preferenceErr
}

func findConflicts(spec *v1.VirtualMachineInstanceSpec, instancetype *v1beta1.VirtualMachineInstancetypeSpec) ConflictError {
	var conflicts ConflictError
	check := func(path string, clash bool) bool {
		if clash {
			conflicts = append(conflicts, "spec.template.spec."+path)
		}
		return clash
	}
	has := func(list corev1.ResourceList, name corev1.ResourceName) bool {
		_, ok := list[name]
		return ok
	}
	cpu, memory, resources := ptr.Deref(spec.Domain.CPU, v1.CPU{}), ptr.Deref(spec.Domain.Memory, v1.Memory{}), spec.Domain.Resources
	check("nodeSelector", spec.NodeSelector != nil && instancetype.NodeSelector != nil)
	check("domain.resources.requests.cpu", has(resources.Requests, corev1.ResourceCPU))
	check("domain.resources.limits.cpu", has(resources.Limits, corev1.ResourceCPU))
	check("domain.cpu.sockets", cpu.Sockets != 0)
	check("domain.cpu.cores", cpu.Cores != 0)
	check("domain.cpu.threads", cpu.Threads != 0)
	check("domain.cpu.model", cpu.Model != "" && instancetype.CPU.Model != nil)
	// Of the memory fields, KubeVirt names only the first that conflicts.
	_ = check("domain.memory.guest", memory.Guest != nil) ||
		check("domain.resources.requests.memory", has(resources.Requests, corev1.ResourceMemory)) ||
		check("domain.resources.limits.memory", has(resources.Limits, corev1.ResourceMemory))
	return conflicts
}

func applyInstancetype(spec *v1.VirtualMachineInstanceSpec, instancetype *v1beta1.VirtualMachineInstancetypeSpec, preference v1beta1.CPUPreferences) {
	cpu := ptr.Deref(spec.Domain.CPU, v1.CPU{})
	cpu.Sockets, cpu.Cores, cpu.Threads = 1, 1, 1
	cpu.Model = ptr.Deref(instancetype.CPU.Model, cpu.Model)
	cpu.DedicatedCPUPlacement = ptr.Deref(instancetype.CPU.DedicatedCPUPlacement, cpu.DedicatedCPUPlacement)
	cpu.MaxSockets = ptr.Deref(instancetype.CPU.MaxSockets, cpu.MaxSockets)
	switch topology := strings.ToLower(string(ptr.Deref(preference.PreferredCPUTopology, ""))); strings.TrimPrefix(topology, "prefer") {
	case "cores":
		cpu.Cores = instancetype.CPU.Guest
	case "threads":
		cpu.Threads = instancetype.CPU.Guest
	default:
		cpu.Sockets = instancetype.CPU.Guest
	}
	memory := ptr.Deref(spec.Domain.Memory, v1.Memory{})
	memory.Guest = &instancetype.Memory.Guest
	if instancetype.Memory.MaxGuest != nil {
		memory.MaxGuest = instancetype.Memory.MaxGuest
	}
	if instancetype.Memory.Hugepages != nil {
		memory.Hugepages = instancetype.Memory.Hugepages
	}
	if percent := int64(instancetype.Memory.OvercommitPercent); percent > 0 {
		requested := resource.NewQuantity(memory.Guest.Value()*(100-percent)/100, memory.Guest.Format)
		spec.Domain.Resources.Requests = corev1.ResourceList{corev1.ResourceMemory: *requested}
	}
	spec.Domain.CPU, spec.Domain.Memory = &cpu, &memory
	if instancetype.NodeSelector != nil {
		spec.NodeSelector = instancetype.NodeSelector
	}
}

func applyDevicePreferences(devices *v1.Devices, preference v1beta1.DevicePreferences) {
	for i := range devices.Disks {
		disk := &devices.Disks[i]
		if preference.PreferredDiskBus == "" || disk.CDRom != nil || disk.LUN != nil {
			continue
		}
		if disk.Disk == nil {
			disk.Disk = &v1.DiskTarget{}
		}
		if disk.Disk.Bus == "" {
			disk.Disk.Bus = preference.PreferredDiskBus
		}
	}
	for i := range devices.Interfaces {
		if nic := &devices.Interfaces[i]; nic.Model == "" {
			nic.Model = preference.PreferredInterfaceModel
		}
	}
}
