package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const moveRoot = `{vm: web, volume: root, storage_class_name: block}`

func setNamespaceKnob(h *harness.Harness, knob, value string) {
	h.Patch(harness.Namespace, h.Namespace, harness.Args{"metadata": harness.Args{"annotations": harness.Args{"sandbox.virtgo.kubevirt/" + knob: value}}})
}

// assertRootIsOn also asserts that no move is left half done.
func assertRootIsOn(t *testing.T, h *harness.Harness, pvc string) {
	t.Helper()
	vm := h.Get(harness.VM, "web")
	assert.Equal(t, pvc, vm.Text(vmSpec+"volumes[name=root].dataVolume.name"))
	assert.Equal(t, pvc, vm.Text("spec.dataVolumeTemplates[0].metadata.name"))
	assert.False(t, vm.Has("spec.updateVolumesStrategy"))
	if vmi := h.Find(harness.VMI, "web"); vmi != nil {
		assert.Equal(t, pvc, vmi.Text("spec.volumes[name=root].dataVolume.name"))
		assert.False(t, vmi.Has("status.migratedVolumes"))
	}
}

func TestDiskIsCreatedGrownAndDeleted(t *testing.T) {
	h := withServer(t, "Always", "standard")
	least := harness.As(h.LeastPrivileged(diskModule))
	h.FourRuns(diskModule, `{vm: web, volume: data, size: 1Gi}`, least).Real.Equal("pvc", "web-data").Equal("device", "sda")
	h.FourRuns(diskModule, `{vm: web, volume: root, size: 3Gi}`, least).Real.Equal("pvc", "web-root")
	assert.Equal(t, "3Gi", h.Get(harness.PVC, "web-root").Text("status.capacity.storage"))
	h.Run(diskModule, `{vm: web, volume: root, size: 1Gi}`).Unchanged().Warned("cannot shrink")
	h.Run(vmModule, serverTask("web", "Always", "standard")).Unchanged()

	h.Run(diskModule, `{vm: web, volume: more, size: 1Gi, storage_class_name: nothing}`).Failed("no storage class nothing").Equal("changed", false)
	h.Run(diskModule, `{vm: web, name: root, state: absent}`).Unchanged().Warned("give volume in place of name")
	h.Run(diskModule, `{vm: web, volume: web-data, state: absent}`).Unchanged().Warned("is in its volume data")
	h.Run(diskModule, `{vm: web, volume: rot}`).Failed("no volume rot", "root")
	h.Run(diskModule, `{vm: web, volume: init, size: 1Gi}`).Failed("is not a PVC")
	h.Run(diskModule, `{vm: web, name: root, size: 1Gi}`).Failed("something else").Equal("changed", false)
	h.Run(diskModule, `{vm: web, volume: root, state: absent, delete_data: true}`).Failed("not hotpluggable").Equal("changed", false)

	h.Run(vmModule, serverTask("other", "Halted", "")).Changed()
	h.Run(diskModule, `{vm: other, name: web-data}`).Changed().Warned("/web uses it", "corrupt")
	const destroy = `{vm: web, volume: data, state: absent, delete_data: true, wait: false}`
	h.Run(diskModule, destroy).Failed("/other uses it").Equal("changed", false)
	h.Run(diskModule, `{vm: web, volume: data, storage_class_name: block}`).Failed("/other uses it").Equal("changed", false)
	h.Run(vmModule, `{name: other, state: absent, wait: true}`).Changed()
	h.Run(diskModule, `{vm: other, name: web-data, state: absent, delete_data: true}`).Unchanged()

	runs := h.FourRuns(diskModule, destroy, least)
	runs.Check.Equal("deleted_volumes", []string{"web-data"})
	runs.Real.Equal("deleted_volumes", []string{"web-data"})
	assert.Nil(t, h.Find(harness.PVC, "web-data"))

	h.Run(vmModule, `{name: web, state: stopped, wait: true}`).Changed()
	h.FourRuns(diskModule, `{vm: web, name: web-root, state: absent, delete_data: true}`, least).Real.Equal("deleted_volumes", []string{"web-root"})
	assert.Empty(t, h.List(harness.DataVolume))
}

func TestDiskIsMoved(t *testing.T) {
	t.Parallel()
	for strategy, source := range map[string]string{"Always": "blank", "Halted": "pvc"} {
		t.Run(strategy, func(t *testing.T) {
			h := withServer(t, strategy, "standard")
			h.Run(diskModule, `{vm: web, volume: root, storage_class_name: nothing}`).Failed("no such class").Equal("changed", false)
			runs := h.FourRuns(diskModule, `{vm: web, name: web-root, size: 1Gi, storage_class_name: block}`, harness.As(h.LeastPrivileged(diskModule)))
			runs.Again.NoWarnings()
			moved := runs.Real.Equal("previous_pvc", "web-root").Text("pvc")
			runs.Check.Equal("pvc", moved).Equal("previous_pvc", "web-root")
			for _, run := range []*harness.Result{runs.Check, runs.Real, runs.Again} {
				run.Equal("restart_required", strategy == "Always")
			}
			assertRootIsOn(t, h, moved)
			assert.Equal(t, "block", h.Get(harness.PVC, moved).Text("spec.storageClassName"))
			assert.True(t, h.Get(harness.DataVolume, moved).Has("spec.source."+source))
			assert.False(t, h.Get(harness.PVC, "web-root").Has("metadata.deletionTimestamp"))

			h.Run(vmModule, serverTask("web", strategy, "standard")).Unchanged().Equal("kept_volumes", []string{"root"})
			h.Run(diskModule, `{vm: web, name: web-root, state: absent, delete_data: true}`).Failed("has replaced web-root")
			runPVC(h, `name: web-root, state: absent`).Changed()

			again := h.Run(diskModule, `{vm: web, volume: root, storage_class_name: late-populator}`).Changed().Warned("no longer be live-migrated")
			assertRootIsOn(t, h, again.Equal("previous_pvc", moved).Text("pvc"))
		})
	}
}

func TestDiskMoveIsRefusedBeforeAnyWrite(t *testing.T) {
	h := withServer(t, "Always", "standard")
	proxy := h.Proxy()
	refused := func(says string) {
		h.Run(diskModule, moveRoot, harness.Through(proxy)).Failed(says).Equal("changed", false)
		assert.Empty(t, proxy.Requests().Writes().Lines())
	}
	h.Run(diskModule, moveRoot, harness.As(h.ServiceAccount(
		harness.Allow("kubevirt.io", "virtualmachines virtualmachineinstances", "get list watch patch"),
		harness.Allow("cdi.kubevirt.io", "datavolumes", "get create"), harness.Allow("", "persistentvolumeclaims", "get"),
	))).Failed("kubevirt.io:migrate").Equal("changed", false)

	h.Run(diskModule, `{vm: web, volume: data, size: 1Gi}`).Changed()
	refused("volume data is not ReadWriteMany")
	h.Run(diskModule, `{vm: web, volume: data, state: absent}`).Changed()
	h.Run(vmModule, `{name: web, state: restarted, wait: true, spec: {affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution:
		{nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [node1]}]}]}}}}}`).Changed()
	refused("no other node can take it")
	setNamespaceKnob(h, "rollout-strategy", "Stage")
	h.Run(vmModule, `{name: web, state: restarted, wait: true}`).Changed()
	refused("LiveUpdate")
}

// The VMI does not show a migration until its target pod runs.
func TestDiskIsNotMovedBesideAPendingMigration(t *testing.T) {
	h := withServer(t, "Always", "block")
	h.Create(`{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstanceMigration, metadata: {name: drain}, spec: {vmiName: web, addedNodeSelector: {zone: none}}}`)
	h.Run(diskModule, `{vm: web, volume: root, storage_class_name: standard}`).Failed("another migration is under way").Equal("changed", false)
}

func TestDiskMoveThatFailsIsUndone(t *testing.T) {
	h := withServer(t, "Always", "standard")
	undone := func(result *harness.Result, says string) {
		result.Failed(says, "on web-root again").Equal("pvc", "web-root")
		assertRootIsOn(t, h, "web-root")
		h.Eventually("the copy to go", func() bool { return len(h.List(harness.DataVolume)) == 1 && len(h.List(harness.PVC)) == 1 })
	}
	turnServerKnob(h, "migration-fails", "the target ran out of space")
	undone(h.Run(diskModule, moveRoot), "ran out of space")
	turnServerKnob(h, "migration-fails", "")

	// An edit that gets in just before ours makes KubeVirt refuse.
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "PATCH", Path: "/virtualmachines/web$", Nth: 1}, faultproxy.Before(func() {
		h.Patch(harness.VM, "web", `spec: {template: {spec: {hostname: other}}}`)
	}))
	undone(h.Run(diskModule, moveRoot, harness.Through(proxy)), "KubeVirt refuses")
}

// Under Always, KubeVirt starts the next guest on the incomplete copy, and forgets that it is incomplete.
func TestDiskMoveIsUndoneWhenItsGuestCrashes(t *testing.T) {
	h := withServer(t, "Always", "standard")
	turnServerKnob(h, "migration-delay", "hold")
	proxy := h.Proxy()
	task := h.Start(diskModule, moveRoot, harness.Through(proxy))
	first := h.WaitUntil(harness.VMI, "web", func(vmi harness.Object) bool { return vmi.Has("status.migrationState.startTimestamp") })
	proxy.Inject(faultproxy.Rule{Method: "GET", Path: "/virtualmachines/web$", Nth: 1}, faultproxy.Before(func() { awaitNextGuest(h, first) }))
	h.Patch(harness.VMI, "web", `metadata: {annotations: {sandbox.virtgo.kubevirt/guest: crash}}`)
	task.Result().Failed("on web-root again", "restart the VM").Equal("pvc", "web-root")

	h.Run(vmModule, `{name: web, state: restarted, wait: true}`).Changed()
	assertRootIsOn(t, h, "web-root")
}

func awaitNextGuest(h *harness.Harness, first harness.Object) {
	h.WaitUntil(harness.VMI, "web", func(vmi harness.Object) bool {
		return vmi.Text("metadata.uid") != first.Text("metadata.uid") && vmi.Text("status.phase") == "Running"
	})
	h.WaitFor(harness.VM, "web", "status.printableStatus", "Running")
}

func TestDiskIsNotMovedAgainWhileARestartIsDue(t *testing.T) {
	h := withServer(t, "Always", "standard")
	moved := h.Run(diskModule, moveRoot).Changed().Text("pvc")
	h.Run(vmModule, `{name: web, state: patched, hostname: other}`).Changed()
	h.Run(diskModule, `{vm: web, volume: root, storage_class_name: standard}`).Failed("need a restart").Hides("on " + moved + " again")
	assertRootIsOn(t, h, moved)
}

func TestDiskThatWasMovedAndDetachedIsNamed(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run(diskModule, `{vm: web, volume: data, size: 1Gi}`).Changed()
	moved := h.Run(diskModule, `{vm: web, volume: data, storage_class_name: block}`).Changed().Text("pvc")
	h.Run(diskModule, `{vm: web, volume: data, state: absent}`).Changed()
	h.Run(diskModule, `{vm: web, volume: data, state: absent, delete_data: true}`).Unchanged().Warned("none was deleted", moved)
	h.Run(diskModule, `{vm: web, volume: data, size: 1Gi}`, harness.Check).Changed().Warned(moved, "newer data")
}

func TestDiskMoveIsResumed(t *testing.T) {
	t.Parallel()
	interrupt := func(t *testing.T) *harness.Harness {
		h := withServer(t, "Always", "standard")
		turnServerKnob(h, "migration-delay", "hold")
		task := h.Start(diskModule, moveRoot)
		h.WaitUntil(harness.VMI, "web", func(vmi harness.Object) bool { return vmi.Has("status.migrationState.startTimestamp") })
		task.Kill()
		task.Wait()
		runPVC(h, `name: web-root, state: absent`).Failed("until its storage migration ends")
		return h
	}
	t.Run("the copy goes on", func(t *testing.T) {
		h := interrupt(t)
		h.Run(diskModule, `{vm: web, volume: root, storage_class_name: block, wait_timeout: 1}`).Failed("the copy goes on")
		turnServerKnob(h, "migration-delay", "0s")
		assertRootIsOn(t, h, h.Run(diskModule, moveRoot).Changed().Equal("previous_pvc", "web-root").Text("pvc"))
		h.Run(diskModule, moveRoot).Unchanged()
	})
	t.Run("the copy has ended", func(t *testing.T) {
		h := interrupt(t)
		turnServerKnob(h, "migration-delay", "0s")
		h.WaitUntil(harness.VMI, "web", func(vmi harness.Object) bool { return !vmi.Has("status.migratedVolumes") })
		assertRootIsOn(t, h, h.Run(diskModule, moveRoot).Changed().Equal("previous_pvc", "web-root").Text("pvc"))
	})
	t.Run("another guest has started", func(t *testing.T) {
		h := interrupt(t)
		first := h.Get(harness.VMI, "web")
		h.Patch(harness.VMI, "web", `metadata: {annotations: {sandbox.virtgo.kubevirt/guest: crash}}`)
		awaitNextGuest(h, first)
		h.Run(diskModule, moveRoot).Failed("no longer tells whether", "put web-root back").Equal("changed", false).Equal("previous_pvc", nil)
	})
	t.Run("the guest has ended", func(t *testing.T) {
		h := interrupt(t)
		h.WaitFor(harness.VM, "web", "status.conditions[type=VolumesChange].status", "True")
		h.Run(vmModule, `{name: web, state: stopped, wait: true}`).Changed().Warned("has not finished copying", "put web-root back")
		h.WaitFor(harness.VM, "web", "status.conditions[type=ManualRecoveryRequired].status", "True")
		runPVC(h, `name: web-root, state: absent`).Failed("until its storage migration ends")

		h.Run(vmModule, serverTask("web", "Halted", "standard"), harness.Check).Changed().Equal("result."+vmSpec+"volumes[name=root].dataVolume.name", "web-root")

		moved := h.Run(diskModule, moveRoot).Changed().Warned("goes back to web-root").Text("pvc")
		assertRootIsOn(t, h, moved)
		assert.Equal(t, "web-root", h.Get(harness.DataVolume, moved).Text("spec.source.pvc.name"))
	})
}

func TestDiskCloneIsNotUsedOnceTheVMHasChanged(t *testing.T) {
	h := withServer(t, "Halted", "standard")
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "POST", Path: "/datavolumes$", Nth: 1}, faultproxy.After(func() {
		h.Patch(harness.VM, "web", `spec: {runStrategy: Manual}`)
	}))
	h.Run(diskModule, moveRoot, harness.Through(proxy)).Failed("may be out of date")
	assertRootIsOn(t, h, "web-root")
	assert.Len(t, h.List(harness.DataVolume), 1)
}

func TestDiskMediaAreInsertedAndEjected(t *testing.T) {
	h := withServer(t, "Halted", "")
	least := harness.As(h.LeastPrivileged(diskModule))
	runPVC(h, `name: tools`).Changed()
	const disks = "result." + vmSpec + "domain.devices.disks"
	h.FourRuns(diskModule, `{vm: web, name: installer, size: 1Gi, type: cdrom, boot_order: 1}`, least).Real.
		Equal(disks+"[name=installer].bootOrder", 1).Equal(disks+"[name=root].bootOrder", 2).Equal(disks+"[name=installer].cdrom.bus", "sata")
	h.Run(vmModule, `{name: web, state: started, wait: true}`).Changed()
	h.Run(diskModule, `{vm: web, name: tools, type: cdrom}`).Failed("no empty CD-ROM drive").Equal("changed", false)
	h.Run(diskModule, `{vm: web, volume: root, state: ejected}`).Failed("no CD-ROM drive root")

	h.FourRuns(diskModule, `{vm: web, volume: installer, name: tools}`, least).Real.Equal("pvc", "tools")
	assert.Equal(t, "tools", h.Get(harness.VMI, "web").Text("status.volumeStatus[name=installer].persistentVolumeClaimInfo.claimName"))
	h.FourRuns(diskModule, `{vm: web, name: tools, state: ejected}`, least).Real.Equal("volume", "installer").Equal("restart_required", false)
	vmi := h.Get(harness.VMI, "web")
	assert.True(t, vmi.Has("spec.domain.devices.disks[name=installer].cdrom"))
	assert.False(t, vmi.Has("status.volumeStatus[name=installer]"))
	h.FourRuns(diskModule, `{vm: web, name: installer, type: cdrom}`, least)
	h.Run(diskModule, `{vm: web, volume: installer, state: absent}`, harness.Check).Changed().Equal("restart_required", true)
	h.FourRuns(diskModule, `{vm: web, volume: root, boot_order: 1}`, least).Real.Equal("restart_required", true).Equal(disks+"[name=installer].bootOrder", 2)

	setFeatureGates(h, "HotplugVolumes,-DeclarativeHotplugVolumes")
	h.Eventually("the gate to close", func() bool { return h.Run(diskModule, `{vm: web, state: ejected}`, harness.Check).Bool("failed") })
	h.Run(diskModule, `{vm: web, state: ejected}`).Failed("DeclarativeHotplugVolumes", "state: absent").Equal("changed", false)
}

func TestDiskThatKubeVirtIgnoresIsPlugged(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	setFeatureGates(h, "HotplugVolumes,-DeclarativeHotplugVolumes")
	plain := serverTask("web", "Always", "")
	h.Run(vmModule, plain).Changed()
	runPVC(h, `name: data`).Changed()
	least := harness.As(h.LeastPrivileged(diskModule))
	edit := func(task string) {
		generation := h.Run(vmModule, strings.Replace(task, "wait: true", "wait: false", 1)).Changed().Int("result.metadata.generation")
		h.WaitFor(harness.VM, "web", "status.desiredGeneration", generation)
	}

	const declared = `{name: web, wait: true, disks: [{name: data, disk: {bus: scsi}, volume: {persistentVolumeClaim: {claimName: data, hotpluggable: true}}}]}`
	edit(declared)
	h.Run(vmModule, declared).Unchanged().Equal("pending_changes[0].needs", "hotplug").Warned("without HotplugVolumes")
	h.FourRuns(diskModule, `{vm: web, volume: data}`, least).Real.Equal("device", "sda")
	edit(plain)
	h.FourRuns(diskModule, `{vm: web, name: data, state: absent}`, least)
	assert.False(t, h.Get(harness.VMI, "web").Has("status.volumeStatus[name=data]"))

	setFeatureGates(h, "")
	edit(`{name: web, definition: {spec: {updateVolumesStrategy: Migration}}}`)
	h.Run(diskModule, `{vm: web, name: data}`).Failed("updateVolumesStrategy: Migration").Equal("changed", false)
}

func TestDiskFromBeforeARestoreGetsAWarning(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run(diskModule, `{vm: web, name: data, size: 1Gi}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	restored := h.Run(snapshotModule, `{name: before, state: restored}`).Changed().Text("restored_volumes.data")
	h.Run(diskModule, `{vm: web, volume: data}`).Unchanged().Equal("pvc", restored)
	h.Run(diskModule, `{vm: web, volume: data, state: absent}`).Changed()

	h.Run(vmModule, `{name: web, keep_power: true, disks: [{name: renamed, volume: {dataVolume: {name: data}}}]}`, harness.Check).Changed().Warned(restored)
	h.Run(diskModule, `{vm: web, name: data}`, harness.As(h.LeastPrivileged(diskModule))).Changed().Warned(restored)
}

func TestVMWaitLastsThroughAStorageMigration(t *testing.T) {
	h := withServer(t, "Always", "standard")
	onDisk := func(name, options string) string {
		task := strings.ReplaceAll(serverTask("web", "Always", "standard"), "web-root", name)
		return strings.Replace(task, "wait: true", "definition: {spec: {updateVolumesStrategy: Migration}}, "+options, 1)
	}
	turnServerKnob(h, "migration-delay", "hold")
	moving := h.Start(vmModule, onDisk("second", "wait: true"))
	h.WaitUntil(harness.VMI, "web", func(vmi harness.Object) bool { return vmi.Has("status.migrationState.startTimestamp") })
	runPVC(h, `name: web-root, state: absent`).Failed("until its storage migration ends")
	h.WaitFor(harness.VM, "web", "status.conditions[type=VolumesChange].status", "True")
	h.Run(vmModule, `{name: web, state: restarted, wait: false}`).Failed("was not restarted").Equal("changed", false)
	turnServerKnob(h, "migration-delay", "0s")
	moving.Result().Changed().Equal("pending_changes", []string{})
	assert.False(t, h.Get(harness.VMI, "web").Has("status.migratedVolumes"))
	h.Eventually("the VM to show the end", func() bool { return !h.Get(harness.VM, "web").Has("status.conditions[type=VolumesChange]") })
	runPVC(h, `name: web-root, state: absent`).Changed()

	h.Run(vmModule, onDisk("third", "wait: true"), harness.As(h.ServiceAccount(
		harness.Allow("kubevirt.io", "virtualmachines virtualmachineinstances", "get list watch patch"),
	))).Changed().Equal("pending_changes[0].needs", "migration").Warned("nothing starts one")
	h.Run(vmModule, onDisk("third", "migrate_if_required: true")).Changed().Equal("pending_changes", []string{})

	h.Run(vmModule, `{name: web, state: stopped, wait: true}`).Changed()
	h.Run(vmModule, strings.Replace(onDisk("fourth", "wait: true"), "Always", "Halted", 1), harness.Check).Changed().Warned("does not copy")
}

func TestResourceWaitLastsThroughAStorageMigration(t *testing.T) {
	h := withServer(t, "Always", "standard")
	onDisk := func(name, strategy string) string {
		return fmt.Sprintf(`{kind: VirtualMachine, name: web, wait: true, json_patch: [
			{op: add, path: /spec/updateVolumesStrategy, value: Migration}, {op: replace, path: /spec/runStrategy, value: %s},
			{op: replace, path: /spec/dataVolumeTemplates/0/metadata/name, value: %s},
			{op: replace, path: /spec/template/spec/volumes/0/dataVolume/name, value: %[2]s}]}`, strategy, name)
	}
	h.Run(resourceModule, onDisk("second", "Halted"), harness.Check).Changed().Warned("does not copy")
	h.Run(resourceModule, onDisk("second", "Always")).Changed().Hides("copied its disks", "only in a live migration")
	vmi := h.Get(harness.VMI, "web")
	assert.Equal(t, "second", vmi.Text("spec.volumes[name=root].dataVolume.name"))
	assert.True(t, vmi.Bool("status.migrationState.completed"))
	assert.False(t, vmi.Has("status.migratedVolumes"))

	h.Run(resourceModule, onDisk("third", "Always"), harness.As(h.LeastPrivileged(resourceModule))).Changed().Warned("get virtualmachineinstances")
	h.WaitFor(harness.VM, "web", "status.conditions[type=VolumesChange].status", "True")
	h.Run(resourceModule, onDisk("third", "Always"), harness.As(h.ServiceAccount(
		harness.Allow("kubevirt.io", "virtualmachines virtualmachineinstances", "get list watch"),
	))).Unchanged().Warned("nothing starts one")
}
