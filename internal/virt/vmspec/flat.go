package vmspec

import (
	"fmt"
	"maps"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// FlatOptions are community.kubevirt's shorthands for the common parts of a spec.
type FlatOptions struct {
	// Memory to request, such as `2Gi`. Short for `spec.domain.resources.requests.memory`.
	Memory string `option:"memory"`
	// Short for `spec.domain.resources.limits.memory`.
	MemoryLimit string `option:"memory_limit"`
	// Number of CPU cores. Short for `spec.domain.cpu.cores`.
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
	// stored disks and volumes by name, and remove none.
	Disks []map[string]any `option:"disks"`
	// Network interfaces, each an item of `spec.domain.devices.interfaces` with its network under `network`.
	// They merge into the stored interfaces and networks by name, and remove none.
	Interfaces []map[string]any `option:"interfaces"`
	// Disks that CDI fills, and that are deleted with the VM. Each gives a DataVolume template,
	// a volume and a disk, which merge into the stored ones by name.
	DataVolumes []DataVolume `option:"datavolumes"`
	// A cloud-init NoCloud source, such as `userData` as text or as a mapping. It merges into the virtual
	// VM's cloud-init volume, or adds one named `ansiblecloudinitdisk`.
	CloudInitNoCloud map[string]any `option:"cloud_init_nocloud"`
}

// DataVolume is one item of the datavolumes option.
type DataVolume struct {
	// Name of the DataVolume, which must be unique in the namespace, and of its volume and disk.
	Name string `option:"name,required"`
	// Where the data comes from, as in a DataVolume's `spec.source`.
	Source map[string]any `option:"source"`
	// How the guest sees it. A new disk gets `{bus: virtio}` if this is not set.
	Disk map[string]any `option:"disk"`
	// The PVC that holds the data.
	PVC PVC `option:"pvc"`
}

// PVC is the storage of one DataVolume. Its keys keep the API's spelling, as in community.kubevirt.
type PVC struct {
	// The size, such as `10Gi`.
	Storage string `option:"storage"`
	// The access modes. If this is not set, CDI takes them from the storage class's profile.
	AccessModes []string `option:"accessModes"`
	// The storage class, if not the cluster's default.
	StorageClassName string `option:"storageClassName"`
	// Whether the disk is a file on a filesystem or a block device.
	VolumeMode string `option:"volumeMode" choices:"Filesystem,Block"`
}

// addition is an item that merges into a list by name.
type addition struct {
	option string
	list   namedList
	item   object.Object
	// ifMissing marks a default, which leaves an existing item of that name alone.
	ifMissing bool
}

func (b *builder) addFlatOptions(flat FlatOptions) {
	for _, field := range []struct{ option, path, value string }{
		{"memory", "domain.resources.requests.memory", flat.Memory},
		{"memory_limit", "domain.resources.limits.memory", flat.MemoryLimit},
		{"cpu_model", "domain.cpu.model", flat.CPUModel},
		{"machine_type", "domain.machine.type", flat.MachineType},
		{"hostname", "hostname", flat.Hostname},
	} {
		if field.value != "" {
			b.setFlat(field.option, field.path, field.value)
		}
	}
	if flat.CPUCores != nil {
		b.setFlat("cpu_cores", "domain.cpu.cores", *flat.CPUCores)
	}
	if flat.Bootloader != "" {
		b.setFlat("bootloader", "domain.firmware.bootloader", map[string]any{flat.Bootloader: map[string]any{}})
		b.wanted.secureBootNeedsSMM = flat.Bootloader == "efi"
	}

	b.addDevices("disks", flat.Disks, disks, "volume", volumes)
	b.addDevices("interfaces", flat.Interfaces, interfaces, "network", networks)
	for i, volume := range flat.DataVolumes {
		b.addDataVolume(fmt.Sprintf("datavolumes[%d]", i), volume)
	}
	if flat.CloudInitNoCloud != nil {
		b.setCloudInit(flat.CloudInitNoCloud)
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
		device := maps.Clone(item)
		delete(device, sourceKey)
		device = b.typedItem(at, devices, device)
		name := devices.nameOf(device)
		if name == "" {
			b.fail("%s needs a name", at)
			continue
		}
		b.add(addition{option: at, list: devices, item: device})
		if item[sourceKey] == nil {
			continue
		}
		if source := b.typedItem(at+"."+sourceKey, sources, item[sourceKey]); source != nil {
			source["name"] = name
			b.add(addition{option: at + "." + sourceKey, list: sources, item: source})
		}
	}
}

func (b *builder) addDataVolume(option string, volume DataVolume) {
	inSpec := func(keys ...string) []string { return append(append(templates.path(), "spec"), keys...) }
	template := object.Object{"metadata": map[string]any{"name": volume.Name}}
	if volume.Source != nil {
		template.Set(b.typed(option+".source", inSpec("source"), volume.Source), "spec", "source")
	}
	// Only the storage form lets CDI fill in the access modes.
	form, pvc := "storage", volume.PVC
	if len(pvc.AccessModes) > 0 {
		form = "pvc"
		template.Set(pvc.AccessModes, "spec", form, "accessModes")
	}
	if pvc.Storage != "" {
		size := b.typed(option+".pvc.storage", inSpec(form, "resources", "requests", "storage"), pvc.Storage)
		template.Set(size, "spec", form, "resources", "requests", "storage")
	}
	for key, value := range map[string]string{"storageClassName": pvc.StorageClassName, "volumeMode": pvc.VolumeMode} {
		if value != "" {
			template.Set(value, "spec", form, key)
		}
	}

	disk := addition{option: option + ".disk", list: disks, item: virtioDisk(volume.Name), ifMissing: volume.Disk == nil}
	if volume.Disk != nil {
		disk.item.Set(b.typed(disk.option, append(disks.path(), "disk"), volume.Disk), "disk")
	}
	source := object.Object{"name": volume.Name, "dataVolume": map[string]any{"name": volume.Name}}
	b.add(addition{option: option, list: templates, item: template})
	b.add(addition{option: option, list: volumes, item: source})
	b.add(disk)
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

func (b *builder) setCloudInit(source map[string]any) {
	const option = "cloud_init_nocloud"
	volume := map[string]any{noCloud: b.typed(option, append(volumes.path(), noCloud), source)}
	if given := cloudInitVolume(b.explicit); given != nil {
		b.refuseContradiction(option, volumes.path(), map[string]any(given), volume)
	}
	b.wanted.cloudInit, b.describes = volume, true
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
