package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestDiskIsHotPluggedUnderEitherGate(t *testing.T) {
	t.Parallel()
	for _, gates := range []string{"DeclarativeHotplugVolumes", "HotplugVolumes,-DeclarativeHotplugVolumes"} {
		t.Run(gates, func(t *testing.T) {
			h := withServer(t, "Always", "")
			setFeatureGates(h, gates)
			h.Run("kubevirt_pvc", `{name: data, size: 1Gi, cdi_source: {blank: true}}`).Changed()
			uid, least := h.Get(harness.VMI, "web").Text("metadata.uid"), harness.As(h.LeastPrivileged(diskModule))

			runs := h.FourRuns(diskModule, `{vm: web, name: data, bus: virtio, serial: 42}`, least)
			runs.Real.Equal("result.spec.template.spec.domain.devices.disks[name=data].serial", "42").Equal("volume", "data")
			status := h.Get(harness.VMI, "web").Map("status.volumeStatus[name=data]")
			assert.Equal(t, "Ready", status.Text("phase"))
			runs.Real.Equal("device", status.Text("target"))
			runs.Again.Equal("device", status.Text("target"))
			runs.Real.Hides("#cloud-config")
			assert.Equal(t, runs.Check.Get("diff"), runs.Real.Get("diff"))

			h.Run("kubevirt_vm", serverTask("web", "Always", "")).Unchanged().Equal("kept_volumes", []string{"data"})
			h.Run(diskModule, `{vm: web, name: data, bus: scsi}`).Failed("cannot change while the guest runs")
			h.FourRuns(diskModule, `{vm: web, name: data, state: absent}`, least).Real.Equal("device", "")
			assert.False(t, h.Get(harness.VMI, "web").Has("status.volumeStatus[name=data]"))

			h.Run(diskModule, `{vm: web, name: data}`, losingReply(h, "addvolume")).Changed()
			h.Run(diskModule, `{vm: web, name: data, state: absent}`, losingReply(h, "removevolume")).Changed()
			assert.False(t, h.Get(harness.PVC, "data").Has("metadata.deletionTimestamp"))
			assert.Equal(t, uid, h.Get(harness.VMI, "web").Text("metadata.uid"))
		})
	}
}

func TestDiskOfAStoppedMachine(t *testing.T) {
	h := withServer(t, "Halted", "standard")
	h.Run("kubevirt_pvc", `{name: logs.2026, size: 1Gi}`).Changed()
	volume := h.FourRuns(diskModule, `{vm: web, name: logs.2026}`, harness.As(h.LeastPrivileged(diskModule))).Real.Equal("device", "").Text("volume")
	h.FourRuns(diskModule, `{vm: web, name: logs.2026, bus: virtio}`)

	h.Run(diskModule, `{vm: web, name: web-root, state: absent}`).Failed("comes from dataVolumeTemplates")
	h.Run(diskModule, `{vm: web, name: nothing}`).Failed("there is no PVC or DataVolume nothing")
	h.Run(diskModule, `{vm: web, name: init, state: absent}`).Unchanged()

	h.Run("kubevirt_vm", `{name: web, state: started}`).Changed()
	assert.Regexp(t, "^vd", h.Run(diskModule, `{vm: web, name: logs.2026}`).Unchanged().Equal("volume", volume).Text("device"))
}

func TestDiskWaitNamesTheCause(t *testing.T) {
	h := withServer(t, "Always", "")
	h.Run("kubevirt_pvc", `{name: data, size: 1Gi, cdi_source: {http: {url: "http://images.example/missing.img"}}}`).Changed()
	h.Run(diskModule, `{vm: web, name: data, stuck_timeout: 1}`).Failed("its DataVolume is not ready").Equal("changed", true)
	h.Run(diskModule, `{vm: web, name: data, state: absent}`).Changed()
}
