package e2e

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// vmWithEverything is a stopped VM that has two of each thing which advice could cost it.
const vmWithEverything = `
	name: web
	run_strategy: Halted
	memory: 2Gi
	cpu_cores: 2
	datavolumes: [{name: a, source: {blank: {}}, pvc: {storage: 1Gi}}, {name: b, source: {blank: {}}, pvc: {storage: 1Gi}}]
	interfaces: [{name: default, masquerade: {}, network: {pod: {}}}, {name: lan, bridge: {}, network: {multus: {networkName: lan}}}]
	cloud_init_nocloud: {userData: {hostname: web}}`

// followAdvice changes a task as a message says, and reports whether it said anything.
func followAdvice(h *harness.Harness, task harness.Args, message string) bool {
	nulls := regexp.MustCompile(`set ([\w. ]+) to null`).FindStringSubmatch(message)
	if nulls != nil {
		for path := range strings.SplitSeq(nulls[1], " and ") {
			keys, parent := strings.Split(path, "."), task
			for _, key := range keys[:len(keys)-1] {
				if parent[key] == nil {
					parent[key] = harness.Args{}
				}
				parent = parent[key].(harness.Args)
			}
			parent[keys[len(keys)-1]] = nil
		}
	}
	additions := regexp.MustCompile(`add (\{.*?\}) to (\w+)`).FindAllStringSubmatch(message, -1)
	for _, addition := range additions {
		maps.Copy(task, h.Parse("{"+addition[2]+": ["+strings.ReplaceAll(addition[1], "} and {", "}, {")+"]}"))
	}
	return nulls != nil || additions != nil
}

func TestVMAdviceIsSafeToFollow(t *testing.T) {
	t.Parallel()
	const a, setup = "{name: a, dataVolume: {name: a}}", "ansiblecloudinitdisk"
	all, bothNICs := []string{"a", "b", setup}, []string{"default", "lan"}
	for name, c := range map[string]struct {
		first, options string
		advised        bool
		disks, nics    []string
	}{
		"no user data":      {"", "cloud_init_nocloud: {userData: null}", false, []string{"a", "b"}, bothNICs},
		"fewer volumes":     {"", "spec: {volumes: [" + a + "]}", true, []string{"a"}, bothNICs},
		"fewer networks":    {"", "spec: {networks: [{name: default, pod: {}}]}", true, all, []string{"default"}},
		"fewer interfaces":  {"", "spec: {domain: {devices: {interfaces: [{name: default, masquerade: {}}]}}}", true, all, []string{"default"}},
		"an instancetype":   {"", "instancetype: {name: u1.small}", true, all, bothNICs},
		"a size of its own": {"instancetype: {name: u1.small}, spec: {domain: {cpu: null, resources: null}}", "memory: 1Gi, cpu_cores: 1", true, all, bothNICs},
		"a lower limit":     {"", "memory_limit: 1Gi", true, all, bothNICs},
		"a config drive":    {"disks: [{name: " + setup + ", volume: {cloudInitConfigDrive: {userData: '#!a'}}}]", "cloud_init_nocloud: {state: absent}", true, []string{"a", "b"}, bothNICs},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			h.Run(vmModule, vmWithEverything).Changed()
			if c.first != "" {
				vmRun(h, "state: patched, "+c.first).Changed()
			}
			task := harness.Args(h.Parse("{name: web, state: patched, " + c.options + "}"))
			result, advised := h.Run(vmModule, task), false
			for round := 0; followAdvice(h, task, result.Msg()+strings.Join(result.Warnings(), "")); round++ {
				require.Less(t, round, 3, "the advice goes on: %s", result.Msg())
				result, advised = h.Run(vmModule, task), true
			}
			assert.Equal(t, c.advised, advised)
			result.Changed().Equal("result."+vmSpec+"volumes[*].name", c.disks).Equal("result."+vmSpec+"domain.devices.disks[*].name", c.disks).
				Equal("result."+vmSpec+"networks[*].name", c.nics).Hides("no memory")
		})
	}
}

func TestVMWithAnInstancetypeIsNotAdvisedToLoseItsMemory(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, "run_strategy: Halted, instancetype: {name: u1.small}").Changed().Warned("nothing to boot from")
	vmRun(h, "state: patched, cpu_cores: 4").Failed("give another instancetype").Hides("to null")
}

func TestVMKeepsItsDefaultNetworkAndReleasesADisk(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	least := harness.As(h.LeastPrivileged(vmModule))
	vmRun(h, "memory: 1Gi, wait: true, datavolumes: [{name: a, source: {blank: {}}, pvc: {storage: 1Gi}}]").Changed()

	runs := h.FourRuns(vmModule, `{name: web, state: patched, disks: [{name: a, state: absent}],
		interfaces: [{name: lan, bridge: {}, network: {multus: {networkName: lan}}}]}`, least)
	runs.Check.Equal("released_volumes", []string{"a"})
	runs.Real.Equal("released_volumes", []string{"a"}).Equal("restart_required", true).Equal("result.spec.dataVolumeTemplates", nil).
		Equal("result."+vmSpec+"networks[*].name", []string{"default", "lan"}).Hides("may still own").
		Equal("result."+vmSpec+"domain.devices.interfaces[0]", h.Get(harness.VMI, "web").Get("spec.domain.devices.interfaces[0]"))
	assert.False(t, h.Get(harness.DataVolume, "a").Has("metadata.ownerReferences"))
}

func TestVMManifestsWarnAsOptionsDo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	apply := func(metadata, spec string) *harness.Result {
		return h.Run("kubevirt_resource", "definition: {apiVersion: kubevirt.io/v1, kind: VirtualMachine, metadata: {name: web, "+metadata+"}, spec: {"+spec+"}}")
	}
	h.Create(`{apiVersion: instancetype.kubevirt.io/v1beta1, kind: VirtualMachinePreference, metadata: {name: windows},
		spec: {devices: {preferredTPM: {persistent: true}}}}`)
	const preference = "preference: {kind: VirtualMachinePreference, name: windows}"
	apply("annotations: {mine: a, restore.kubevirt.io/lastRestoreUID: a}", "runStrategy: Halted, "+preference+
		", template: {spec: {domain: {memory: {guest: 1Gi}, devices: {rng: null}}}}").Changed().Warned("spec.template.spec.domain.devices.rng is null")

	h.Run("kubevirt_resource", `definition: {apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: bare},
		spec: {domain: {memory: {guest: 1Gi}, devices: {tpm: null}}}}`, harness.Check).Changed().Warned("spec.domain.devices.tpm is null")

	apply("annotations: null", "preference: null").Changed().Warned("no longer has its persistent TPM")
	annotations := h.Get(harness.VM, "web").Map("metadata.annotations")
	assert.Contains(t, annotations, "restore.kubevirt.io/lastRestoreUID")
	assert.NotContains(t, annotations, "mine")

	vmRun(h, "state: patched, "+preference).Changed().NoWarnings()
	vmRun(h, "state: patched, spec: {domain: {devices: {tpm: {}}}}").Changed().Warned("no longer has its persistent TPM")
}

func TestVMFromATemplate(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	least := harness.As(h.LeastPrivileged(vmModule))
	h.Create(`
		apiVersion: template.openshift.io/v1
		kind: Template
		metadata: {name: linux}
		parameters: [{name: NAME, generate: expression, from: "[a-z]{8}"}, {name: PASSWORD, generate: expression, from: "made[a-z]{16}"}, {name: SIZE, required: true}]
		objects:
		  - kind: VirtualMachine
		    metadata: {name: "${NAME}"}
		    spec:
		      running: false
		      dataVolumeTemplates: [{metadata: {name: "${NAME}"}, spec: {source: {http: {url: "http://example.org/a"}}, storage: {resources: {requests: {storage: "${SIZE}"}}}}}]
		      template:
		        spec:
		          domain: {cpu: {cores: 2}, memory: {guest: 2Gi}}
		          volumes: [{name: root, dataVolume: {name: "${NAME}"}}, {name: setup, cloudInitNoCloud: {userData: "#cloud-config\npassword: ${PASSWORD}"}}]`)

	vmRun(h, "template: linux, template_parameters: {SIZ: 1Gi}", least).Failed("no parameter SIZ (did you mean SIZE?)", "parameter SIZE is required")
	vmRun(h, "template: other").Failed("template other not found", "Template openshift/other")
	vmRun(h, "template: other/linux", least).Failed("templates")

	runs := h.FourRuns(vmModule, "{name: web, template: linux, template_parameters: {SIZE: 1Gi, PASSWORD: ''}, vcpus: 4, memory: 1Gi}", least)
	runs.Real.Equal("result.spec.running", false).Equal("result.spec.dataVolumeTemplates[0].metadata.name", "web").
		Equal("result."+vmSpec+"domain.cpu", harness.Args{"sockets": 2, "cores": 2}).Equal("result."+vmSpec+"domain.memory.guest", "1Gi").
		NoWarnings().Hides("password: made")
	runs.Again.NoWarnings()
	assert.Regexp(t, "password: made[a-z]{16}$", h.Get(harness.VM, "web").Text(vmSpec+"volumes[1].cloudInitNoCloud.userData"))
	vmRun(h, "template: linux, template_parameters: {SIZE: 1Gi, PASSWORD: hunter2-hunter2}").Unchanged().Warned("gives for PASSWORD;").Hides("hunter2")

	h.FourRuns("kubevirt_fleet", `{vms: [one, {name: two, state: started, instancetype: {name: u1.small}, template_parameters: {SIZE: ""}}],
		vm_defaults: {template: linux, template_parameters: {SIZE: 1Gi}, datavolumes: [{name: "{vm}-data", source: {blank: {}}, pvc: {storage: 1Gi}}]}}`)
	one, two := h.Get(harness.VM, "one"), h.Get(harness.VM, "two")
	assert.Equal(t, []string{"root", "setup", "one-data"}, one.Texts(vmSpec+"domain.devices.disks[*].name"))
	assert.Equal(t, []string{"two", "two-data"}, two.Texts("spec.dataVolumeTemplates[*].metadata.name"))
	assert.True(t, two.Bool("status.ready"))
	assert.NotEqual(t, one.Get(vmSpec+"volumes[1]"), two.Get(vmSpec+"volumes[1]"))
}

func TestVMIsResizedLive(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, `wait: true, vcpus: 1, memory: 1Gi, interfaces: [{name: default, masquerade: {}, network: {pod: {}}}],
		disks: [{name: root, volume: {containerDisk: {image: a}}}]`).Changed()
	before := h.Get(harness.VMI, "web")

	vmRun(h, "state: patched, wait: true, vcpus: 2, guest_memory: 2Gi").Changed().Equal("pending_changes[*].needs", []string{"migration", "migration"})
	vmRun(h, "state: patched, wait: true, vcpus: 2, guest_memory: 2Gi, migrate_if_required: true").Changed().Equal("pending_changes", []any{})
	after := h.Get(harness.VMI, "web")
	assert.Equal(t, before.Text("metadata.uid"), after.Text("metadata.uid"))
	assert.Equal(t, 2, after.Int("status.currentCPUTopology.sockets"))
	assert.Equal(t, "2Gi", after.Text("status.memory.guestCurrent"))
}

func TestVMWithoutMemoryIsOnlyMadeStopped(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, "cpu_cores: 1").Failed("not found", "no VM starts without memory").Equal("changed", false)
	vmRun(h, "cpu_cores: 1, state: stopped").Changed().Warned("it has no memory")
	vmRun(h, "state: started, wait: true, stuck_timeout: 1").Failed("FailedCreate", "memory")
}

func TestVMCheckModeFindsAnUnknownNetworkName(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const task = "{name: web, memory: 64Mi, disks: [{name: root, volume: {containerDisk: {image: fedora}}}], wait: true, network_name: %s}"
	h.Run(vmModule, fmt.Sprintf(task, "office"), harness.Check).Failed("no network office", "its networks are: default")
	h.FourRuns(vmModule, fmt.Sprintf(task, "default"))
	h.Run(vmModule, fmt.Sprintf(task, "office"), harness.Check).Failed("no network office")
	h.Run(vmModule, fmt.Sprintf(task, "office")).Failed("no network office")
}
