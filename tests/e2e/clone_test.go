package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func requireNoCloneLeftovers(t *testing.T, h *harness.Harness, snapshots int) {
	require.Empty(t, h.List(harness.Clone))
	h.Eventually("the temporary objects to go", func() bool { return len(h.List(harness.Restore)) == 0 && len(h.List(harness.Snapshot)) == snapshots })
}

func TestCloneHasItsOwnIdentity(t *testing.T) {
	h := withServer(t, "Always", "standard")
	least := harness.As(h.LeastPrivileged(cloneModule))
	h.FourRuns(cloneModule, `{vm: web, name: copy}`, least).Real.NoWarnings().
		Equal("result.spec.runStrategy", "Halted").Equal("result.spec.template.metadata.labels", harness.Args{"app": "shop"})
	requireNoCloneLeftovers(t, h, 0)

	h.Run("kubevirt_vm", `{name: copy, state: started, wait: true}`).Changed()
	source, copied := h.Get(harness.VMI, "web"), h.Get(harness.VMI, "copy")
	for _, path := range []string{"spec.domain.firmware.uuid", "spec.domain.firmware.serial", "status.interfaces[0].mac", "spec.volumes[0].dataVolume.name"} {
		assert.NotContains(t, []string{"", source.Text(path)}, copied.Text(path), path)
	}

	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.FourRuns(cloneModule, `{snapshot: before, name: earlier}`, least)
	requireNoCloneLeftovers(t, h, 1)

	h.Run(cloneModule, `{vm: web, name: earlier}`).Failed("is a clone of VirtualMachineSnapshot/before")
	h.Run(cloneModule, `{vm: copy, name: web}`).Failed("was not cloned by this module")
	h.Run(cloneModule, `{vm: web, name: web}`).Failed("both web")
}

func TestCloneRefusesADiskWithoutSnapshots(t *testing.T) {
	h := withServer(t, "Halted", "direct")
	// Without KubeVirt's word on the disk yet, the clone is ordered, seen to be stuck, and withdrawn.
	h.Run(cloneModule, `{vm: web, name: copy, stuck_timeout: 1}`).Failed("volume root", "snapshots")
	requireNoCloneLeftovers(t, h, 0)
}

func TestCloneKeepsItsSnapshotUntilTheDisksAreBound(t *testing.T) {
	h := withServer(t, "Always", "late-populator")
	const task = `{vm: web, name: copy}`
	h.Run(cloneModule, task).Changed().Warned("not bound yet")
	h.Run(cloneModule, task).Unchanged()
	assert.Len(t, snapshotNames(h), 1)

	h.Run("kubevirt_vm", `{name: copy, state: started, wait: true}`).Changed()
	h.WaitUntil(harness.Clone, "clone-to-copy", func(clone harness.Object) bool { return !clone.Has("status.restoreName") })
	h.Run(cloneModule, task).Unchanged()
	requireNoCloneLeftovers(t, h, 0)
}

func TestCloneIsRejoined(t *testing.T) {
	h := withServer(t, "Halted", "")
	turnServerKnob(h, "snapshot-delay", "hold")
	h.Run(cloneModule, `{vm: web, name: copy, wait_timeout: 0}`, losingReply(h, "clones")).Failed("timed out", "rejoins").Equal("changed", true)
	h.Run(cloneModule, `{vm: web, name: copy, wait: false}`).Unchanged()
	h.Run(cloneModule, `{snapshot: other, name: copy}`).Failed("already being cloned from VirtualMachine/web")

	rejoining := watching(h, cloneModule, `{vm: web, name: copy}`)
	releaseKnob(h, "web", "snapshot-delay")
	rejoining.Result().Changed().Equal("result.metadata.name", "copy")
	requireNoCloneLeftovers(t, h, 0)
}
