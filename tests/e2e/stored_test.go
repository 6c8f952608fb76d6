package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// The files in testdata/stored were written by the released executable. Clusters and caches still
// hold the like, so a new format gets a new sample, and these stay as they are.
const storedSamples = "testdata/stored"

// storedAnnotations returns, as a merge patch, the annotations that the release put on an object.
func storedAnnotations(t *testing.T, h *harness.Harness, object string) harness.Args {
	annotations := h.Parse(harness.ReadFile(t, storedSamples, "annotations.json")).Map(object)
	require.NotEmpty(t, annotations)
	return harness.Args{"metadata": harness.Args{"annotations": annotations}}
}

// storedVMSpec has a root disk, and a hot-pluggable volume of each name.
func storedVMSpec(names ...string) string {
	disks, volumes := "{name: root, disk: {bus: virtio}}", "{name: root, containerDisk: {image: fedora}}"
	for _, name := range names {
		disks += fmt.Sprintf(", {name: %s, disk: {bus: scsi}}", name)
		volumes += fmt.Sprintf(", {name: %[1]s, persistentVolumeClaim: {claimName: %[1]s, hotpluggable: true}}", name)
	}
	return fmt.Sprintf("{domain: {memory: {guest: 128Mi}, devices: {disks: [%s]}}, volumes: [%s]}", disks, volumes)
}

func plantStoredVM(h *harness.Harness, name, strategy string, volumes ...string) {
	h.Create(fmt.Sprintf(`{apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: %s},
		spec: {runStrategy: %s, template: {spec: %s}}}`, name, strategy, storedVMSpec(volumes...)))
}

func plantStoredSnapshot(h *harness.Harness, name string) {
	h.Create(fmt.Sprintf(`{apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineSnapshot, metadata: {name: %s},
		spec: {source: {apiGroup: kubevirt.io, kind: VirtualMachine, name: web}}}`, name))
	h.WaitFor(harness.Snapshot, name, "status.readyToUse", true)
}

func TestStoredDeclaredVolumesAreDroppedAndOthersKept(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	plantStoredVM(h, "web", "Halted", "data", "logs", "plugged")
	h.Patch(harness.VM, "web", storedAnnotations(t, h, "declaring_vm"))

	h.Run("kubevirt_vm", "{name: web, run_strategy: Halted, spec: "+storedVMSpec()+"}").Changed().Equal("kept_volumes", []string{"plugged"})
	assert.Equal(t, []string{"root", "plugged"}, h.Get(harness.VM, "web").Texts("spec.template.spec.volumes[*].name"))
}

func TestStoredSnapshotsAndRestoresAreOurs(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantStoredVM(h, "web", "Halted")
	for _, name := range []string{"foreign", "released"} {
		plantStoredSnapshot(h, name)
		h.Create(fmt.Sprintf(`{apiVersion: snapshot.kubevirt.io/v1beta1, kind: VirtualMachineRestore, metadata: {name: %[1]s},
			spec: {target: {apiGroup: kubevirt.io, kind: VirtualMachine, name: web}, virtualMachineSnapshotName: %[1]s}}`, name))
		h.WaitFor(harness.Restore, name, "status.complete", true)
		h.WaitUntil(harness.VM, "web", func(vm harness.Object) bool { return !vm.Has("status.restoreInProgress") })
	}
	h.Patch(harness.Snapshot, "released", storedAnnotations(t, h, "snapshot"))
	h.Patch(harness.Restore, "released", storedAnnotations(t, h, "restore"))

	h.Run(snapshotModule, `{name: foreign, state: restored}`).Changed()
	assert.Nil(t, h.Find(harness.Restore, "released"))
	assert.NotNil(t, h.Find(harness.Restore, "foreign"))
	h.Run(snapshotModule, `{vm: web, name: today, keep_last: 1}`).Changed().Equal("pruned", []string{"released"})
}

func TestStoredHaltIsUndoneByTheNextRestore(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantStoredVM(h, "web", "Always")
	h.WaitFor(harness.VM, "web", "status.ready", true)
	plantStoredSnapshot(h, "before")
	h.WaitUntil(harness.VM, "web", func(vm harness.Object) bool { return !vm.Has("status.snapshotInProgress") })

	// A restore that is killed after its first write has halted and annotated the VM in one request.
	halt := storedAnnotations(t, h, "halted_vm")
	halt["spec"] = harness.Args{"runStrategy": "Halted"}
	halted := h.Patch(harness.VM, "web", halt)
	recorded := h.Parse(halted.Map("metadata.annotations")["virtgo.kubevirt/halted-for-restore"])
	require.Equal(t, recorded.Int("generation"), halted.Int("metadata.generation"), "the VM must look untouched since the halt")
	h.WaitGone(harness.VMI, "web")

	h.Run(snapshotModule, restoreTask).Changed().Equal("restore.metadata.name", recorded.Text("restore"))
	vm := h.Get(harness.VM, "web")
	assert.Equal(t, "Always", vm.Text("spec.runStrategy"))
	assert.True(t, vm.Bool("status.ready"))
	assert.NotContains(t, vm.Map("metadata.annotations"), "virtgo.kubevirt/halted-for-restore")
}

func TestStoredClonesAreRecognised(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	for name, sample := range map[string]string{"copy": "clone_of_vm", "earlier": "clone_of_snapshot"} {
		plantStoredVM(h, name, "Halted")
		h.Patch(harness.VM, name, storedAnnotations(t, h, sample))
	}
	h.Run(cloneModule, `{vm: web, name: copy}`).Unchanged()
	h.Run(cloneModule, `{snapshot: before, name: earlier}`).Unchanged()
	h.Run(cloneModule, `{vm: web, name: earlier}`).Failed("VirtualMachineSnapshot/before")
}

// storedInventory names no namespace or server, since a cache answers only the query that filled it.
const storedInventory = `{plugin: virtgo.kubevirt.kubevirt, label_selector: sample=stored, ssh_tunnel: true,
	compose: {ansible_ssh_args: "'-C'"}, cache: true, cache_plugin: jsonfile, cache_connection: cache}`

// listStoredGuests plants guests that have every released host variable between them. It returns their inventory and its cache file.
func listStoredGuests(t *testing.T, h *harness.Harness) (harness.Object, string) {
	for name, system := range map[string]string{"web": "fedora", "win": "mswindows"} {
		plantGuest(h, name, "labels: {sample: stored, kubevirt.io/domain: "+name+"}, annotations: {note: plain}",
			"interfaces: [{name: default, ipAddress: 10.0.0.1}], guestOSInfo: {id: "+system+"}", false)
		h.Patch(harness.VM, name, `metadata: {labels: {sample: stored}}`)
	}
	plantGuestService(h, "winrm", "win", "LoadBalancer", 5986, "ip: 198.51.100.1")
	listed := listInventory(h, storedInventory, harness.On(harness.Oldest)).OK().JSON()
	files, err := filepath.Glob(filepath.Join(h.Dir, "cache", "*"))
	require.NoError(t, err)
	require.Len(t, files, 1)
	return listed, files[0]
}

func TestStoredInventoryAndHostVariables(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	live, cache := listStoredGuests(t, h)

	var variables []string
	for _, host := range []string{"web", "win"} {
		for name := range live.Map("_meta.hostvars." + h.Namespace + "-" + host) {
			variables = append(variables, name)
		}
	}
	promised := regexp.MustCompile(`(?m)^hostvar (\w+):`).FindAllStringSubmatch(harness.ReadFile(t, "../released/interface.txt"), -1)
	require.NotEmpty(t, promised)
	for _, name := range promised {
		assert.Contains(t, variables, name[1])
	}

	// The sample's namespace is not in this cluster, so its hosts can only come from the cache.
	require.NoError(t, os.WriteFile(cache, []byte(harness.ReadFile(t, storedSamples, "inventory-cache.json")), 0o600))
	cached := listInventory(h, storedInventory, harness.On(harness.Oldest)).OK().JSON()
	released := h.Parse(harness.ReadFile(t, storedSamples, "inventory-list.json"))
	for host := range released.Map("_meta.hostvars") {
		want := released.Map("_meta.hostvars." + host)
		// Its arguments are between the inventory and the executable.
		delete(want, "virtgo_ssh_tunnel")
		assert.Subset(t, cached.Map("_meta.hostvars."+host), want, host)
	}
	delete(released, "_meta")
	assert.Subset(t, cached, released, "the groups")
}
