package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func ownerTask(name string, disks ...string) string {
	templates := ""
	for _, disk := range disks {
		templates += fmt.Sprintf("{name: %s, source: {blank: {}}, pvc: {storage: 1Gi}},", disk)
	}
	return fmt.Sprintf("{name: %s, run_strategy: Halted, memory: 128Mi, datavolumes: [%s]}", name, templates)
}

// withSharedDisk gives a test the VM a, which owns the disks data and root, and the VM b, which uses data.
func withSharedDisk(t *testing.T) *harness.Harness {
	t.Parallel()
	h := harness.New(t)
	h.Run(vmModule, ownerTask("a", "data", "root")).Changed()
	h.Run(vmModule, `{name: b, run_strategy: Halted, memory: 128Mi, disks: [{name: data, volume: {dataVolume: {name: data}}}]}`).Changed()
	awaitFilled(h, "data")
	awaitFilled(h, "root")
	return h
}

func TestASharedDiskSurvivesItsVM(t *testing.T) {
	t.Parallel()
	for module, test := range map[string]struct{ task, at string }{
		vmModule:       {task: "{name: a, state: absent, wait: true, delete_options: {propagationPolicy: Foreground}}"},
		fleetModule:    {task: "{vms: [a], state: absent}", at: "vms[0]."},
		resourceModule: {task: "{api_version: kubevirt.io/v1, kind: VirtualMachine, name: a, state: absent, wait: true}"},
	} {
		t.Run(module, func(t *testing.T) {
			h := withSharedDisk(t)
			uid := h.Get(harness.PVC, "data").Text("metadata.uid")
			runs := h.FourRuns(module, test.task, harness.As(h.LeastPrivileged(module)))
			for _, run := range []*harness.Result{runs.Check, runs.Real} {
				run.Equal(test.at+"deleted_volumes", []string{"root"}).Equal(test.at+"released_volumes", []string{"data"}).Warned("/b uses it")
				assert.Len(t, run.List("warnings"), 1)
			}
			h.WaitGone(harness.PVC, "root")
			assert.False(t, h.Get(harness.DataVolume, "data").Has("metadata.ownerReferences"))
			assert.Equal(t, uid, h.Get(harness.PVC, "data").Text("metadata.uid"))
		})
	}
}

func TestASharedDiskGoesWithAllItsVMs(t *testing.T) {
	h := withSharedDisk(t)
	const bare = "{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: %s}}"
	both := "{state: absent, definition: [" + fmt.Sprintf(bare, "b") + "," + fmt.Sprintf(bare, "a") + "]}"
	h.Run(resourceModule, both, harness.Check).Changed().Equal("result.results[1].deleted_volumes", []string{"data", "root"})
	// A user that the cluster would not let go still needs the disk.
	h.Run(fleetModule, "{state: absent, vms: [a, {name: b, delete_options: {preconditions: {uid: other}}}]}", harness.Check).
		Failed("/b").Equal("vms[0].released_volumes", []string{"data"})
	h.Run(resourceModule, "{state: absent, api_version: v1, kind: PersistentVolumeClaim, name: data}", harness.Check).Changed().Warned("/b uses it")

	proxy := h.Proxy()
	h.Run(fleetModule, "{vms: [a, b], state: absent}", harness.Through(proxy)).Changed().
		Equal("vms[0].deleted_volumes", []string{"data", "root"}).Equal("vms[0].released_volumes", []string{})
	assert.Len(t, proxy.Requests().Matching("GET", "/persistentvolumeclaims$"), 1)
	h.WaitGone(harness.PVC, "data")
}

func TestASharedDiskSurvivesAKilledDelete(t *testing.T) {
	h := withSharedDisk(t)
	// CDI writes to the DataVolume too, and may win.
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Path: "/datavolumes/data$"}, faultproxy.Status(http.StatusConflict))
	const anchorAndDelete = 2
	assert.Nil(t, h.RunUntilWrite(proxy, anchorAndDelete, vmModule, "{name: a, state: absent}"))
	h.WaitGone(harness.VM, "a")
	h.WaitGone(harness.PVC, "root")
	h.WaitFor(harness.DataVolume, "data", "metadata.ownerReferences[*].name", []string{"data"})

	h.Run(vmModule, "{name: b, state: absent, wait: true}").Changed().Equal("deleted_volumes", []string{})
	runPVC(h, "name: data, state: absent").Changed()
}

func TestDeletingAVMWithRightsToVMsAlone(t *testing.T) {
	h := withSharedDisk(t)
	narrow := harness.As(h.ServiceAccount(harness.Allow("kubevirt.io", "virtualmachines", "get list watch delete")))
	h.Run(vmModule, "{name: a, state: absent}", narrow).Failed("/b uses it", "datavolumes").Equal("changed", false)
	h.Run(vmModule, "{name: b, state: absent, wait: true}", narrow).Changed()
	h.Run(vmModule, "{name: a, state: absent}", narrow).Changed().Equal("deleted_volumes", []string{"data", "root"}).
		Warned("permission to list", "datavolumes.cdi.kubevirt.io", "persistentvolumeclaims")
}

func TestTwoVMsCannotDeclareOneDisk(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	refused := func(module, task string, says ...string) {
		h.Run(module, task, harness.Through(proxy)).Failed(says...).Equal("changed", false)
		assert.Empty(t, proxy.Requests().Writes().Lines())
	}
	const manifest = `{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: %s}, spec: {runStrategy: Halted,
		dataVolumeTemplates: [{metadata: {name: root}, spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 1Gi}}}}}],
		template: {spec: {domain: {devices: {}, memory: {guest: 128Mi}}, volumes: [{name: root, dataVolume: {name: root}}]}}}}`
	refused(fleetModule, "{vms: ["+ownerTask("a", "root")+","+ownerTask("b", "root")+"]}", "/a declares it", "/b declares it")
	refused(resourceModule, "{definition: ["+fmt.Sprintf(manifest, "a")+","+fmt.Sprintf(manifest, "b")+"]}", "/b declares it")

	h.Run(vmModule, ownerTask("a", "root")).Changed()
	awaitFilled(h, "root")
	refused(vmModule, ownerTask("b", "root"), "/a declares it")

	// Detached, the disk is still a's, but nothing needs it.
	h.Run(vmModule, "{name: a, keep_power: true, data_volume_templates: [], spec: {volumes: [], domain: {devices: {disks: []}}}}").Changed()
	refused(vmModule, ownerTask("b", "root"), "/a owns it")
	h.FourRuns(pvcModule, "{name: root, state: absent, wait: true}", harness.As(h.LeastPrivileged(pvcModule)))
	h.Run(vmModule, ownerTask("b", "root")).Changed()
}

func TestANewVMDoesNotStartOnTheDiskOfADeletedOne(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(vmModule, ownerTask("a", "root")).Changed()
	old := h.WaitFor(harness.DataVolume, "root", "status.phase", "Succeeded").Text("metadata.uid")
	h.Run(vmModule, "{name: a, state: started, wait: true}").Changed()
	h.Patch(harness.VM, "a", "metadata: {annotations: {"+vmKnob+"stop-delay: hold}}")
	h.Run(vmModule, "{name: a, state: absent}").Changed().Equal("deleted_volumes", []string{"root"})

	h.Run(vmModule, ownerTask("b", "root"), harness.Check).Changed()
	successor := watching(h, vmModule, ownerTask("b", "root"))
	assert.Nil(t, h.Find(harness.VM, "b"))
	releaseKnob(h, "a", "stop-delay")
	successor.Result().Changed()
	assert.NotEqual(t, old, h.WaitFor(harness.DataVolume, "root", "status.phase", "Succeeded").Text("metadata.uid"))
}

func TestATemplateThatTakesOverADiskWarns(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runPVC(h, "name: data, size: 1Gi, cdi_source: {blank: true}, wait: true").Changed()
	runs := h.FourRuns(vmModule, ownerTask("a", "data"))
	runs.Check.Warned("takes over the DataVolume data")
	runs.Real.Warned("takes over the DataVolume data")
	h.WaitFor(harness.DataVolume, "data", "metadata.ownerReferences[*].name", []string{"a"})
}

func TestTheLauncherThatAMigrationHasLeftHoldsNoDiskBack(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	h.Create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: old}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	vmi := h.Create(`{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: web}, spec: {domain: {devices: {}}}}`)
	h.Create(`{apiVersion: v1, kind: Pod, metadata: {name: launcher,
		ownerReferences: [{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, name: web, uid: ` + vmi.Text("metadata.uid") + `}]},
		spec: {nodeName: node1, containers: [{name: compute, image: launcher}], volumes: [{name: root, persistentVolumeClaim: {claimName: old}}]}}`)
	h.PatchStatus(harness.Pod, "launcher", "phase: Succeeded")

	const task = "name: old, state: absent, wait: true, stuck_timeout: 1"
	runPVC(h, task, harness.As(h.LeastPrivileged(pvcModule))).Failed("launcher (which has finished, and can be deleted)")
	runPVC(h, task).OK()
	assert.Nil(t, h.Find(harness.PVC, "old"))
}

func TestASharedDiskSurvivesItsPool(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Create(`{apiVersion: pool.kubevirt.io/v1beta1, kind: VirtualMachinePool, metadata: {name: set}, spec: {replicas: 2, selector: {matchLabels: {a: b}},
		virtualMachineTemplate: {metadata: {labels: {a: b}}, spec: {runStrategy: Halted,
			dataVolumeTemplates: [{metadata: {name: data}, spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 1Gi}}}}}],
			template: {metadata: {labels: {a: b}}, spec: {domain: {memory: {guest: 64Mi}, devices: {}}, volumes: [{name: data, dataVolume: {name: data}}]}}}}}}`)
	h.WaitFor(harness.DataVolume, "data-0", "status.phase", "Succeeded")
	h.WaitFor(harness.DataVolume, "data-1", "status.phase", "Succeeded")
	const attach = `{name: %s, state: %s, memory: 64Mi, disks: [{name: other, volume: {dataVolume: {name: %s}}}]}`
	h.Run(vmModule, fmt.Sprintf(attach, "b", "stopped", "data-0")).Changed()
	h.Run(vmModule, fmt.Sprintf(attach, "set-0", "patched", "data-1")).Changed()

	runs := h.FourRuns(resourceModule, `{kind: VirtualMachinePool, name: set, state: absent, wait: true}`)
	for _, run := range []*harness.Result{runs.Check, runs.Real} {
		run.Equal("deleted_volumes", []string{"data-1"}).Equal("released_volumes", []string{"data-0"}).Warned("/b uses it")
	}
	h.WaitGone(harness.PVC, "data-1")
	h.WaitFor(harness.DataVolume, "data-0", "metadata.ownerReferences[*].name", []string{"data-0"})
}
