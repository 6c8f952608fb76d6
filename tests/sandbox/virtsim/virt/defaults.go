package virt

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"
)

// DefaultMachine sets what VMs and VMIs both get.
func DefaultMachine(spec *v1.VirtualMachineInstanceSpec) {
	if spec.Architecture == "" {
		spec.Architecture = "amd64"
	}
	if spec.Domain.Machine == nil || spec.Domain.Machine.Type == "" {
		spec.Domain.Machine = &v1.Machine{Type: "q35"}
	}
}

// DefaultInstance sets what a VMI gets, and what expand-spec shows.
func DefaultInstance(spec *v1.VirtualMachineInstanceSpec) {
	DefaultMachine(spec)
	if spec.EvictionStrategy == nil {
		spec.EvictionStrategy = ptr.To(v1.EvictionStrategyNone)
	}
	if spec.Domain.CPU == nil {
		spec.Domain.CPU = &v1.CPU{}
	}
	if cpu := spec.Domain.CPU; cpu.Cores+cpu.Sockets+cpu.Threads == 0 {
		cpu.Cores, cpu.Sockets, cpu.Threads = 1, 1, 1
	}
	for _, volume := range spec.Volumes {
		if disk := volume.ContainerDisk; disk != nil && disk.ImagePullPolicy == "" {
			disk.ImagePullPolicy = corev1.PullIfNotPresent
			if name := disk.Image[strings.LastIndex(disk.Image, "/")+1:]; !strings.Contains(name, ":") || strings.HasSuffix(name, ":latest") {
				disk.ImagePullPolicy = corev1.PullAlways
			}
		}
	}
	devices := &spec.Domain.Devices
	if len(spec.Networks)+len(devices.Interfaces) == 0 && ptr.Deref(devices.AutoattachPodInterface, true) {
		spec.Networks = []v1.Network{*v1.DefaultPodNetwork()}
		devices.Interfaces = []v1.Interface{*v1.DefaultBridgeNetworkInterface()}
	}
}
