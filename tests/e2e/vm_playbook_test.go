package e2e

import (
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// vmPlaybookLimit is for playbooks that wait several times, on a busy machine.
const vmPlaybookLimit = 6 * time.Minute

func TestVMFromGoldenImageExample(t *testing.T) {
	t.Parallel()
	h, images := harness.New(t), harness.New(t)
	images.Run("kubevirt_pvc", "{name: fedora, size: 1Gi, cdi_source: {blank: {}}, wait: true}").Changed()
	play := func(options ...harness.Option) *harness.Output {
		vars := harness.Vars(harness.Args{"vm_namespace": h.Namespace, "image_namespace": images.Namespace})
		return h.Playbook("examples/vm-from-golden-image.yml", append(options, vars, harness.On(harness.Oldest))...)
	}

	play(harness.Check, harness.Vars("instancetype: u1.medium")).Failed("conflicts", "domain.cpu.cores", "domain.memory.guest")
	assert.Equal(t, 1, play(harness.Check, harness.Diff).OK().Shows("app-root").Hides("hostname: app").Recap("changed"))
	assert.Empty(t, h.List(harness.VM))

	assert.Equal(t, 1, play().OK().Recap("changed"))
	vm := h.Get(harness.VM, "app")
	assert.True(t, vm.Bool("status.ready"))
	assert.Equal(t, 2, vm.Get(vmSpec+"domain.cpu.cores"))
	assert.Equal(t, "02:00:00:00:00:10", h.Get(harness.VMI, "app").Text("status.interfaces[0].mac"))
	assert.YAMLEq(t, `{version: 2, ethernets: {lan: {match: {macaddress: "02:00:00:00:00:10"}, addresses: [192.0.2.10/24]}}}`,
		vm.Text(vmSpec+"volumes[name=cloudinit].cloudInitNoCloud.networkData"))
	assert.Zero(t, play().OK().Recap("changed"))
}

func TestVMDocumentedExamples(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	examples := harness.ReadFile(t, harness.Repository(t, "modules", vmModule, "examples.yml"))
	tasks := strings.ReplaceAll(examples, "namespace: default", "namespace: $NS")
	output := h.Tasks(tasks, harness.Timeout(vmPlaybookLimit)).OK().Hides("WARNING")
	assert.Equal(t, output.Recap("ok"), output.Recap("changed"))
}

// vmDropInTasks has no power states, because the kubevirt.core that the tests install, 2.2.3, lacks them.
const vmDropInTasks = `
- COLLECTION.kubevirt_vm:
    name: web
    namespace: $NS
    labels: {app: web, old: label}
    annotations: {owner: me}
    spec:
      hostname: old
      domain:
        resources: {requests: {memory: 1024Mi}}
        devices:
          disks: [{name: root, disk: {bus: virtio, readonly: false}}, {name: scratch}]
          interfaces: [{name: default, masquerade: {}}]
      networks: [{name: default, pod: {}}]
      volumes: [{name: root, containerDisk: {image: example.org/one}}, {name: scratch, emptyDisk: {capacity: 1Gi}}]
    wait: true
    wait_sleep: 1
  register: created
- COLLECTION.kubevirt_vm:
    name: web
    namespace: $NS
    run_strategy: RerunOnFailure
    labels: {old: null}
    spec:
      hostname: null
      domain: {cpu: {cores: 2}, devices: {disks: [{name: root}]}}
      volumes: [{name: root, containerDisk: {image: example.org/two}}, {name: ci, cloudInitNoCloud: {userData: "#cloud-config\npassword: a"}}]
  register: updated
- COLLECTION.kubevirt_vm:
    api_version: kubevirt.io/v1alpha3
    name: db
    namespace: $NS
    running: false
    instancetype: {name: u1.small}
    preference: {name: fedora}
    data_volume_templates: [{metadata: {name: db}, spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 1Gi}}}}}]
    spec: {domain: {devices: {}}, volumes: [{name: root, dataVolume: {name: db}}]}
  register: halted
- COLLECTION.kubevirt_vm: {name: db, namespace: $NS, labels: {app: db}}
  register: labelled
- COLLECTION.kubevirt_vm: {name: none, namespace: $NS, state: absent, delete_options: {propagationPolicy: Foreground}}
  register: absent
- ansible.builtin.debug:
    msg: "RESULTS {{ [created, updated, halted, labelled, absent] | to_json | b64encode }} END"
`

func TestVMStoresWhatKubevirtCoreStores(t *testing.T) {
	t.Parallel()
	play := func(collection string, version harness.Version) (stored map[string]harness.Object, results []harness.Object) {
		h := harness.New(t)
		output := h.Tasks(strings.ReplaceAll(strings.TrimSpace(vmDropInTasks), "COLLECTION", collection), harness.On(version), harness.Timeout(vmPlaybookLimit)).OK()
		_, encoded, _ := strings.Cut(output.Stdout, "RESULTS ")
		encoded, _, _ = strings.Cut(encoded, " END")
		decoded, err := base64.StdEncoding.DecodeString(encoded)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(decoded, &results))

		stored = map[string]harness.Object{}
		for _, name := range []string{"web", "db"} {
			vm := h.WaitUntil(harness.VM, name, func(vm harness.Object) bool { return vm.Has("status") && vm.Has("metadata.finalizers") })
			// Both are random.
			firmware := vm.Map(vmSpec + "domain.firmware")
			firmware["uuid"], firmware["serial"] = firmware.Has("uuid"), firmware.Has("serial")
			stored[name] = harness.Object{"labels": vm.Get("metadata.labels"), "annotations": vm.Get("metadata.annotations"), "spec": vm.Get("spec")}
		}
		return stored, results
	}
	theirs, theirResults := play("kubevirt.core", harness.Peer)
	ours, ourResults := play("virtgo.kubevirt", harness.Newest)

	// The one difference that is meant: a label edit does not start a stopped VM.
	assert.Equal(t, []any{true, false}, []any{theirs["db"].Get("spec.running"), ours["db"].Get("spec.running")})
	theirs["db"].Map("spec")["running"] = false
	assert.Equal(t, theirs, ours)

	require.Len(t, ourResults, 5)
	for i, their := range theirResults {
		delete(their, "warnings")
		delete(their, "deprecations")
		assert.Subset(t, slices.Collect(maps.Keys(ourResults[i])), slices.Collect(maps.Keys(their)), "task %d", i)
		for _, path := range []string{"changed", "method", "result.apiVersion", "result.metadata.labels"} {
			assert.Equal(t, their.Get(path), ourResults[i].Get(path), "%s of task %d", path, i)
		}
	}
}
