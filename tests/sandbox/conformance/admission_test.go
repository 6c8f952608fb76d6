package conformance

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func cloudInit(fields string) string {
	return spec("volumes: [" + rootVolume + ", {name: init, cloudInitNoCloud: {" + fields + "}}]")
}

func TestAdmissionAnswers(t *testing.T) {
	const (
		mutator   = `admission webhook "virtualmachines-mutator.kubevirt.io" denied the request: `
		validator = `422 admission webhook "virtualmachine-validator.kubevirt.io" denied the request: `
		in        = "spec.template.spec."
	)
	c := newCluster(t)
	for title, tc := range map[string]struct{ patch, want, field string }{
		"both run fields": {"spec: {running: true}",
			validator + "Running and RunStrategy are mutually exclusive. Note that Running is deprecated, please use RunStrategy instead", "spec.running"},
		"no run field":     {strategy("null"), validator + "RunStrategy must be specified", "spec.running"},
		"unknown strategy": {strategy("Sometimes"), validator + "Invalid RunStrategy (Sometimes)", "spec.runStrategy"},
		"no template":      {"spec: {template: null}", "422 " + mutator + "spec.template in body is required", ""},
		"no devices":       {domain("devices: null"), "422 " + mutator + in + "domain.devices in body is required", ""},
		"cores as text":    {domain(`cpu: {cores: "2"}`), "422 " + mutator + in + `domain.cpu.cores in body must be of type integer: "string"`, ""},
		"typo in metadata": {"spec: {template: {metadata: {lables: {a: b}}}}", "422 " + mutator + "spec.template.metadata.lables in body is a forbidden property", ""},
		"bad quantity": {domain("memory: {guest: 1GB}"),
			"400 " + mutator + "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'", ""},
		"disk without volume": {spec("volumes: null"), validator + in + "domain.devices.disks[0].Name 'root' not found.", in + "domain.devices.disks[0].name"},
		"duplicate disk": {domain("devices: {disks: [{name: root}, {name: root}]}"),
			validator + in + "domain.devices.disks[1] and " + in + "domain.devices.disks[0] must not have the same Name.", in + "domain.devices.disks[1].name"},
		"unknown bus": {domain("devices: {disks: [{name: root, disk: {bus: floppy}}]}"),
			validator + in + "domain.devices.disks[0] is set with an unrecognized bus floppy, must be one of: [virtio scsi sata usb]", in + "domain.devices.disks[0].disk.bus"},
		"two sources": {spec("volumes: [{name: root, containerDisk: {image: a}, emptyDisk: {capacity: 1Gi}}]"),
			validator + in + "volumes[0] must have exactly one source type set", in + "volumes[0]"},
		"interface without network": {spec("networks: null"),
			validator + "Masquerade interface only implemented with pod network, " + in + "domain.devices.interfaces[0].name 'default' not found.", in + "domain.devices.interfaces[0].name"},
		"network without interface": {domain("devices: {interfaces: null}"), validator + in + "networks[0].name 'default' not found.", in + "networks[0].name"},
		"bad MAC": {domain("devices: {interfaces: [{name: default, masquerade: {}, macAddress: zz}]}"),
			validator + "interface " + in + "domain.devices.interfaces[0].name has malformed MAC address (zz).", in + "domain.devices.interfaces[0].macAddress"},
		"machine pc": {domain("machine: {type: pc}"), validator + in + "domain.machine.type is not supported: pc (allowed values: [q35* pc-q35*])", in + "domain.machine.type"},
		"EFI without SMM": {domain("firmware: {bootloader: {efi: {}}}"),
			validator + in + "domain has EFI SecureBoot enabled. SecureBoot requires SMM, which is currently disabled.", in + "domain"},
		"long user data": {cloudInit("userData: " + strings.Repeat("x", 2049)),
			validator + in + "volumes[1].cloudInitNoCloud userdata exceeds 2048 byte limit. Should use UserDataSecretRef for larger data.", in + "volumes[1].cloudInitNoCloud"},
		"bad base64": {cloudInit("userDataBase64: '!'"),
			validator + in + "volumes[1].cloudInitNoCloud.userDataBase64.cloudInitNoCloud.userDataBase64 is not a valid base64 value.", in + "volumes[1].cloudInitNoCloud.userDataBase64"},
		"Go name of secretRef": {cloudInit("userDataSecretRef: {name: a}"),
			validator + in + "volumes[1].cloudInitNoCloud must have at least one userdatasource or one networkdatasource set.", in + "volumes[1].cloudInitNoCloud"},
		"instancetype and memory": {"spec: {instancetype: {name: u1.small}}",
			validator + "VM field(s) " + in + "domain.memory.guest conflicts with selected instance type", in + "domain.memory.guest"},
		"DataVolume template without storage": {"spec: {dataVolumeTemplates: [{metadata: {name: d}, spec: {source: {blank: {}}}}]}",
			validator + "Missing Data volume PVC or Storage", "spec.dataVolumeTemplate[0].PVC.Storage"},
		"unused DataVolume template": {"spec: {dataVolumeTemplates: [{metadata: {name: d}, spec: {source: {blank: {}}, storage: {}}}]}",
			validator + "DataVolumeTemplate entry spec.dataVolumeTemplate[0] must be referenced in the VMI template's 'volumes' list", "spec.dataVolumeTemplate[0]"},
		"millibytes requested": {domain("resources: {requests: {memory: 512m}}"),
			validator + in + "domain.resources.requests.memory '512m': must be greater than or equal to 1M.", in + "domain.resources.requests.memory"},

		"no memory":              {domain("memory: null"), "201", ""},
		"millibytes of guest":    {domain("memory: {guest: 512m}"), "201", ""},
		"volume without disk":    {domain("devices: {disks: null}"), "201", ""},
		"user data at the limit": {cloudInit("userData: " + strings.Repeat("x", 2048)), "201", ""},
		"missing instancetype":   {"spec: {instancetype: {name: nope}}", "201", ""},
		"missing preference":     {"spec: {preference: {name: nope}}", "201", ""},
		"nonsense kind":          {"spec: {instancetype: {name: u1.small, kind: Nonsense}}", "201", ""},
	} {
		got := c.send(http.MethodPost, c.virt(vms)+"?dryRun=All", manifest(t, "vm", tc.patch))
		assert.Equal(t, tc.want, got.String(), title)
		assert.Equal(t, tc.field, got.text("details.causes.0.field"), title)
	}

	for want, got := range map[string]answer{
		"spec.running is deprecated, please use spec.runStrategy instead.": c.send(http.MethodPost, c.virt(vms)+"?dryRun=All",
			manifest(t, "vm", "spec: {running: true, runStrategy: null}")),
		"kubevirt.io/v1alpha3 is now deprecated": c.send(http.MethodPost, c.path("kubevirt.io/v1alpha3", vms)+"?dryRun=All",
			manifest(t, "vm", "apiVersion: kubevirt.io/v1alpha3")),
		`unknown field \"spec.template.spec.domain.cpu.coers\"`: c.send(http.MethodPost, c.virt(vms)+"?dryRun=All",
			manifest(t, "vm", domain("cpu: {coers: 2}"))),
	} {
		assert.Equal(t, "201", got.String(), want)
		assert.Contains(t, got.warning, want)
	}
}

func TestWhatIsStored(t *testing.T) {
	c := newCluster(t)
	c.run("canonical form", func(c cluster, name string) {
		vm := c.create(name, spec(`hostname: "", nodeSelector: {}`), domain(`
			rebootPolicy: Terminate, memory: {guest: 1.5Gi}, cpu: {cores: 0, dedicatedCpuPlacement: false}, features: {acpi: {}},
			resources: {requests: {cpu: "0.5", memory: 2147483648}, limits: {cpu: 2}},
			devices: {
				disks: [{name: root, changedBlockTracking: false, disk: {bus: virtio, readonly: false}}], inputs: [], autoattachGraphicsDevice: false,
				interfaces: [{name: default, masquerade: {}, macAddress: 02-AA-00-00-00-01}]}`))
		assert.JSONEq(c.t, merge(c.t, `{
			architecture: amd64, networks: [{name: default, pod: {}}], volumes: [`+rootVolume+`],
			domain: {
				rebootPolicy: Terminate, memory: {guest: 1536Mi}, cpu: {}, features: {acpi: {}}, machine: {type: q35},
				resources: {requests: {cpu: 500m, memory: "2147483648"}, limits: {cpu: "2"}},
				firmware: `+vm.text("spec.template.spec.domain.firmware")+`,
				devices: {
					disks: [{name: root, changedBlockTracking: false, disk: {bus: virtio}}], autoattachGraphicsDevice: false,
					interfaces: [{name: default, masquerade: {}, macAddress: 02-AA-00-00-00-01}]}}}`), vm.text("spec.template.spec"))
		assert.Len(c.t, vm.text("spec.template.spec.domain.firmware.uuid"), 36)
		assert.Len(c.t, vm.text("spec.template.spec.domain.firmware.serial"), 36)
		assert.JSONEq(c.t, `{"annotations": {"kubevirt.io/pci-topology-version": "v3"}}`, vm.text("spec.template.metadata"))
		assert.Empty(c.t, vm.text("status"))

		settled := c.awaitState(name, "Stopped/VMINotExists")
		assert.Equal(c.t, vm.text("spec"), settled.text("spec"))
		assert.Equal(c.t, "kubevirt.io/virtualMachineControllerFinalize", settled.text("metadata.finalizers.0"))
		assert.Equal(c.t, "v1", settled.text("metadata.annotations.kubevirt|io/latest-observed-api-version"))
		assert.Empty(c.t, settled.text("status.desiredGeneration")+settled.text("status.runStrategy"))
		assert.Equal(c.t, "1", c.patch(vms, name, domain("memory: {guest: 1.5Gi}")).text("metadata.generation"))
	})

	c.run("replaced", func(c cluster, name string) {
		c.start(name)
		before := c.get(c.virt(vms, name))
		replaced := c.must(http.MethodPut, c.virt(vms, name),
			manifest(c.t, name, strategy("Always"), `metadata: {resourceVersion: "`+before.text("metadata.resourceVersion")+`"}`))
		assert.Empty(c.t, replaced.text("spec.template.spec.domain.firmware")+replaced.text("metadata.finalizers"))
		after := c.await(c.virt(vms, name), "status.conditions.RestartRequired.status", "True")
		assert.Empty(c.t, after.text("spec.template.spec.domain.firmware.serial"))
		assert.NotContains(c.t, []string{"", before.text("spec.template.spec.domain.firmware.uuid")}, after.text("spec.template.spec.domain.firmware.uuid"))
		assert.Equal(c.t, before.text("metadata.finalizers"), after.text("metadata.finalizers"))
		assert.Equal(c.t, before.text("spec.template.metadata"), after.text("spec.template.metadata"))
	})

	c.run("instance", func(c cluster, name string) {
		c.start(name, domain("rebootPolicy: Terminate"))
		vmi := c.get(c.virt(vmis, name))
		assert.JSONEq(c.t, `{"cores": 1, "sockets": 1, "threads": 1, "maxSockets": 4, "model": "host-model"}`, vmi.text("spec.domain.cpu"))
		for field, want := range map[string]string{
			"spec.domain.memory.maxGuest":                     "8Gi",
			"spec.domain.features.acpi.enabled":               "true",
			"spec.domain.rebootPolicy":                        "Terminate",
			"spec.evictionStrategy":                           "None",
			"spec.volumes.root.containerDisk.imagePullPolicy": "IfNotPresent",
			"metadata.annotations.kubevirt|io/vm-generation":  "1",
			"metadata.labels.kubevirt|io/nodeName":            vmi.text("status.nodeName"),
			"metadata.ownerReferences.0.name":                 name,
			"metadata.finalizers.1":                           "kubevirt.io/foregroundDeleteVirtualMachine",
		} {
			assert.Equal(c.t, want, vmi.text(field), field)
		}
		const refusal = `422 admission webhook "virtualmachineinstances-update-validator.kubevirt.io" denied the request: `
		assert.Equal(c.t, refusal+"update of VMI object is restricted", c.send(http.MethodPatch, c.virt(vmis, name), "spec: {hostname: x}").String())
		assert.Equal(c.t, refusal+"modification of the following reserved kubevirt.io/ labels on a VMI object is prohibited",
			c.send(http.MethodPatch, c.virt(vmis, name), "metadata: {labels: {kubevirt.io/nodeName: x}}").String())
		edited := c.patch(vmis, name, "{metadata: {labels: {a: b}}, status: {phase: Failed}}")
		assert.Equal(c.t, "b Running", edited.text("metadata.labels.a")+" "+edited.text("status.phase"))
	})

	c.run("instancetype", func(c cluster, name string) {
		c.start(name, domain("memory: null"), "spec: {instancetype: {name: u1.small}}")
		vm := c.get(c.virt(vms, name))
		assert.JSONEq(c.t, `{"name": "u1.small"}`, vm.text("spec.instancetype"))
		revision := vm.text("status.instancetypeRef.controllerRevisionRef.name")
		assert.Regexp(c.t, `^instancetype-u1\.small-v1beta1-[-0-9a-f]{36}-1$`, revision)
		assert.Equal(c.t, "2Gi", c.get(c.action(vms, name, "expand-spec")).text("spec.template.spec.domain.memory.guest"))

		c.patch(vms, name, "spec: {instancetype: {revisionName: "+revision+"}}")
		assert.Contains(c.t, c.send(http.MethodPatch, c.virt(vms, name), "spec: {instancetype: {name: u1.large}}").String(),
			"the Matcher Name has been updated without updating the RevisionName")
		c.patch(vms, name, "spec: {instancetype: {name: u1.large, revisionName: null}}")
		vm = c.await(c.virt(vms, name), "status.conditions.HotMemoryChange.status", "True")
		assert.Equal(c.t, "u1.large True", vm.text("status.instancetypeRef.name")+" "+vm.text("status.conditions.HotVCPUChange.status"))
	})
}
