package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

const (
	rootDiskPath = "spec.template.spec.volumes[name=root].dataVolume.name"
	restoreTask  = `{name: before, state: restored, stop_vm: true}`
)

func snapshotNames(h *harness.Harness) (names []string) {
	for _, snapshot := range h.List(harness.Snapshot) {
		if !snapshot.Has("metadata.deletionTimestamp") {
			names = append(names, snapshot.Text("metadata.name"))
		}
	}
	return names
}

func TestSnapshotIsTakenAndDeleted(t *testing.T) {
	h := withServer(t, "Always", "standard")
	least := harness.As(h.LeastPrivileged(snapshotModule))
	h.FourRuns(snapshotModule, `{vm: web, name: before}`, least).Real.
		Equal("result.status.readyToUse", true).Equal("excluded_volumes", []string{}).Equal("result.status.snapshotVolumes.excludedVolumes", []string{"init"})
	assert.False(t, h.Get(harness.VM, "web").Has("status.snapshotInProgress"))

	h.Run(snapshotModule, `{vm: other, name: before, state: absent}`).Failed("is of the VirtualMachine web")
	h.Run(snapshotModule, `{name: nothing, state: restored}`).Failed("not found")
	h.Run(snapshotModule, `{vm: web, name: x, keep_last: 0}`).Failed("keep_last")
	h.FourRuns(snapshotModule, `{name: before, state: absent}`, least)
	assert.Empty(t, h.List(harness.Snapshot))
}

func TestSnapshotPrunesOnlyItsOwnCompleteOnes(t *testing.T) {
	h := withServer(t, "Halted", "standard")
	h.Create(`{apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {name: foreign},
		spec: {source: {apiGroup: kubevirt.io, kind: VirtualMachine, name: web}}}`)
	h.WaitFor(harness.Snapshot, "foreign", "status.readyToUse", true)
	const nightly = `{vm: web, generate_name: nightly-, keep_last: 2}`
	first := h.Run(snapshotModule, nightly, losingReply(h, "snapshots")).Changed().Text("name")
	second := h.Run(snapshotModule, nightly).Changed().Equal("pruned", []string{}).Text("name")

	h.Run("kubevirt_pvc", `{name: plain, size: 1Gi, storage_class_name: direct, wait: true}`).Changed()
	h.Run(diskModule, `{vm: web, name: plain}`).Changed()
	h.WaitFor(harness.VM, "web", "status.volumeSnapshotStatuses[name=plain].enabled", false)
	h.Run(snapshotModule, nightly).Failed("would lack the disk plain", "No VolumeSnapshotClass", "allow_partial").Equal("changed", false)
	h.Run(snapshotModule, `{vm: web, name: partial, allow_partial: true, keep_last: 1}`).
		Changed().Warned("nothing was pruned").Equal("excluded_volumes", []string{"plain"})
	h.Run(diskModule, `{vm: web, name: plain, state: absent}`).Changed()

	// The snapshot's own content decides, whatever disks the VM has now.
	h.Run(snapshotModule, `{vm: web, name: partial}`).Failed("lacks the disk plain")
	h.Run(snapshotModule, `{name: partial, state: restored}`).Failed("lacks the disk plain", "allow_partial")
	h.Run(cloneModule, `{snapshot: partial, name: copy}`).Failed("the disk plain")
	h.Run(snapshotModule, nightly, harness.Check).Changed().Equal("pruned", []string{first})
	third := h.Run(snapshotModule, nightly).Changed().Equal("pruned", []string{first}).Text("name")
	assert.ElementsMatch(t, []string{"foreign", "partial", second, third}, snapshotNames(h))
}

func TestSnapshotIsRejoinedOrFails(t *testing.T) {
	h := withServer(t, "Halted", "")
	turnServerKnob(h, "snapshot-delay", "hold")
	h.Run(snapshotModule, `{vm: web, name: late, failure_deadline: 1}`).Failed("deadline exceeded").Equal("changed", true)
	h.Run(snapshotModule, `{vm: web, name: late}`).Failed("delete it with state: absent").Equal("changed", false)

	const nightly = `{vm: web, generate_name: nightly-}`
	require.True(t, killAfterWrite(h, 1, snapshotModule, nightly))
	rejoining := watching(h, snapshotModule, nightly)
	releaseKnob(h, "web", "snapshot-delay")
	assert.ElementsMatch(t, []string{"late", rejoining.Result().Changed().Text("name")}, snapshotNames(h))
}

func TestRestoredDisksSurviveTheOriginalTasks(t *testing.T) {
	h := withServer(t, "Always", "standard")
	h.Run("kubevirt_pvc", `{name: data, size: 1Gi, cdi_source: {blank: true}, wait: true}`).Changed()
	h.Run(diskModule, `{vm: web, name: data}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.Run("kubevirt_vm", `{name: web, spec: {hostname: changed}}`).Changed()
	uid := h.Get(harness.VMI, "web").Text("metadata.uid")

	h.Run(snapshotModule, `{name: before, state: restored}`).Failed("it is running", "stop_vm: true").Equal("changed", false)
	proxy := h.Proxy()
	h.Run(snapshotModule, restoreTask, harness.Check, harness.Through(proxy)).Changed()
	assert.Empty(t, proxy.Requests().Writes())

	restored := h.Run(snapshotModule, restoreTask, harness.As(h.LeastPrivileged(snapshotModule))).Changed()
	machine := h.Get(harness.VM, "web")
	assert.Regexp(t, "^restore-.*-root$", machine.Text(rootDiskPath))
	restored.Equal("restored_volumes.root", machine.Text(rootDiskPath))
	assert.False(t, machine.Has("spec.template.spec.hostname"))
	assert.True(t, machine.Bool("status.ready"))
	assert.NotEqual(t, uid, h.Get(harness.VMI, "web").Text("metadata.uid"))

	h.Run("kubevirt_vm", serverTask("web", "Always", "standard")).Unchanged().Equal("kept_volumes", []string{"data", "root"})
	h.Run(diskModule, `{vm: web, name: data}`).Unchanged().Warned("snapshot restore")
	assert.Equal(t, machine.Get("spec"), h.Get(harness.VM, "web").Get("spec"))
	h.WaitGone(harness.DataVolume, "web-root")
}

func TestRestoreWithoutAWaitKeepsHotPluggedDisks(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run("kubevirt_pvc", `{name: data, size: 1Gi, cdi_source: {blank: true}, wait: true}`).Changed()
	h.Run(diskModule, `{vm: web, name: data}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.Run(snapshotModule, `{name: before, state: restored, wait: false}`).Changed().Equal("restore.status.complete", true)
	h.Run("kubevirt_vm", serverTask("web", "Halted", "")).Unchanged().Equal("kept_volumes", []string{"data"})
}

func TestRestoreGivesBackPowerAndStrategy(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ strategy, state, want string }{
		{"Halted", "stopped", "Stopped"},
		{"Manual", "started", "Running"},
		{"Manual", "poweroff", "Stopped"},
		{"RerunOnFailure", "started", "Running"},
		{"RerunOnFailure", "stopped", "Stopped"},
		{"Always", "paused", "Paused"},
		{"Once", "started", "Running"},
	} {
		t.Run(test.strategy+" "+test.state, func(t *testing.T) {
			h := withServer(t, test.strategy, "")
			if test.state == "poweroff" {
				h.Run("kubevirt_vm", `{name: web, state: started, wait: true}`).Changed()
				h.Patch(harness.VMI, "web", `metadata: {annotations: {sandbox.virtgo.kubevirt/guest: poweroff}}`)
				h.WaitFor(harness.VM, "web", "status.printableStatus", "Stopped")
			} else {
				h.Run("kubevirt_vm", harness.Args{"name": "web", "state": test.state, "wait": true}).OK()
			}
			h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
			h.Run(snapshotModule, harness.Args{"name": "before", "state": "restored", "stop_vm": test.want != "Stopped"},
				harness.As(h.LeastPrivileged(snapshotModule))).Changed().Equal("restore.status.complete", true)

			machine := h.Get(harness.VM, "web")
			assert.Equal(t, []string{test.strategy, test.want}, []string{machine.Text("spec.runStrategy"), machine.Text("status.printableStatus")})
			assert.NotContains(t, machine.Map("metadata.annotations"), "virtgo.kubevirt/halted-for-restore")
		})
	}
}

func TestRestoreSurvivesAKillAtEveryWrite(t *testing.T) {
	t.Parallel()
	// The writes halt the VM, create the restore, give the strategy back, start the guest and remove the record.
	for nth := 1; nth <= 5; nth++ {
		t.Run(fmt.Sprint(nth), func(t *testing.T) {
			h := withServer(t, "Manual", "")
			h.Run("kubevirt_vm", `{name: web, state: started, wait: true}`).Changed()
			h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
			require.True(t, killAfterWrite(h, nth, snapshotModule, restoreTask))
			earlier := h.List(harness.Restore)

			again := h.Run(snapshotModule, restoreTask).Changed()
			if nth == 2 {
				again.Equal("restore.metadata.uid", earlier[0].Text("metadata.uid"))
			}
			machine := h.Get(harness.VM, "web")
			assert.Equal(t, "Manual", machine.Text("spec.runStrategy"))
			assert.True(t, machine.Bool("status.ready"))
			assert.Len(t, h.List(harness.Restore), 1)
		})
	}
}

func TestRestoreAfterATimeout(t *testing.T) {
	h := withServer(t, "Always", "")
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: other}`).Changed()
	turnServerKnob(h, "restore-delay", "hold")
	h.Run(snapshotModule, `{name: before, state: restored, stop_vm: true, wait_timeout: 1}`).Failed("timed out", "stays halted", "Always").Equal("changed", true)
	h.WaitFor(harness.VM, "web", "status.printableStatus", "Stopped")

	rejoining := h.Start(snapshotModule, restoreTask)
	h.WaitUntil(harness.VM, "web", func(machine harness.Object) bool { return machine.Has("status.restoreInProgress") })
	h.Run(snapshotModule, `{name: other, state: restored}`).Failed("is restoring it from the snapshot before")
	releaseKnob(h, "web", "restore-delay")
	rejoining.Result().Changed()
	assert.True(t, h.Get(harness.VM, "web").Bool("status.ready"))

	h.Run(snapshotModule, restoreTask, losingReply(h, "restores$")).Changed()
	assert.Len(t, h.List(harness.Restore), 1)
}
