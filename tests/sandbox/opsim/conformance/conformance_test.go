// Package conformance checks a running sandbox against what KubeVirt v1.9.0 does in migrations, snapshots, restores and clones.
package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"virtgo.kubevirt/tests/harness"
)

const (
	webReference  = "{apiGroup: kubevirt.io, kind: VirtualMachine, name: web}"
	migrateAction = "/apis/subresources.kubevirt.io/v1/namespaces/$NS/virtualmachines/web/migrate"
	progress      = "status.conditions[type=Progressing].reason"
	readiness     = "status.conditions[type=Ready].reason"
)

// withMachine gives a parallel test the VM web, with a bound claim of each class, named after it.
func withMachine(t *testing.T, strategy string, classes ...string) *harness.Harness {
	t.Parallel()
	h := harness.New(t)
	volumes := "{name: root, containerDisk: {image: fedora}}"
	for _, class := range classes {
		h.Create(fmt.Sprintf(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: %[1]s},
			spec: {storageClassName: %[1]s, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`, class))
		h.WaitFor(harness.PVC, class, "status.phase", "Bound")
		volumes += fmt.Sprintf(", {name: %[1]s, persistentVolumeClaim: {claimName: %[1]s}}", class)
	}
	h.Create(manifest(harness.VM, "web", fmt.Sprintf(`runStrategy: %s, template: {spec: {networks: [{name: default, pod: {}}], volumes: [%s],
		domain: {memory: {guest: 128Mi}, devices: {interfaces: [{name: default, masquerade: {}}]}}}}`, strategy, volumes)))
	if strategy == "Always" {
		h.WaitFor(harness.VM, "web", "status.ready", true)
	}
	return h
}

func manifest(kind harness.Kind, name, spec string) string {
	split := strings.LastIndex(string(kind), "/")
	return fmt.Sprintf(`{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}`, kind[:split], kind[split+1:], name, spec)
}

func turn(h *harness.Harness, knob string, value any) {
	h.Patch(harness.VM, "web", harness.Args{"metadata": harness.Args{"annotations": harness.Args{"sandbox.virtgo.kubevirt/" + knob: value}}})
}

func assertAnswer(t *testing.T, h *harness.Harness, method, path string, body any, code int, text string) {
	t.Helper()
	got, reply := h.Request(method, path, body)
	assert.Equal(t, code, got)
	assert.Contains(t, reply.Text("message"), text)
}

func assertRefused(t *testing.T, h *harness.Harness, kind harness.Kind, spec string, code int, text string) {
	t.Helper()
	split := strings.LastIndex(string(kind), "/")
	path := fmt.Sprintf("/apis/%s/namespaces/$NS/%ss", kind[:split], strings.ToLower(string(kind[split+1:])))
	assertAnswer(t, h, http.MethodPost, path, manifest(kind, "refused", spec), code, text)
}

func TestMigrationSequence(t *testing.T) {
	h := withMachine(t, "Always")
	watcher, err := h.Resource(harness.Migration).Watch(t.Context(), metav1.ListOptions{ResourceVersion: "0", TimeoutSeconds: new(int64(120))})
	require.NoError(t, err)
	defer watcher.Stop()
	code, _ := h.Request(http.MethodPut, migrateAction, "{}")
	require.Equal(t, http.StatusAccepted, code)

	var seen []string
	for event := range watcher.ResultChan() {
		migration := harness.Object(event.Object.(*unstructured.Unstructured).Object)
		assert.Regexp(t, "^kubevirt-migrate-vm-", migration.Text("metadata.name"))
		seen = append(seen, migration.Text("status.phase"))
		assert.Equal(t, migration.Has("status.phase"), migration.Has("status.migrationState.sourcePod"))
		if migration.Has("status.migrationState.migrationUid") {
			seen[len(seen)-1] += " with state"
			assert.Equal(t, migration.Text("status.migrationState.targetNode"), h.Get(harness.VMI, "web").Text("status.nodeName"))
			break
		}
	}
	assert.Equal(t, []string{"", "Pending", "Scheduling", "Scheduled", "PreparingTarget", "TargetReady", "Running", "Succeeded", "Succeeded with state"},
		slices.Compact(seen))
}

func TestMigrationRefusalsAndEndings(t *testing.T) {
	h := withMachine(t, "Always")
	assertRefused(t, h, harness.Migration, "vmiName: nope", http.StatusBadRequest, `/nope" does not exist`)
	turn(h, "migration-delay", "hold")
	h.Create(manifest(harness.Migration, "first", "vmiName: web"))
	assert.True(t, h.WaitFor(harness.VM, "web", "status.printableStatus", "Migrating").Bool("status.ready"))
	assertRefused(t, h, harness.Migration, "vmiName: web", http.StatusBadRequest, "in-flight migration detected")
	assertAnswer(t, h, http.MethodPut, migrateAction, "{}", http.StatusInternalServerError, "in-flight migration detected")

	h.Delete(harness.Migration, "first")
	h.WaitGone(harness.Migration, "first")
	assert.Equal(t, "Succeeded", h.Get(harness.VMI, "web").Text("status.migrationState.abortStatus"))

	h.Create(manifest(harness.Migration, "nowhere", "vmiName: web, addedNodeSelector: {kubernetes.io/hostname: node9}"))
	h.WaitFor(harness.Migration, "nowhere", "status.phase", "Scheduling")
	h.Patch(harness.Migration, "nowhere", `metadata: {annotations: {kubevirt.io/migrationUnschedulablePodTimeoutSeconds: "0"}}`)
	failed := h.WaitFor(harness.Migration, "nowhere", "status.phase", "Failed").Map("status")
	assert.False(t, failed.Has("conditions"))
	assert.Equal(t, harness.Object{"sourcePod": failed.Text("migrationState.sourcePod")}, failed.Map("migrationState"))
}

func TestSnapshotSucceedsWithoutADisk(t *testing.T) {
	h := withMachine(t, "Halted", "standard", "direct")
	turn(h, "snapshot-delay", "hold")
	h.Create(manifest(harness.Snapshot, "snap", "source: "+webReference))
	h.WaitFor(harness.VM, "web", "status.snapshotInProgress", "snap")
	_, err := h.Resource(harness.VM).Patch(t.Context(), "web", "application/merge-patch+json", []byte(`{"spec": {"runStrategy": "Always"}}`), metav1.PatchOptions{})
	assert.ErrorContains(t, err, `Cannot update vm running state until snapshot "snap" completes`)
	turn(h, "snapshot-delay", nil)

	status := h.WaitFor(harness.Snapshot, "snap", "status.phase", "Succeeded").Map("status")
	assert.Equal(t, []string{"standard"}, status.Texts("snapshotVolumes.includedVolumes"))
	assert.Equal(t, []string{"root", "direct"}, status.Texts("snapshotVolumes.excludedVolumes"))
	assert.Equal(t, []string{"PartialSnapshot"}, status.Texts("indications"))
	_, err = h.Resource(harness.Snapshot).Patch(t.Context(), "snap", "application/merge-patch+json", []byte(`{"spec": {"failureDeadline": "1s"}}`), metav1.PatchOptions{})
	assert.ErrorContains(t, err, "spec in immutable after creation")

	h.Create(manifest(harness.Clone, "clone", "source: "+webReference))
	assert.False(t, h.WaitFor(harness.Clone, "clone", readiness, "Virtual Machine volume direct does not support snapshots").Has("status.phase"))
	assertAnswer(t, h, http.MethodPut, migrateAction, "{}", http.StatusNotFound, "virtualmachineinstance")
}

func TestMissingSourcesAreAccepted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Create(manifest(harness.Snapshot, "waits", "source: "+webReference))
	h.Create(manifest(harness.Snapshot, "fails", "failureDeadline: 1s, source: "+webReference))
	h.Create(manifest(harness.Restore, "restore", "virtualMachineSnapshotName: nope, target: "+webReference))
	h.Create(manifest(harness.Clone, "clone", "source: "+webReference))

	h.WaitFor(harness.Snapshot, "waits", progress, "Source does not exist")
	h.WaitFor(harness.Snapshot, "fails", "status.conditions[type=Failure].reason", "snapshot deadline exceeded")
	assert.False(t, h.WaitFor(harness.Restore, "restore", progress, h.Text("VMSnapshot $NS/nope does not exist")).Has("status.conditions[type=Failure]"))
	h.WaitFor(harness.Clone, "clone", readiness, h.Text("Source doesnt exist: VirtualMachine $NS/web"))
}

func TestRestoreOntoARunningMachine(t *testing.T) {
	h := withMachine(t, "Always", "standard")
	assertRefused(t, h, harness.Migration, "vmiName: web", http.StatusBadRequest, "Cannot migrate VMI, Reason: DisksNotLiveMigratable")
	h.Create(manifest(harness.Snapshot, "snap", "source: "+webReference))
	assert.Contains(t, h.WaitFor(harness.Snapshot, "snap", "status.readyToUse", true).Texts("status.indications"), "Online")

	const spec = "virtualMachineSnapshotName: snap, target: " + webReference
	h.Create(manifest(harness.Restore, "hasty", spec+", targetReadinessPolicy: FailImmediate"))
	h.WaitFor(harness.Restore, "hasty", "status.conditions[type=Failure].status", "True")
	assertRefused(t, h, harness.Restore, spec, http.StatusUnprocessableEntity, `VirtualMachineRestore "hasty" in progress`)
	h.Delete(harness.Restore, "hasty")
	h.WaitGone(harness.Restore, "hasty")

	uid := h.Create(manifest(harness.Restore, "stopping", spec+", targetReadinessPolicy: StopTarget")).Text("metadata.uid")
	h.WaitFor(harness.Restore, "stopping", "status.complete", true)
	machine := h.Get(harness.VM, "web")
	assert.Equal(t, "Halted", machine.Text("spec.runStrategy"))
	assert.Equal(t, "restore-"+uid+"-standard", machine.Text("spec.template.spec.volumes[1].persistentVolumeClaim.claimName"))
	assert.Equal(t, "stopping-"+uid, machine.Map("metadata.annotations")["restore.kubevirt.io/lastRestoreUID"])
}

func TestCloneAndItsObstacles(t *testing.T) {
	h := withMachine(t, "Halted")
	const spec = "source: " + webReference + ", target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: copy}"
	h.Create(manifest(harness.Clone, "first", spec))
	h.WaitFor(harness.Clone, "first", "status.targetName", "copy")
	const uuid = "spec.template.spec.domain.firmware.uuid"
	assert.NotContains(t, []string{"", h.Get(harness.VM, "web").Text(uuid)}, h.Get(harness.VM, "copy").Text(uuid))

	h.Create(manifest(harness.Clone, "second", spec))
	temporary := h.WaitFor(harness.Clone, "second", "status.phase", "RestoreInProgress").Text("status.restoreName")
	h.WaitFor(harness.Restore, temporary, progress, "restore source and restore target are different but restore target already exists")
	assert.Equal(t, "Still processing", h.Get(harness.Clone, "second").Text(readiness))
}
