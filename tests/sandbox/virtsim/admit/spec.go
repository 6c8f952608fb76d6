package admit

import (
	"encoding/base64"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

const cloudInitLimit = 2048

// checkSpec holds the rules that a VM's template and a VMI share. The messages are KubeVirt's, oddities included.
func (c *Causes) checkSpec(path string, spec *v1.VirtualMachineInstanceSpec, settings virt.Settings) {
	c.checkDomain(path+".domain", &spec.Domain)
	c.checkDisks(path+".domain.devices.disks", spec, settings)
	c.checkNetworks(path, spec)
	c.checkInterfaceStates(path, spec, settings)
	c.checkVolumes(path+".volumes", spec.Volumes, settings)
}

func (c *Causes) checkDomain(path string, domain *v1.DomainSpec) {
	if memory, ok := domain.Resources.Requests[corev1.ResourceMemory]; ok && memory.Value() < 1_000_000 {
		field := path + ".resources.requests.memory"
		c.Invalid(field, "%s '%s': must be greater than or equal to 1M.", field, &memory)
	}
	if request, limit := domain.Resources.Requests.Memory(), domain.Resources.Limits.Memory(); limit.Sign() > 0 && request.Cmp(*limit) > 0 {
		field := path + ".resources.requests.memory"
		c.Invalid(field, "%s '%s' is greater than %s.resources.limits.memory '%s'", field, request, path, limit)
	}
	if machine := domain.Machine.Type; !strings.HasPrefix(strings.TrimPrefix(machine, "pc-"), "q35") {
		c.Invalid(path+".machine.type", "%s.machine.type is not supported: %s (allowed values: [q35* pc-q35*])", path, machine)
	}
	bootloader := ptr.Deref(ptr.Deref(domain.Firmware, v1.Firmware{}).Bootloader, v1.Bootloader{})
	if bootloader.EFI == nil {
		return
	}
	if bootloader.BIOS != nil {
		field := path + ".firmware.bootloader"
		c.Invalid(field, "%s has both EFI and BIOS configured, but they are mutually exclusive.", field)
	}
	smm := ptr.Deref(domain.Features, v1.Features{}).SMM
	if ptr.Deref(bootloader.EFI.SecureBoot, true) && (smm == nil || !ptr.Deref(smm.Enabled, true)) {
		c.Invalid(path, "%s has EFI SecureBoot enabled. SecureBoot requires SMM, which is currently disabled.", path)
	}
}

func (c *Causes) checkDisks(list string, spec *v1.VirtualMachineInstanceSpec, settings virt.Settings) {
	buses := []v1.DiskBus{v1.DiskBusVirtio, v1.DiskBusSCSI, v1.DiskBusSATA, v1.DiskBusUSB}
	disks := spec.Domain.Devices.Disks
	for i, disk := range disks {
		path := fmt.Sprintf("%s[%d]", list, i)
		if _, found := virt.FindVolume(spec, disk.Name); !found && (disk.CDRom == nil || settings.Before(6)) {
			c.Invalid(path+".name", "%s.Name '%s' not found.", path, disk.Name)
		} else if !found && !settings.Gates["DeclarativeHotplugVolumes"] {
			c.Invalid(path+".name", "DeclarativeHotplugVolumes feature gate not enabled, cannot define an empty CD-ROM disk")
		}
		if first := slices.IndexFunc(disks, func(d v1.Disk) bool { return d.Name == disk.Name }); first < i {
			c.Invalid(path+".name", "%s and %s[%d] must not have the same Name.", path, list, first)
		}
		if membersSet(disk.DiskDevice) > 1 {
			c.Invalid(path, "%s can only have a single target type defined", path)
		}
		if disk.Disk != nil && disk.Disk.Bus != "" && !slices.Contains(buses, disk.Disk.Bus) {
			c.Invalid(path+".disk.bus", "%s is set with an unrecognized bus %s, must be one of: %v", path, disk.Disk.Bus, buses)
		}
	}
}

func (c *Causes) checkNetworks(specPath string, spec *v1.VirtualMachineInstanceSpec) {
	interfaces := spec.Domain.Devices.Interfaces
	for i, nic := range interfaces {
		path := fmt.Sprintf("%s.domain.devices.interfaces[%d]", specPath, i)
		network := slices.IndexFunc(spec.Networks, func(n v1.Network) bool { return n.Name == nic.Name })
		if nic.Masquerade != nil && (network < 0 || spec.Networks[network].Pod == nil) {
			c.Invalid(path+".name", "Masquerade interface only implemented with pod network")
		}
		if network < 0 {
			c.Invalid(path+".name", "%s.name '%s' not found.", path, nic.Name)
		}
		if _, err := net.ParseMAC(nic.MacAddress); nic.MacAddress != "" && err != nil {
			c.Invalid(path+".macAddress", "interface %s.name has malformed MAC address (%s).", path, nic.MacAddress)
		}
	}
	for i, network := range spec.Networks {
		if !slices.ContainsFunc(interfaces, func(nic v1.Interface) bool { return nic.Name == network.Name }) {
			field := fmt.Sprintf("%s.networks[%d].name", specPath, i)
			c.Required(field, "%s '%s' not found.", field, network.Name)
		}
	}
}

func (c *Causes) checkInterfaceStates(specPath string, spec *v1.VirtualMachineInstanceSpec, settings virt.Settings) {
	for i, nic := range spec.Domain.Devices.Interfaces {
		path := fmt.Sprintf("%s.domain.devices.interfaces[%d].state", specPath, i)
		linkState := nic.State == v1.InterfaceStateLinkUp || nic.State == v1.InterfaceStateLinkDown
		if nic.State != "" && nic.State != v1.InterfaceStateAbsent && (!linkState || settings.Before(5)) {
			c.Invalid(path, "logical %s interface state value is unsupported: %s", nic.Name, nic.State)
		}
	}
}

func (c *Causes) checkVolumes(list string, volumes []v1.Volume, settings virt.Settings) {
	for i, volume := range volumes {
		path := fmt.Sprintf("%s[%d]", list, i)
		if first := slices.IndexFunc(volumes, func(v v1.Volume) bool { return v.Name == volume.Name }); first < i {
			c.Invalid(path+".name", "%s and %s[%d] must not have the same Name.", path, list, first)
		}
		if membersSet(volume.VolumeSource) != 1 {
			c.Invalid(path, "%s must have exactly one source type set", path)
		}
		if volume.HostDisk != nil && !settings.Gates["HostDisk"] {
			c.Invalid(path, "HostDisk feature gate is not enabled")
		}
		if volume.CloudInitNoCloud != nil {
			c.checkCloudInit(path, "cloudInitNoCloud", *volume.CloudInitNoCloud)
		}
		if volume.CloudInitConfigDrive != nil {
			c.checkCloudInit(path, "cloudInitConfigDrive", v1.CloudInitNoCloudSource(*volume.CloudInitConfigDrive))
		}
	}
}

func (c *Causes) checkCloudInit(volumePath, kind string, source v1.CloudInitNoCloudSource) {
	path, total := volumePath+"."+kind, 0
	for _, data := range []struct {
		name, secretField, text, encoded string
		secret                           *corev1.LocalObjectReference
	}{
		{"userData", "UserDataSecretRef", source.UserData, source.UserDataBase64, source.UserDataSecretRef},
		{"networkData", "NetworkDataSecretRef", source.NetworkData, source.NetworkDataBase64, source.NetworkDataSecretRef},
	} {
		decoded, err := base64.StdEncoding.DecodeString(data.encoded)
		if err != nil {
			field := path + "." + data.name + "Base64"
			c.Invalid(field, "%s.%s.%sBase64 is not a valid base64 value.", field, kind, data.name)
		}
		sources := 0
		for _, given := range []bool{data.text != "", data.encoded != "", data.secret != nil} {
			if given {
				sources++
			}
		}
		if sources > 1 {
			c.Invalid(path, "%s must have only one %ssource set.", path, strings.ToLower(data.name))
		}
		if max(len(data.text), len(decoded)) > cloudInitLimit {
			c.Invalid(path, "%s %s exceeds %d byte limit. Should use %s for larger data.", path, strings.ToLower(data.name), cloudInitLimit, data.secretField)
		}
		total += sources
	}
	if total == 0 {
		c.Invalid(path, "%s must have at least one userdatasource or one networkdatasource set.", path)
	}
}

// membersSet counts the fields in use of a struct that is a choice among them.
func membersSet(choice any) (count int) {
	for _, member := range reflect.ValueOf(choice).Fields() {
		if !member.IsZero() {
			count++
		}
	}
	return count
}
