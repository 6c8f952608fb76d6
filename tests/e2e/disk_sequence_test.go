package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestDiskDeleteSparesAnImageAndNamesWhatIsNotTheVMs(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run(imageModule, `{name: base, version: "1", size: 1Gi, cdi_source: {blank: true}}`).Changed()
	least := harness.As(h.LeastPrivileged(diskModule))
	h.Run(diskModule, `{vm: web, name: base-1, state: absent, delete_data: true}`, least).Failed("is an image", "/base points at it").Equal("changed", false)
	h.Run(pvcModule, `{name: base-1, state: absent}`, harness.As(h.LeastPrivileged(pvcModule)), harness.Check).Changed().Warned("is an image")

	runPVC(h, `name: loose`).Changed()
	h.Run(diskModule, `{vm: web, name: loose, state: absent, delete_data: true}`, least).Changed().Warned("does not have the disk loose")
	h.Run(diskModule, `{vm: web, volume: data, size: 1Gi, storage_class_name: blok}`, least).Failed("there is no storage class blok").Equal("changed", false)
}

func TestDiskDeleteNamesTheCopyFromBeforeAMove(t *testing.T) {
	h := withServer(t, "Halted", "standard")
	h.Run(diskModule, moveRoot).Changed()
	runs := h.FourRuns(diskModule, `{vm: web, volume: root, state: absent, delete_data: true}`)
	runs.Check.Warned("from before a move is still in web-root,")
	runs.Real.Warned("from before a move is still in web-root,")
}

func TestDiskMadeByItsVolumeIsFoundByItsFirstNameAfterARestore(t *testing.T) {
	h := withServer(t, "Halted", "")
	const add = `{vm: web, volume: data, size: 1Gi}`
	h.Run(diskModule, add).Changed().Equal("pvc", "web-data")
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	restored := h.Run(snapshotModule, `{name: before, state: restored}`).Changed().Text("restored_volumes.data")
	h.Run(diskModule, add).Unchanged().NoWarnings()
	h.Run(diskModule, `{vm: web, name: web-data}`).Unchanged().Equal("pvc", restored).Warned("in place of web-data")
	h.FourRuns(diskModule, `{vm: web, name: web-data, state: absent}`)
	assert.False(t, h.Get(harness.VM, "web").Has("spec.template.spec.volumes[name=data]"))
}

func TestDiskGrowsOnceItIsFilled(t *testing.T) {
	h := withServer(t, "Halted", "")
	runPVC(h, `name: data, size: 1Gi, cdi_source: {http: "http://images.invalid/slow"}, annotations: {`+vmKnob+`duration: 3s}, wait: false`).Changed()
	const grow = `{vm: web, name: data, size: 2Gi}`
	h.Run(diskModule, grow, harness.Check).Changed()
	h.Run(diskModule, grow).Changed()
	h.WaitFor(harness.PVC, "data", "status.capacity.storage", "2Gi")
}

func TestDiskPredictsTheRestartThatKubeVirtAsksFor(t *testing.T) {
	h := serverOn(t, "1.4", "Always", "")
	runPVC(h, `name: data`).Changed()
	// The simulator tells its version to the namespace's own accounts.
	runs := h.FourRuns(diskModule, `{vm: web, name: data}`, harness.As(h.LeastPrivileged(diskModule)))
	runs.Check.Equal("restart_required", true).Warned("restart_if_required would restart it")
	runs.Real.Equal("restart_required", true).Warned("restart_if_required would restart it")
	h.WaitFor(harness.VM, "web", "status.conditions[type=RestartRequired].status", "True")
}
