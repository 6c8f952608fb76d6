package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func conformanceData[T any](t *testing.T, name string) (content T) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(harness.ReadFile(t, harness.Repository(t, "tests/sandbox/conformance/testdata", name))), &content))
	return content
}

// pendingOf words pending_changes, without the paths' common beginnings.
func pendingOf(result harness.Object) string {
	var changes []string
	for i := range result.List("pending_changes") {
		change := result.Map(fmt.Sprintf("pending_changes[%d]", i))
		field := change.Text("field")
		changes = append(changes, field[strings.LastIndex(field, ".")+1:]+":"+change.Text("needs"))
	}
	return strings.Join(changes, " ")
}

// Check mode and the real run both have to say what real KubeVirt was recorded to do.
func TestVMPredictsWhatKubeVirtWasRecordedToDo(t *testing.T) {
	t.Parallel()
	pendingOnNewest := map[string][]string{
		"sockets":              {"sockets:migration", "sockets:migration", "", "", "sockets:restart"},
		"too-many-sockets":     {"sockets:restart"},
		"first-sockets":        {"sockets:restart"},
		"sockets-beside-cores": {"sockets:restart"},
		"memory":               {"guest:migration", "", "guest:restart"},
		"small-guest":          {"guest:restart"},
		"immovable":            {"sockets:restart", "sockets:restart guest:restart"},
		"undo":                 {"cores:restart hostname:restart", "cores:restart", ""},
		"removal":              {"hostname:restart"},
		"placement":            {"", "nodeSelector:migration"},
		"labels":               {"labels[tier]:restart"},
		"larger-instancetype":  {"sockets:migration guest:migration", ""},
		"smaller-instancetype": {"sockets:restart guest:restart"},
		"other-series":         {"sockets:restart guest:restart memory:restart"},
		"nic":                  {"interfaces[office]:migration", "", "", ""},
		"other-network":        {"networks[office]:migration", ""},
		"undone-resize":        {"sockets:migration", "sockets:migration", ""},
		"preferred-nic":        {"interfaces[office]:migration interfaces[office]:restart"},
		"cdrom":                {"", "", "disks[iso]:restart"},
		"link-state":           {""},
	}
	objects := conformanceData[[]harness.Args](t, "vm.yml")
	edits := conformanceData[map[string]struct {
		Since string
		Start json.RawMessage
		Steps []json.RawMessage
	}](t, "edits.yml")

	for _, version := range []string{"1.9", "1.4"} {
		h, recorded := harness.New(t), conformanceData[map[string][]string](t, "v"+version+".yml")
		h.Patch(harness.Namespace, h.Namespace, `metadata: {annotations: {`+vmKnob+`version: "`+version+`"}}`)
		for _, needed := range objects[:len(objects)-1] {
			h.Create(needed)
		}
		// The simulator tells its version to the namespace's own accounts.
		account := h.LeastPrivileged(vmModule)
		as := harness.As(account.Grant("", harness.Allow("", "nodes", "get")))
		for name, edit := range edits {
			if edit.Since > version {
				continue
			}
			t.Run(version+"/"+name, func(t *testing.T) {
				t.Parallel()
				h := h.For(t)
				h.Run(vmModule, harness.Args{"name": name, "definition": objects[len(objects)-1], "run_strategy": "Halted"}).Changed()
				if edit.Start != nil {
					h.Patch(harness.VM, name, "spec: "+string(edit.Start))
				}
				h.Run(vmModule, "{name: "+name+", run_strategy: Always, wait: true}").Changed().Equal("pending_changes", []any{})

				for i, step := range edit.Steps {
					if string(step) == `"migrate"` {
						h.Run(migrateModule, "vm: "+name).Changed()
						h.WaitFor(harness.VM, name, "status.printableStatus", "Running")
						continue
					}
					task := "{name: " + name + ", wait: true, definition: {spec: " + string(step) + "}}"
					if strings.HasPrefix(recorded[name][i], "422") {
						h.Run(vmModule, task, as).Failed("KubeVirt 1.5 or newer")
						continue
					}
					check, applied := h.Run(vmModule, task, as, harness.Check).Changed(), h.Run(vmModule, task, as).Changed()
					restarts := strings.Contains(recorded[name][i], "RestartRequired")
					check.Equal("restart_required", restarts)
					applied.Equal("restart_required", restarts)
					assert.Equal(t, pendingOf(applied.Object), pendingOf(check.Object), "check mode, step %d", i)
					if version == "1.9" {
						assert.Equal(t, pendingOnNewest[name][i], pendingOf(applied.Object), "step %d", i)
					}
					assert.Equal(t, pendingOf(applied.Object) != "", strings.Contains(fmt.Sprint(applied.Get("warnings")), "has changes that"), "step %d", i)
				}
			})
		}
	}
}

const movableVM = `run_strategy: Always, wait: true, spec: {domain: {cpu: {sockets: 1}, memory: {guest: 1Gi}}},
  disks: [{name: root, volume: {containerDisk: {image: example.org/linux}}}], interfaces: [{name: default, masquerade: {}, network: {pod: {}}}]`

func socketsOption(count int) string {
	return fmt.Sprintf("spec: {domain: {cpu: {sockets: %d}}}", count)
}

func TestVMMigratesIfRequired(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, movableVM).Changed()
	least, proxy := harness.As(h.LeastPrivileged(vmModule)), h.Proxy()

	vmRun(h, socketsOption(2)+", restart_if_required: true").Changed().Equal("restart_required", false).Warned("migrate_if_required")
	h.WaitFor(harness.VM, "web", "status.conditions[type=HotVCPUChange].status", "True")
	assert.Equal(t, "sockets:migration", pendingOf(vmRun(h, socketsOption(2), harness.Through(proxy)).Unchanged().Object))
	assert.Len(t, proxy.Requests(), 1)

	// KubeVirt takes up the third socket only once the second is plugged, so this takes two migrations.
	runs := h.FourRuns(vmModule, "{name: web, migrate_if_required: true, "+socketsOption(3)+"}", least)
	runs.Check.Equal("pending_changes", []any{})
	runs.Real.Equal("pending_changes", []any{})
	assert.Equal(t, 3, h.Get(harness.VMI, "web").Int("status.currentCPUTopology.sockets"))
	assert.Len(t, h.List(harness.Migration), 2)

	_, there := serverNodes(h)
	pinned := "spec: {nodeSelector: {kubernetes.io/hostname: " + there + "}}"
	assert.Equal(t, "nodeSelector:migration", pendingOf(vmRun(h, pinned, least).Changed().Object))
	h.FourRuns(vmModule, "{name: web, migrate_if_required: true, wait: true, "+pinned+"}").Real.Equal("node", there).NoWarnings()

	for _, mode := range []harness.Option{harness.Check, least} {
		vmRun(h, "migrate_if_required: true, "+socketsOption(4), mode).Failed("was not changed", "nodeSelector ties it").Equal("changed", false)
	}
	vmRun(h, "migrate_if_required: true, spec: {nodeSelector: {kubernetes.io/hostname: null, gpu: big}}").Failed("no other node", "gpu=big").Equal("changed", false)

	vmSteer(h, harness.VM, "migration-fails", "the cable is out")
	failed := vmRun(h, "migrate_if_required: true, spec: {nodeSelector: null, domain: {memory: {guest: 2Gi}}}").Failed("the cable is out").Equal("changed", true)
	assert.Equal(t, "guest:migration", pendingOf(failed.Object))
}

// withMigratingKubeVirt gives a test a running VM that KubeVirt itself migrates, and a proxy through which tasks can tell so.
func withMigratingKubeVirt(t *testing.T) (*harness.Harness, *faultproxy.Proxy) {
	t.Parallel()
	h := harness.New(t)
	h.Patch(harness.Namespace, h.Namespace, `metadata: {annotations: {`+vmKnob+`workload-updates: LiveMigrate}}`)
	vmRun(h, movableVM).Changed()
	// The KubeVirt resource is shared by all tests, so the proxy shows what this namespace's annotation does.
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Path: "/kubevirts$", Times: faultproxy.Always}, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, `{"kind": "KubeVirtList", "items": [{"spec": {"workloadUpdateStrategy": {"workloadUpdateMethods": ["LiveMigrate"]}}}]}`)
	})
	return h, proxy
}

func TestVMGivesTheGuestTimeToTakeUpMemoryAfterALongMigration(t *testing.T) {
	h, proxy := withMigratingKubeVirt(t)
	const migration = 6
	vmSteer(h, harness.VM, "migration-delay", fmt.Sprint(migration, "s"))
	vmSteer(h, harness.VMI, "ignores-memory", "true")

	resized := vmRun(h, "guest_memory: 2Gi, wait: true", harness.Through(proxy)).Changed().Warned("has not taken them up")
	assert.Equal(t, "guest:hotplug", pendingOf(resized.Object))
	assert.Greater(t, resized.Int("duration"), migration+1, "the wait ended with the migration")
}

func TestVMWaitsWhileKubeVirtMigrates(t *testing.T) {
	h, proxy := withMigratingKubeVirt(t)
	vmRun(h, socketsOption(2)+", wait: true", harness.Through(proxy), harness.Check).Changed().Equal("pending_changes", []any{})
	vmRun(h, socketsOption(2)+", wait: true", harness.Through(proxy)).Changed().Equal("pending_changes", []any{}).NoWarnings()
	assert.Equal(t, 2, h.Get(harness.VMI, "web").Int("status.currentCPUTopology.sockets"))
	assert.Empty(t, proxy.Requests().Matching(faultproxy.Write, "migrations"))

	vmSteer(h, harness.VM, "migration-fails", "the cable is out")
	vmRun(h, socketsOption(3)+", wait: true, stuck_timeout: 1", harness.Through(proxy)).Failed("stuck", "sockets", "the cable is out")
}

func TestVMWaitsWhileAVolumeIsPlugged(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, movableVM).Changed()
	h.Run("kubevirt_pvc", "{name: data, size: 1Gi, wait: true}").Changed()
	const plugged = "disks: [{name: data, disk: {bus: scsi}, volume: {persistentVolumeClaim: {claimName: data, hotpluggable: true}}}]"

	vmSteer(h, harness.VM, "hotplug-delay", "hold")
	assert.Equal(t, "volumes[data]:hotplug", pendingOf(vmRun(h, plugged).Changed().Equal("restart_required", false).Warned("not hot-plugged").Object))
	vmRun(h, plugged+", wait: true, wait_timeout: 0").Failed("hot-plugging spec.volumes[data]")
	vmSteer(h, harness.VM, "hotplug-delay", nil)
	vmRun(h, plugged+", wait: true").Unchanged().Equal("pending_changes", []any{}).NoWarnings()

	vmRun(h, strings.ReplaceAll(plugged, "data", "typo")+", wait: true, stuck_timeout: 1").Failed("stuck", "PVC typo not found")
}

func TestVMIsNotEditedForAMigrationThatTheTaskMayNotStart(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, movableVM).Changed()
	editor := harness.As(h.ServiceAccount(harness.Allow("kubevirt.io", "virtualmachines virtualmachineinstances", "get list watch patch")))
	for _, options := range [][]harness.Option{{editor, harness.Check}, {editor}} {
		vmRun(h, socketsOption(2)+", migrate_if_required: true", options...).Failed("was not changed", "kubevirt.io:migrate").Equal("changed", false)
	}
}

func TestVMRestartsIfTheMigrationLeavesThatRequired(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, movableVM).Changed()
	vmRun(h, socketsOption(2)).Changed()
	h.WaitFor(harness.VM, "web", "status.conditions[type=HotVCPUChange].status", "True")

	// KubeVirt first plugs the second socket, and only then finds that it cannot take it away.
	for _, mode := range [][]harness.Option{{harness.Check}, nil} {
		vmRun(h, socketsOption(1)+", migrate_if_required: true", mode...).Changed().Warned("it was not migrated", "restart_if_required")
	}
	assert.Empty(t, h.List(harness.Migration))
	undo := socketsOption(1) + ", migrate_if_required: true, restart_if_required: true, wait: true"
	vmRun(h, undo).Changed().Equal("restart_required", false).Equal("pending_changes", []any{})
	assert.Equal(t, 1, h.Get(harness.VMI, "web").Int("spec.domain.cpu.sockets"))
	vmRun(h, undo).Unchanged()

	vmRun(h, "state: paused, wait: true, "+socketsOption(2)).Changed().Warned("it is paused")
	h.FourRuns(vmModule, "{name: web, state: started, migrate_if_required: true}").Check.Equal("pending_changes", []any{})
	assert.Equal(t, 2, h.Get(harness.VMI, "web").Int("status.currentCPUTopology.sockets"))
}

func TestHotplugOnKubeVirt14NamesWhatThatVersionHas(t *testing.T) {
	h := serverOn(t, "1.4", "Always", "")
	setFeatureGates(h, "-HotplugVolumes")
	runPVC(h, "name: data").Changed()
	// The simulator tells its version to the namespace's own accounts.
	least := harness.As(h.LeastPrivileged(vmModule))
	h.Run(diskModule, "{vm: web, name: data}").Failed("turn on the feature gate HotplugVolumes")

	const declared = "wait: true, disks: [{name: data, disk: {bus: scsi}, volume: {persistentVolumeClaim: {claimName: data, hotpluggable: true}}}]"
	for _, run := range []*harness.Result{vmRun(h, declared, least, harness.Check), vmRun(h, declared, least)} {
		assert.Equal(t, "volumes[data]:restart", pendingOf(run.Changed().Equal("restart_required", true).Object))
	}
	vmRun(h, "spec: {hostname: other}, wait: true", least).Changed().Warned("spec.volumes[data]; KubeVirt plugs a declared volume only from version 1.6")
}

func TestMigrateRefusesWhatPlacementRulesForbid(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const required = "requiredDuringSchedulingIgnoredDuringExecution"
	vmRun(h, "labels: {app: web}, "+movableVM).Changed()
	here, there := serverNodes(h)
	least := harness.As(h.LeastPrivileged(migrateModule))
	rule := func(affinity string) {
		vmRun(h, "spec: {affinity: "+affinity+"}").Changed().Equal("pending_changes", []any{})
	}
	nodes := func(operator, name string) string {
		return "{nodeAffinity: {" + required + ": {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: " + operator + ", values: [" + name + "]}]}]}}}"
	}

	rule(nodes("In", here))
	h.Run(migrateModule, "vm: web", least).Failed("nodeAffinity ties it to the node " + here)
	rule(nodes("NotIn", there))
	h.Run(migrateModule, "vm: web").Failed("no other node", "nodeAffinity rules out the node "+there)
	h.Run(migrateModule, "{vm: web, target_node: "+there+"}", least).Failed("nodeAffinity rules out the node " + there)
	// The guest's own pod is what keeps its next one away.
	rule("{nodeAffinity: null, podAntiAffinity: {" + required + ": [{topologyKey: kubernetes.io/os, labelSelector: {matchLabels: {app: web}}}]}}")
	h.Run(migrateModule, "vm: web").Failed("podAntiAffinity", "virt-launcher-web")
	assert.Empty(t, h.List(harness.Migration))

	rule("null")
	reader := harness.As(h.ServiceAccount(harness.Allow("kubevirt.io", "virtualmachineinstances virtualmachineinstancemigrations", "get list")))
	h.Run(migrateModule, "vm: web", reader).Failed("kubevirt.io:migrate").Equal("status", 403)
	h.Patch(harness.Namespace, h.Namespace, `metadata: {annotations: {`+vmKnob+`version: "1.4"}}`)
	h.Run(migrateModule, "{vm: web, target_node: "+there+"}").Failed("addedNodeSelector", "KubeVirt 1.6")
	assert.Empty(t, h.List(harness.Migration))
}

func TestFleetMigratesIfRequiredOneAtATime(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	fleet := func(defaults string) *harness.Result {
		return h.Run("kubevirt_fleet", "{vms: [db1, db2, db3], vm_defaults: {"+defaults+"}}")
	}
	fleet(movableVM).Changed()
	assert.Equal(t, "sockets:migration", pendingOf(fleet(socketsOption(2)).Changed().Warned("likewise for 2 more").Map("vms[2]")))

	h.Patch(harness.VM, "db2", `metadata: {annotations: {`+vmKnob+`migration-fails: the cable is out}}`)
	fleet("migrate_if_required: true").Failed("the roll stopped").Equal("vms[*].outcome", []string{"changed", "failed", "pending"})
	h.Patch(harness.VM, "db2", `metadata: {annotations: {`+vmKnob+`migration-fails: null}}`)
	fleet("migrate_if_required: true").Changed().NoWarnings().Equal("vms[*].outcome", []string{"unchanged", "changed", "changed"})
	assert.Equal(t, 2, h.Get(harness.VMI, "db3").Int("status.currentCPUTopology.sockets"))
}
