package main

import (
	"errors"
	"fmt"
	"maps"
	"strings"
)

// What follows is what Go's type system does not record. Fields are listed by their JSON names, separated by spaces.

// requiredFields are those without which no KubeVirt version can use the object. The lack of omitempty does not tell:
// machine.type lacks it and is optional.
var requiredFields = map[string]string{
	"VirtualMachine":                        "spec",
	"VirtualMachineSpec":                    "template",
	"VirtualMachineInstance":                "spec",
	"VirtualMachineInstanceSpec":            "domain",
	"DomainSpec":                            "devices",
	"Disk":                                  "name",
	"Interface":                             "name",
	"Filesystem":                            "name",
	"GPU":                                   "name",
	"HostDevice":                            "name",
	"Input":                                 "name type",
	"Watchdog":                              "name",
	"CPUFeature":                            "name",
	"Port":                                  "port",
	"Network":                               "name",
	"MultusNetwork":                         "networkName",
	"Volume":                                "name",
	"ContainerDiskSource":                   "image",
	"DataVolumeSource":                      "name",
	"EmptyDiskSource":                       "capacity",
	"HostDisk":                              "path type",
	"PersistentVolumeClaimVolumeSource":     "claimName",
	"k8s.PersistentVolumeClaimVolumeSource": "claimName",
	"AccessCredentialSecretSource":          "secretName",
	"SSHPublicKeyAccessCredential":          "propagationMethod source",
	"UserPasswordAccessCredential":          "propagationMethod source",
	"DataVolumeTemplateSpec":                "spec",
	"cdi.DataVolumeSourceHTTP":              "url",
	"cdi.DataVolumeSourceRef":               "kind name",
	"k8s.HTTPGetAction":                     "port",
	"k8s.TCPSocketAction":                   "port",
}

// oneOf is a group of fields of which one is meant to be given. A + marks a member that is newer than our types.
type oneOf struct {
	definitions, fields string
	// enforced is set where the cluster is known to refuse two members.
	enforced bool
}

const cloudInitSources = "CloudInitNoCloudSource CloudInitConfigDriveSource"

var oneOfs = []oneOf{
	{"VirtualMachineSpec", "running runStrategy", true},
	{"InstancetypeMatcher PreferenceMatcher", "name inferFromVolume", false},
	{"InstancetypeMatcher PreferenceMatcher", "kind inferFromVolume", false},
	{"Bootloader", "bios efi", true},
	{"Clock", "utc timezone", false},
	{"Features", "hyperv hypervPassthrough", false},
	{"LaunchSecurity", "sev +snp +tdx", false},
	{"Disk", "disk cdrom lun", true},
	{"BlockSize", "custom matchVolume", false},
	{"Watchdog", "i6300esb diag288", false},
	{"GPU HostDevice", "deviceName claimName", false},
	{"GPU HostDevice", "deviceName requestName", false},
	{"Interface", "bridge masquerade sriov slirp macvtap passt binding +passtBinding", false},
	{"Network", "pod multus +resourceClaim", true},
	{"Volume", "containerDisk dataVolume persistentVolumeClaim cloudInitNoCloud cloudInitConfigDrive configMap secret " +
		"serviceAccount sysprep emptyDisk ephemeral hostDisk downwardAPI downwardMetrics memoryDump +containerPath", true},
	{cloudInitSources, "userData userDataBase64 secretRef", true},
	{cloudInitSources, "networkData networkDataBase64 networkDataSecretRef", true},
	{"SysprepSource", "secret configMap", false},
	{"Probe", "exec httpGet tcpSocket guestAgentPing", true},
	{"AccessCredential", "sshPublicKey userPassword", false},
	{"SSHPublicKeyAccessCredentialPropagationMethod", "configDrive noCloud qemuGuestAgent", false},
	{"k8s.PodResourceClaim", "resourceClaimName resourceClaimTemplateName", false},
	{"cdi.DataVolumeSpec", "source sourceRef", false},
	{"cdi.DataVolumeSpec", "pvc storage", false},
	{"cdi.DataVolumeSource", "http s3 gcs registry pvc upload blank imageio vddk snapshot", false},
	{"cdi.DataVolumeSourceRegistry", "url imageStream", false},
}

// refinements add keywords to a field, or to its items if it is a list.
var refinements = []struct {
	definitions, fields string
	add                 keywords
}{
	{cloudInitSources, "userData", keywords{"x-form": "user-data"}},
	{cloudInitSources, "networkData", keywords{"x-form": "network-data"}},
	{cloudInitSources, "userDataBase64 networkDataBase64", keywords{"format": "base64"}},
	{"Interface", "macAddress", keywords{"format": "mac", "x-form": "mac"}},
	{"Disk Interface", "bootOrder", keywords{"minimum": 1}},
	{"Port", "port", keywords{"minimum": 1, "maximum": 65535}},
	// KubeVirt's UnmarshalJSON methods rewrite these addresses.
	{"DHCPOptions", "ntpServers", keywords{"x-form": "ip"}},
	{"k8s.PodDNSConfig", "nameservers", keywords{"x-form": "ip"}},
	{"PodNetwork", "vmNetworkCIDR", keywords{"x-form": "cidr"}},
}

// applyRules fails on a rule that names something which the Go types do not have.
func applyRules(all definitions) error {
	var missing []error
	property := func(definition, field string) keywords {
		properties, _ := all[definition]["properties"].(map[string]keywords)
		if properties[field] == nil {
			missing = append(missing, fmt.Errorf("a rule names %s.%s, which does not exist", definition, field))
			return keywords{}
		}
		return properties[field]
	}
	members := func(definition, fields string) []string {
		names := strings.Fields(fields)
		for i, name := range names {
			var newer bool
			if names[i], newer = strings.CutPrefix(name, "+"); !newer {
				property(definition, name)
			}
		}
		return names
	}

	for definition, fields := range requiredFields {
		if names := members(definition, fields); all[definition] != nil {
			all[definition]["required"] = names
		}
	}
	for _, group := range oneOfs {
		for definition := range strings.FieldsSeq(group.definitions) {
			if names := members(definition, group.fields); all[definition] != nil {
				groups, _ := all[definition]["x-one-of"].([]keywords)
				all[definition]["x-one-of"] = append(groups, keywords{"fields": names, "enforced": group.enforced})
			}
		}
	}
	for _, rule := range refinements {
		for definition := range strings.FieldsSeq(rule.definitions) {
			for field := range strings.FieldsSeq(rule.fields) {
				target := property(definition, field)
				if items, isList := target["items"].(keywords); isList {
					target = items
				}
				maps.Copy(target, rule.add)
			}
		}
	}
	return errors.Join(missing...)
}
