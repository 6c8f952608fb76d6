package vmspec

import (
	"fmt"
	"maps"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// FlatOptions are community.kubevirt's shorthands for the common parts of a spec.
type FlatOptions struct {
	// The number of vCPUs that the guest sees. It changes only the sockets where that gives the total, since KubeVirt
	// can add those to a running guest. Not for a VM with an instancetype.
	VCPUs *int64 `option:"vcpus"`
	// The memory that the guest sees, such as `4Gi`, which goes to `spec.domain.memory.guest`. A stored request for
	// all of the memory follows it, unless that would keep a running guest from growing. Not for a VM with an instancetype.
	GuestMemory string `option:"guest_memory"`
	// Memory to request, such as `2Gi`. Short for `spec.domain.resources.requests.memory`. On a VM that has
	// `spec.domain.memory.guest`, a larger value resizes the guest, and a smaller one is only a request.
	Memory string `option:"memory"`
	// Short for `spec.domain.resources.limits.memory`.
	MemoryLimit string `option:"memory_limit"`
	// The cores of each socket. Short for `spec.domain.cpu.cores`; `vcpus` sets the total.
	CPUCores *int64 `option:"cpu_cores"`
	// Short for `spec.domain.cpu.model`.
	CPUModel string `option:"cpu_model"`
	// Short for `spec.domain.machine.type`.
	MachineType string `option:"machine_type"`
	// The firmware. `efi` has Secure Boot on unless `spec` turns it off, and then also gets the SMM feature that it needs.
	Bootloader string `option:"bootloader" choices:"bios,efi"`
	// Short for `spec.hostname`.
	Hostname string `option:"hostname"`
	// Disks, each an item of `spec.domain.devices.disks` with its source under `volume`. They merge into the
	// stored disks and volumes by name. `state: absent` removes one, and keeps its data.
	Disks []map[string]any `option:"disks"`
	// Network interfaces, each an item of `spec.domain.devices.interfaces` with its network under `network`.
	// They merge into the stored interfaces and networks by name, and a VM that had the pod network by default keeps it.
	// `state: absent` removes one; KubeVirt's own `up` and `down` set its link.
	Interfaces []map[string]any `option:"interfaces"`
	// Disks that CDI fills, and that are deleted with the VM. Each gives a DataVolume template, a volume and a disk,
	// which merge into the stored ones by name. In a new VM, the first that has a source comes before any empty disk.
	DataVolumes []DataVolume `option:"datavolumes"`
	// A cloud-init NoCloud source, for the VM's cloud-init volume or a new one named `ansiblecloudinitdisk`. `userData`
	// and `networkData` are text or a mapping. Each replaces the stored one whole, and leaves the other alone.
	// `state: absent` removes the volume.
	CloudInitNoCloud map[string]any `option:"cloud_init_nocloud"`
}

// addition is an item that merges into a list by name.
type addition struct {
	option string
	list   namedList
	item   object.Object
	// ifMissing marks a default, which leaves an existing item of that name alone.
	ifMissing bool
	// dataVolume is the name of the item of datavolumes that it is a part of, or "".
	dataVolume string
}

// withinOption words a path in the item as the option has it.
func (a addition) withinOption(path string) string {
	if a.dataVolume == "" {
		return path
	}
	_, rest, _ := strings.Cut(path, ".")
	return rest
}

func (b *builder) addFlatOptions(flat FlatOptions) {
	for _, field := range []struct{ option, path, value string }{
		{"memory", memoryRequest, flat.Memory},
		{"memory_limit", memoryLimit, flat.MemoryLimit},
		{"cpu_model", "domain.cpu.model", flat.CPUModel},
		{"machine_type", "domain.machine.type", flat.MachineType},
		{"hostname", "hostname", flat.Hostname},
	} {
		if field.value != "" {
			b.setFlat(field.option, field.path, field.value)
		}
	}
	b.addSize(flat)
	if flat.Bootloader != "" {
		b.setFlat("bootloader", "domain.firmware.bootloader", map[string]any{flat.Bootloader: map[string]any{}})
		b.wanted.secureBootNeedsSMM = flat.Bootloader == "efi"
	}

	b.addDevices("disks", flat.Disks, disks, "volume", volumes)
	b.addDevices("interfaces", flat.Interfaces, interfaces, "network", networks)
	for i, volume := range flat.DataVolumes {
		b.addDataVolume(fmt.Sprintf("datavolumes[%d]", i), volume)
	}
	if source := withoutBlanks(flat.CloudInitNoCloud); source != nil {
		b.setCloudInit(source)
	}
}

func (b *builder) setFlat(option, dotted string, value any) {
	path := inVMISpec(dotted)
	value = b.typed(option, path, value)
	b.refuseContradiction(option, path, b.explicit.Get(path...), value)
	b.lay(value, path...)
	b.describes = true
}

// addDevices splits each item into a device and the source of the same name that backs it.
func (b *builder) addDevices(option string, items []map[string]any, devices namedList, sourceKey string, sources namedList) {
	for i, item := range items {
		at := fmt.Sprintf("%s[%d]", option, i)
		item = withoutBlanks(item)
		device := maps.Clone(item)
		delete(device, sourceKey)
		gone := b.takeState(at, devices, device)
		device = b.typedItem(at, devices, device)
		fillVMName(devices, device, b.name)
		name := devices.nameOf(device)
		if name == "" {
			b.fail("%s needs a name", at)
			continue
		}
		if gone {
			b.checkName(at, devices, name)
			b.wanted.removals = append(b.wanted.removals, removal{at, devices, name})
			continue
		}
		b.add(addition{option: at, list: devices, item: device})
		if item[sourceKey] == nil {
			continue
		}
		if source := b.typedItem(at+"."+sourceKey, sources, item[sourceKey]); source != nil {
			source["name"] = name
			fillVMName(sources, source, b.name)
			b.add(addition{option: at + "." + sourceKey, list: sources, item: source})
		}
	}
}

func (b *builder) add(next addition) {
	b.describes = true
	name := next.list.nameOf(next.item)
	if !next.ifMissing {
		for _, earlier := range b.wanted.additions {
			if earlier.list == next.list && !earlier.ifMissing && earlier.list.nameOf(earlier.item) == name &&
				contradiction(next.list.path(), map[string]any(earlier.item), map[string]any(next.item)) != nil {
				b.fail("%s and %s both have the name %s, and differ", earlier.option, next.option, name)
			}
		}
		if given := next.list.find(b.explicit, name); given != nil {
			b.refuseContradiction(next.option, next.list.path(), map[string]any(given), map[string]any(next.item))
		}
	}
	b.wanted.additions = append(b.wanted.additions, next)
}

// refuseContradiction names no values, since they may be secret.
func (b *builder) refuseContradiction(option string, path []string, given, flat any) {
	if at := contradiction(path, given, flat); at != nil {
		b.fail("%s contradicts %s; give it in one place", option, optionPath(strings.Join(at, ".")))
	}
}

func virtioDisk(name string) object.Object {
	return object.Object{"name": name, "disk": map[string]any{"bus": "virtio"}}
}
