package schema

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHint(t *testing.T) {
	t.Parallel()
	const spec = vmiSpec + "."
	for path, want := range map[string]string{
		spec + "domain.cpu.coers":                              "did you mean `cores`?",
		spec + "domain.devices.disk":                           "did you mean `disks`?",
		spec + "domain.devices.disks[0].boot_order":            "did you mean `bootOrder`?",
		spec + "domain.devices.disks[0].disk.readOnly":         "did you mean `readonly`?",
		spec + "volumes[1].cloudInitNoCloud.userDataSecretRef": "did you mean `secretRef`?",
		spec + "volumes[1].persistentVolumeClaim.name":         "did you mean `claimName`?",
		"spec.run_strategy":                                    "did you mean `runStrategy`?",
		spec + "running":                                       "it belongs at `spec.running`",
		spec + "data_volume_templates":                         "it belongs at `spec.dataVolumeTemplates`",
		spec + "labels":                                        "it belongs at `spec.template.metadata.labels`",
		spec + "domain.disks":                                  "it belongs at `spec.template.spec.domain.devices.disks`",
		spec + "domain.devices.volumes":                        "it belongs at `spec.template.spec.volumes`",
		spec + "domain.devices.disks[2].pciAddress":            "it belongs at `spec.template.spec.domain.devices.disks[2].disk.pciAddress`",
		spec + "domain.devices.disks[2].disk.bootOrder":        "it belongs at `spec.template.spec.domain.devices.disks[2].bootOrder`",
		spec + "networks[0].macAddress":                        "it belongs at `spec.template.spec.domain.devices.interfaces[].macAddress`",
		"spec.revisionName":                                    "it belongs at `spec.instancetype.revisionName` or `spec.preference.revisionName`",
		"spec.domain":                                          "it belongs at `spec.template.spec.domain`",
		spec + "domain.devices.panicDevices":                   "it needs KubeVirt 1.6 or newer",
		spec + "domain.devices.interfaces[0].portRanges":       "it needs KubeVirt 1.9 or newer",
		spec + "domain.devices.downwardMetrics":                "KubeVirt v1.6 has this field, so the cluster runs a version that lacks it",
		spec + "domain.flavour":                                "",
		spec + "future.cores":                                  "",
		"":                                                     "",
	} {
		assert.Equal(t, want, VirtualMachine.Hint(path), path)
	}
	assert.Equal(t, "did you mean `cores`?", VirtualMachineInstance.Hint("spec.domain.cpu.Cores"))
	assert.Empty(t, Kind("").Hint("spec.x"))
}

func TestOneOfSiblings(t *testing.T) {
	t.Parallel()
	const spec = vmiSpec + "."
	for path, want := range map[string][]string{
		"spec.running":                             {"runStrategy"},
		"spec.instancetype.name":                   {"inferFromVolume"},
		"spec.preference.inferFromVolume":          {"name", "kind"},
		"spec.dataVolumeTemplates.spec.sourceRef":  {"source"},
		spec + "domain.firmware.bootloader.efi":    {"bios"},
		spec + "domain.clock.utc":                  {"timezone"},
		spec + "domain.devices.disks.cdrom":        {"disk", "lun"},
		spec + "networks.pod":                      {"multus", "resourceClaim"},
		spec + "volumes.cloudInitNoCloud.userData": {"userDataBase64", "secretRef"},
		spec + "livenessProbe.exec":                {"httpGet", "tcpSocket", "guestAgentPing"},
		spec + "domain.clock.timer":                nil,
		spec + "nodeSelector.running":              nil,
		spec + "future.efi":                        nil,
	} {
		keys := strings.Split(path, ".")
		assert.Equal(t, want, VirtualMachine.OneOfSiblings(keys[:len(keys)-1], keys[len(keys)-1]), path)
	}
}

func TestEveryVolumeSourceIsInTheOneOf(t *testing.T) {
	t.Parallel()
	sources := append(VirtualMachineInstance.OneOfSiblings([]string{"spec", "volumes"}, "secret"), "secret", "name")
	for field := range definition("Volume").Properties {
		assert.Contains(t, sources, field)
	}
}
