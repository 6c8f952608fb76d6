package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func vmPatchSpec(h *harness.Harness, spec string) harness.Object {
	return h.Patch(harness.VM, "web", "{spec: {template: {spec: {"+spec+"}}}}")
}

func TestVMForceReplacesTheSpecAndKeepsTheIdentity(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const network = "interfaces: [{name: lan, masquerade: {}, network: {pod: {}}}]"
	h.Run(vmModule, vmTask(h, "run_strategy: Manual, wait: true, cpu_cores: 4, hostname: old, "+network)).Changed()
	before := vmPatchSpec(h, "domain: {devices: {interfaces: [{name: lan, masquerade: {}, macAddress: '02:00:00:00:00:07'}]}}")

	runs := h.FourRuns(vmModule, vmTask(h, "force: true, keep_power: true, "+network))
	runs.Again.Equal("method", "replace")
	runs.Real.Equal("method", "replace").Equal("result.metadata.uid", before.Text("metadata.uid")).Equal("result.spec.runStrategy", "Manual").
		Equal("result."+vmSpec+"hostname", nil).Equal("result."+vmSpec+"domain.cpu", nil).
		Equal("result."+vmSpec+"domain.firmware", before.Get(vmSpec+"domain.firmware")).
		Equal("result."+vmSpec+"domain.devices.interfaces[0].macAddress", "02:00:00:00:00:07")
	assert.NotEmpty(t, before.Text(vmSpec+"domain.firmware.serial"))
}

func TestVMKeepsAHotPluggedDisk(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmUp(h, "Always")
	h.Create("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}")
	vmAction(t, h, "addvolume", h.Parse("{name: data, disk: {disk: {bus: scsi}}, volumeSource: {persistentVolumeClaim: {claimName: data, hotpluggable: true}}}"))
	has := func(result *harness.Result, names ...string) *harness.Result {
		return result.Equal("result."+vmSpec+"volumes[*].name", names).Equal("result."+vmSpec+"domain.devices.disks[*].name", names)
	}

	has(h.Run(vmModule, vmTask(h, "")).Unchanged(), "root", "data").Equal("kept_volumes", []string{"data"})
	has(h.Run(vmModule, vmTask(h, "force: true")).Unchanged(), "root", "data")

	declared := vmTask(h, "disks: [{name: logs, disk: {bus: scsi}, volume: {persistentVolumeClaim: {claimName: logs, hotpluggable: true}}}]")
	has(h.FourRuns(vmModule, declared).Real, "root", "logs", "data")
	omitted := h.FourRuns(vmModule, vmTask(h, ""))
	omitted.Check.Warned("no longer has the persistent disk logs")
	has(omitted.Real, "root", "data").Warned("no longer has the persistent disk logs").Equal("kept_volumes", []string{"data"})
}

func TestVMFlatOptionsRemoveNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	created := h.FourRuns(vmModule, `
		name: web
		state: running
		wait: true
		memory: 1Gi
		memory_limit: 2Gi
		cpu_cores: "2"
		cpu_model: host-passthrough
		machine_type: q35
		bootloader: bios
		hostname: www
		interfaces: [{name: default, masquerade: {}, network: {pod: {}}}]
		datavolumes: [{name: web-root, source: {blank: {}}, pvc: {storage: 1Gi, accessModes: [ReadWriteOnce]}}]
		cloud_init_nocloud: {userData: {hostname: one}}`).Real
	created.Equal("result.status.ready", true)

	edited := h.FourRuns(vmModule, "{name: web, bootloader: efi, cloud_init_nocloud: {userData: {hostname: two}}}").Real
	edited.Equal("result."+vmSpec+"volumes[*].name", []string{"web-root", "ansiblecloudinitdisk"}).
		Equal("result."+vmSpec+"domain.firmware.bootloader", harness.Args{"efi": harness.Args{}}).
		Equal("result.spec.dataVolumeTemplates", created.Get("result.spec.dataVolumeTemplates"))

	vmRun(h, "datavolumes: [{name: web-root, pvc: {storage: 2Gi}}]").Changed().Warned("web-root", "leaves a disk that exists as it is").
		Equal("result.spec.dataVolumeTemplates[0].spec.pvc.accessModes", []string{"ReadWriteOnce"})

	// The VM still owns a disk that it no longer names.
	vmRun(h, "data_volume_templates: [], spec: {volumes: [], domain: {devices: {disks: []}}}").Changed().Warned("web-root", "deleting the VM will")

	vmRun(h, "state: absent, delete_options: {propagationPolicy: Orphan}", harness.Check).Changed().Equal("deleted_volumes", []string{})
	deleted := h.FourRuns(vmModule, "{name: web, state: absent, wait: true}")
	deleted.Check.Equal("deleted_volumes", []string{"web-root"})
	deleted.Real.Equal("deleted_volumes", []string{"web-root"})
	h.WaitGone(harness.DataVolume, "web-root")
}

func TestVMConflictWithAStoredFieldNamesTheKey(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Create(`{apiVersion: instancetype.kubevirt.io/v1beta1, kind: VirtualMachineInstancetype, metadata: {name: small}, spec: {cpu: {guest: 1}, memory: {guest: 1Gi}}}`)
	const typed = "keep_power: true, instancetype: {name: small, kind: VirtualMachineInstancetype}"
	h.Run(vmModule, vmTask(h, "running: false")).Changed()

	vmRun(h, typed).Failed("conflicts", "set spec.domain.memory.guest to null").Equal("changed", false)
	vmRun(h, typed+", spec: {domain: {memory: {guest: null}}}").Changed()
	vmRun(h, "keep_power: true, spec: {domain: {memory: {guest: 2Gi}}}").Failed("set definition.spec.instancetype to null")
	vmRun(h, "keep_power: true, spec: {domain: {memory: {guest: 2Gi}}}, definition: {spec: {instancetype: null}}").Changed()
	vmRun(h, "keep_power: true, spec: {volumes: []}").Failed("add {name: root, state: absent} to disks")
}

func TestVMStaysOnRestoredDisks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const (
		task     = "run_strategy: Halted, memory: 1Gi, datavolumes: [{name: web-root, source: {blank: {}}, pvc: {storage: 1Gi}}]"
		restored = "restore-0e1a4e5c-7d0f-4c55-9c1e-3b0f6f1d2a77-web-root"
	)
	vmRun(h, task+", wait: true").Changed()
	// The VM as KubeVirt's restore controller leaves it.
	template := h.Get(harness.VM, "web").Map("spec.dataVolumeTemplates[0]")
	template.Map("metadata")["name"] = restored
	patch := h.Parse(`
		metadata: {annotations: {restore.kubevirt.io/lastRestoreUID: undo-0e1a4e5c-7d0f-4c55-9c1e-3b0f6f1d2a77}}
		spec: {template: {spec: {volumes: [{name: web-root, dataVolume: {name: ` + restored + `}}]}}}`)
	patch.Map("spec")["dataVolumeTemplates"] = []any{template}
	h.Patch(harness.VM, "web", patch)

	vmRun(h, task).Unchanged().Equal("kept_volumes", []string{"web-root"}).Warned(restored)
	vmRun(h, task+", cpu_cores: 2").Changed().Equal("result.spec.dataVolumeTemplates[*].metadata.name", []string{restored})
}
