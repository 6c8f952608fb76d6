package e2e

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const dataClaimPath = "spec.template.spec.volumes[name=data].persistentVolumeClaim"

// serverOn is withServer in a namespace that acts as a version of KubeVirt.
func serverOn(t *testing.T, version, strategy, class string) *harness.Harness {
	t.Parallel()
	h := harness.New(t)
	h.Patch(harness.Namespace, h.Namespace, `metadata: {annotations: {sandbox.virtgo.kubevirt/version: "`+version+`"}}`)
	h.Run("kubevirt_vm", serverTask("web", strategy, class)).Changed()
	if class != "" {
		awaitFilled(h, "web-root")
	}
	return h
}

// plugTrackedDisk attaches to web an independent DataVolume that Argo CD manages.
func plugTrackedDisk(h *harness.Harness) {
	h.Run("kubevirt_pvc", `{name: data, size: 1Gi, cdi_source: {blank: true}, labels: {app.kubernetes.io/instance: shop}, wait: true}`).Changed()
	h.Run(diskModule, `{vm: web, name: data}`).Changed()
	h.WaitFor(harness.VM, "web", "status.volumeSnapshotStatuses[name=data].enabled", true)
}

// releasedSnapshotRole is what the first release asked for.
func releasedSnapshotRole(h *harness.Harness) harness.Option {
	return harness.As(h.ServiceAccount(
		harness.Allow("snapshot.kubevirt.io", "virtualmachinesnapshots virtualmachinerestores", "get list watch create delete"),
		harness.Allow("snapshot.kubevirt.io", "virtualmachinesnapshotcontents", "get"),
		harness.Allow("kubevirt.io", "virtualmachines", "get list watch patch"),
		harness.Allow("kubevirt.io", "virtualmachineinstances", "get list watch")))
}

func TestRestoreKeepsEachDisksOwnerOnEveryVersion(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"1.4", "1.9"} {
		t.Run(version, func(t *testing.T) {
			h := serverOn(t, version, "Halted", "standard")
			least := harness.As(h.LeastPrivileged(snapshotModule))
			plugTrackedDisk(h)
			h.Run("kubevirt_vm", `{name: web, state: started, wait: true}`).Changed()
			h.Run(snapshotModule, `{vm: web, name: before}`).Changed()

			h.Run(snapshotModule, restoreTask, least, harness.Check).Changed().Equal("deleted_volumes", []string{"web-root"})
			restored := h.Run(snapshotModule, restoreTask, least).Changed().NoWarnings().Equal("deleted_volumes", []string{"web-root"})
			pvc := h.Get(harness.PVC, restored.Text("restored_volumes.data"))
			assert.False(t, pvc.Has("metadata.ownerReferences"))
			assert.NotContains(t, pvc.Map("metadata.labels"), "app.kubernetes.io/instance")
			assert.True(t, h.Get(harness.VM, "web").Bool("status.ready"))

			// Without the permission, only KubeVirt's own policy can keep the disk independent.
			again := h.Run(snapshotModule, restoreTask, releasedSnapshotRole(h)).Changed().Warned("lacks the permission to list").
				Equal("deleted_volumes", []string{restored.Text("restored_volumes.root")})
			owned := h.Get(harness.PVC, again.Text("restored_volumes.data")).Has("metadata.ownerReferences")
			if assert.Equal(t, version == "1.4", owned); owned {
				again.Warned(again.Text("restored_volumes.data"), "stays owned by the VM", "KubeVirt 1.7")
			}
		})
	}
}

func TestRestoreOn14HaltsAStoppedVM(t *testing.T) {
	h := serverOn(t, "1.4", "Manual", "")
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	for _, options := range [][]harness.Option{{harness.Check}, nil} {
		h.Run(snapshotModule, `{name: before, state: restored}`, options...).Changed().NoWarnings()
	}
	vm := h.Get(harness.VM, "web")
	assert.Equal(t, "Manual", vm.Text("spec.runStrategy"))
	assert.False(t, vm.Bool("status.created"))

	h.Run("kubevirt_vm", `{name: web, keep_power: true, spec: {domain: {devices: {tpm: {persistent: true}}}}}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: state}`).Failed("needs KubeVirt 1.5").Equal("changed", false)
}

func TestRestoreRefusesToDeleteADiskInUse(t *testing.T) {
	h := withServer(t, "Halted", "standard")
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.Run("kubevirt_vm", serverTask("other", "Halted", "")).Changed()
	h.Run(diskModule, `{vm: other, name: web-root}`).Changed()
	h.Run(snapshotModule, restoreTask).Failed("would delete its disk web-root", "/other uses it").Equal("changed", false).Equal("deleted_volumes", []string{})
}

func TestAPartialRestoreDeletesNoDiskThatItLacks(t *testing.T) {
	h := withServer(t, "Halted", "direct")
	h.Run(snapshotModule, `{vm: web, name: before, allow_partial: true}`).Changed()
	moved := h.Run(diskModule, `{vm: web, volume: root, storage_class_name: standard}`).Changed().Text("pvc")

	const restore = `{name: before, state: restored, allow_partial: true}`
	h.Run(snapshotModule, restore).Failed("no copy of the volume root", "delete its present disk "+moved).Equal("changed", false)
	h.Run(vmModule, `{name: web, state: patched, disks: [{name: root, state: absent}]}`).Changed()
	h.Run(snapshotModule, restore).Changed().Equal("deleted_volumes", []string{})
	assert.NotNil(t, h.Find(harness.PVC, moved))
}

func TestSnapshotStaysWhileALateBindingDiskNeedsIt(t *testing.T) {
	h := withServer(t, "Always", "late-populator")
	least := harness.As(h.LeastPrivileged(snapshotModule))
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.Run("kubevirt_vm", `{name: web, state: stopped, wait: true}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: later}`).Changed()
	h.Run(cloneModule, `{vm: web, name: copy}`).Changed().Warned("stays for now")
	const removeOrder = `{kind: VirtualMachineClone, name: clone-to-copy, state: absent}`
	h.Run(resourceModule, removeOrder).Failed("would take its snapshot along", "yet to be filled").Equal("changed", false)
	h.Run(vmModule, `{name: copy, state: absent}`).Changed()
	h.Run(resourceModule, removeOrder).OK()
	disk := h.Run(snapshotModule, restoreTask).Changed().Text("restored_volumes.root")

	const remove, prune = `{name: before, state: absent}`, `{vm: web, name: later, keep_last: 1}`
	h.Run(snapshotModule, remove, least, harness.Check).Failed(disk, "yet to be filled")
	h.Run(snapshotModule, remove, least).Failed(disk, "yet to be filled").Equal("changed", false)
	h.Run("kubevirt_resource", `{api_version: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, name: before, state: absent}`).Failed(disk)
	h.Run(snapshotModule, `{vm: web, name: empty}`, least).Failed(disk, "start the VM once").Equal("changed", false)
	h.Run(snapshotModule, prune, least).Unchanged().Warned("before was not pruned", disk)
	h.Run(snapshotModule, remove, releasedSnapshotRole(h), harness.Check).Changed().Warned("lacks the permission to list", "persistentvolumeclaims")

	h.Run("kubevirt_vm", `{name: web, state: started, wait: true}`).Changed()
	h.FourRuns(snapshotModule, prune, least).Real.NoWarnings().Equal("pruned", []string{"before"})
}

func TestDoubtfulSnapshotsDisplaceNoSoundOne(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run(snapshotModule, `{vm: web, name: a}`).Changed()
	turnServerKnob(h, "quiesce-fails", "true")
	h.Run(snapshotModule, `{vm: web, name: b, keep_last: 1}`).Changed().Warned("QuiesceTimeout", "nothing was pruned").Equal("pruned", []string{})
	turnServerKnob(h, "quiesce-fails", "false")
	h.Run(snapshotModule, `{vm: web, name: c, keep_last: 2}`).Changed().Equal("pruned", []string{})
	h.Run(snapshotModule, `{vm: web, name: d, keep_last: 2}`).Changed().Equal("pruned", []string{"b", "a"})
}

func TestTwoRunsOfKeepLastSpareEachOther(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run(snapshotModule, `{vm: web, name: old}`).Changed()
	turnServerKnob(h, "snapshot-delay", "hold")
	first := watching(h, snapshotModule, `{vm: web, name: first, keep_last: 1}`)
	second := watching(h, snapshotModule, `{vm: web, name: second, keep_last: 1}`)
	releaseKnob(h, "web", "snapshot-delay")
	assert.Equal(t, []string{"old"}, append(first.Result().Changed().Texts("pruned"), second.Result().Changed().Texts("pruned")...))
	assert.Equal(t, []string{"first", "second"}, snapshotNames(h))
}

func TestRestoredDisksOfAnyNameAreKept(t *testing.T) {
	h := withServer(t, "Halted", "standard")
	task, proxy := serverTask("web", "Halted", "standard"), h.Proxy()
	h.Run("kubevirt_vm", task, harness.Through(proxy)).Unchanged()
	assert.Empty(t, proxy.Requests().Matching("", "persistentvolumeclaims"))

	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.Create(`{apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: by-hand}, spec: {virtualMachineSnapshotName: before,
		target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: web}, volumeRestoreOverrides: [{volumeName: root, restoreName: as-of-monday}]}}`)
	h.WaitFor(harness.Restore, "by-hand", "status.complete", true)

	h.Run("kubevirt_vm", task, harness.As(h.LeastPrivileged("kubevirt_vm"))).Unchanged().Equal("kept_volumes", []string{"root"}).Warned("as-of-monday")
	h.Run("kubevirt_fleet", "{vms: ["+task+"]}").Unchanged().Equal("vms[0].kept_volumes", []string{"root"})
	h.Run("kubevirt_resource", `{definition: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: web}, spec: {template: {spec: {volumes: [
		{name: root, dataVolume: {name: web-root}}, {name: init, cloudInitNoCloud: {userData: "#cloud-config"}}]}}}}}`).Unchanged()
	assert.Equal(t, "as-of-monday", h.Get(harness.VM, "web").Text(rootDiskPath))
}

func TestKilledRestoreKeepsAHotPluggedDisk(t *testing.T) {
	h := withServer(t, "Halted", "")
	plugTrackedDisk(h)
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	// The writes note the disk on the VM, and create the restore.
	require.True(t, killAfterWrite(h, 2, snapshotModule, restoreTask))
	h.WaitFor(harness.Restore, h.List(harness.Restore)[0].Text("metadata.name"), "status.complete", true)
	require.False(t, h.Get(harness.VM, "web").Bool(dataClaimPath+".hotpluggable"))

	h.FourRuns("kubevirt_vm", serverTask("web", "Halted", "")).Real.Equal("kept_volumes", []string{"data"}).Equal("result."+dataClaimPath+".hotpluggable", true)
	assert.NotContains(t, h.Get(harness.VM, "web").Map("metadata.annotations"), "virtgo.kubevirt/restoring-hotpluggable-volumes")
}

func TestAStaleHaltStartsNothing(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"Always", "Manual"} {
		t.Run(strategy, func(t *testing.T) {
			h := withServer(t, strategy, "")
			start := harness.Args{"name": "web", "run_strategy": strategy, "state": "started", "wait": true}
			h.Run("kubevirt_vm", start).OK()
			h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
			require.True(t, killAfterWrite(h, 1, snapshotModule, restoreTask))
			h.WaitGone(harness.VMI, "web")
			h.Run("kubevirt_vm", start).Changed()
			stopped := h.Run("kubevirt_vm", `{name: web, state: stopped, wait: true}`).Changed()

			h.Run(snapshotModule, restoreTask).Changed()
			vm := h.Get(harness.VM, "web")
			assert.Equal(t, []string{stopped.Text("result.spec.runStrategy"), "Stopped"}, []string{vm.Text("spec.runStrategy"), vm.Text("status.printableStatus")})
			assert.NotContains(t, vm.Map("metadata.annotations"), "virtgo.kubevirt/halted-for-restore")
		})
	}
}

func TestSnapshotOfPersistentState(t *testing.T) {
	h := withServer(t, "Halted", "")
	least := harness.As(h.LeastPrivileged(snapshotModule))
	plugTrackedDisk(h)
	h.Run("kubevirt_vm", `{name: web, keep_power: true, spec: {domain: {devices: {tpm: {persistent: true}}}}}`).Changed()
	for _, identity := range []harness.Option{least, releasedSnapshotRole(h)} {
		h.Run(snapshotModule, `{vm: web, name: before}`, identity).Failed("has never started", "start the VM once").Equal("changed", false)
	}
	h.Run(cloneModule, `{vm: web, name: copy}`).Failed("persistent TPM or EFI state").Equal("changed", false)

	h.Run("kubevirt_vm", `{name: web, state: started, wait: true}`).Changed()
	h.WaitFor(harness.VM, "web", "status.volumeSnapshotStatuses[name=persistent-state-for-web].enabled", true)
	old := h.List(harness.PVC, "persistent-state-for=web")[0].Text("metadata.name")
	runPVC(h, "state: absent, name: "+old).Failed("/web keeps its TPM and EFI state on it").Equal("changed", false)
	h.Run(snapshotModule, `{vm: web, name: before}`, least).Changed()
	restored := h.Run(snapshotModule, restoreTask, least).Changed().Equal("deleted_volumes", []string{old})
	h.WaitGone(harness.PVC, old)
	// A later VM of this name would get the keys in a state that outlived this one.
	assert.Equal(t, "web", h.Get(harness.PVC, restored.Text("restored_volumes.persistent-state-for-web")).Text("metadata.ownerReferences[0].name"))
}

func TestCloneIsNotItsSourceOnAnyVersion(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"1.4", "1.5", "1.9"} {
		t.Run(version, func(t *testing.T) {
			h := serverOn(t, version, "Halted", "")
			plugTrackedDisk(h)
			h.Patch(harness.VM, "web", `{spec: {template: {spec: {hostname: shop}}}, metadata: {labels: {app.kubernetes.io/instance: shop}, annotations: {note: kept,
				argocd.argoproj.io/tracking-id: "shop:kubevirt.io/VirtualMachine:ns/web", harvesterhci.io/mac-address: "{}", virtgo.kubevirt/cloned-from: VirtualMachine/older}}}`)
			identity := harness.As(h.LeastPrivileged(cloneModule))
			if version == "1.4" {
				// The sandbox has one set of CRDs for all namespaces.
				proxy := h.Proxy()
				proxy.Inject(faultproxy.Rule{Path: "clone.kubevirt.io/v1beta1", Times: faultproxy.Always},
					faultproxy.Refuse(http.StatusNotFound, "the server could not find the requested resource"))
				identity = harness.Through(proxy)
			}

			copied := h.FourRuns(cloneModule, `{vm: web, name: copy}`, identity).Real.Warned("keeps from its source the hostname shop").Map("result")
			assert.True(t, copied.Bool(dataClaimPath+".hotpluggable"))
			assert.Subset(t, copied.Map("metadata.annotations"), harness.Object{"note": "kept", "virtgo.kubevirt/cloned-from": "VirtualMachine/web"})
			for _, key := range []string{"argocd.argoproj.io/tracking-id", "harvesterhci.io/mac-address", "virtgo.kubevirt/restoring-hotpluggable-volumes"} {
				assert.NotContains(t, copied.Map("metadata.annotations"), key)
			}
			for _, o := range []harness.Object{copied, h.Get(harness.PVC, copied.Text(dataClaimPath+".claimName"))} {
				assert.NotContains(t, o.Map("metadata.labels"), "app.kubernetes.io/instance")
			}
			requireNoCloneLeftovers(t, h, 0)
		})
	}
}

func TestKilledCloneWithoutPatchesIsFinished(t *testing.T) {
	h := serverOn(t, "1.5", "Halted", "")
	const task = `{vm: web, name: copy}`
	require.True(t, killAfterWrite(h, 1, cloneModule, task))
	h.WaitFor(harness.Clone, "clone-to-copy", "status.phase", "Succeeded")
	h.Run(cloneModule, `{snapshot: other, name: copy}`).Failed("was not cloned by this module")
	h.FourRuns(cloneModule, task)
	requireNoCloneLeftovers(t, h, 0)
}

func TestSnapshotOfADiskThatAwaitsItsFirstStart(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run("kubevirt_vm", serverTask("web", "Halted", "late-populator")).Changed()
	h.WaitFor(harness.DataVolume, "web-root", "status.phase", "PendingPopulation")
	h.Run(snapshotModule, `{vm: web, name: early}`).Failed("web-root", "start the VM once").Equal("changed", false)
	h.Run(cloneModule, `{vm: web, name: copy}`).Failed("web-root", "start the VM once").Equal("changed", false)

	h.Run(vmModule, serverTask("running", "Always", "")).Changed()
	h.Run(vmModule, `{name: running, wait: true, disks: [{name: data, volume: {dataVolume: {name: web-root}}}]}`).Equal("restart_required", true)
	h.Run(snapshotModule, `{vm: running, name: early}`).Failed("web-root", "restart the VM").Equal("changed", false)
}

func TestRestoreNamesWhatTheVMGotAfterTheSnapshot(t *testing.T) {
	h := withServer(t, "Halted", "")
	h.Run(snapshotModule, `{vm: web, name: before}`).Changed()
	h.Run(vmModule, `{name: web, state: patched, spec: {domain: {devices: {tpm: {persistent: true}}}},
		datavolumes: [{name: later, source: {blank: {}}, pvc: {storage: 1Gi}}]}`).Changed()
	h.Run(snapshotModule, restoreTask, harness.Check).Changed().Equal("deleted_volumes", []string{"later"}).
		Warned("/web no longer has its persistent TPM").Warned("got the disk later", "the restore deletes it")
}

func TestSnapshotOn14SaysThatItLacksEFIState(t *testing.T) {
	h := serverOn(t, "1.4", "Halted", "")
	h.Run(vmModule, `{name: web, state: patched, spec: {domain: {firmware: {bootloader: {efi: {persistent: true, secureBoot: false}}}}}}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: before}`, harness.As(h.LeastPrivileged(snapshotModule)), harness.Check).Changed().Warned("lacks the persistent EFI state", "1.5")
}
