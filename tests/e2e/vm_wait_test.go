package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestVMWaitFailsEarlyWithTheCause(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const crashes = "annotations: {" + vmKnob + "crash-on-boot: 'true'}, memory: 1Gi"
	for name, c := range map[string]struct {
		options string
		causes  []string
	}{
		"bad image":            {"memory: 1Gi, disks: [{name: root, volume: {containerDisk: {image: example.org/missing}}}]", []string{"Image", "example.org/missing"}},
		"missing PVC":          {"memory: 1Gi, disks: [{name: root, volume: {persistentVolumeClaim: {claimName: nowhere}}}]", []string{"FailedPvcNotFound", "nowhere"}},
		"missing instancetype": {"instancetype: {name: nowhere}", []string{"FailedFindInstancetype", "nowhere"}},
		"failing import": {
			"memory: 1Gi, datavolumes: [{name: root, source: {http: {url: 'http://example.org/missing.img'}}, pvc: {storage: 1Gi}}]",
			[]string{"DataVolume root", "404"},
		},
		"crash loop":          {crashes, []string{"CrashLoopBackOff"}},
		"crash, under Manual": {crashes + ", run_strategy: Manual, state: started", []string{"was started, but has stopped again", "failed"}},
		"crash, under Once":   {crashes + ", run_strategy: Once", []string{"ended as Failed"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := h.For(t)
			// Messages quote the VM's name, so it must not hold the words of a cause.
			machine := "vm-" + strings.ToLower(rand.Text()[:6])
			run := func(options string) *harness.Result {
				return h.Run(vmModule, "{name: "+machine+", wait: true, wait_timeout: 100, "+options+"}")
			}
			failed := run("stuck_timeout: 1, "+c.options).Failed(c.causes...).Equal("changed", true).Equal("result.metadata.name", machine)
			assert.NotContains(t, failed.Msg(), "timed out")

			if failed.Bool("result.spec.running") {
				run("state: started, stuck_timeout: 1").Failed(c.causes...).Equal("changed", false)
				run("state: stopped").Changed()
			}
		})
	}
}

func TestEveryWaitNamesACauseThatOnlyThePodShows(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const template = `{metadata: {labels: {a: b}}, spec: {domain: {memory: {guest: 128Mi}, devices: {}}, volumes: [{name: settings, configMap: {name: nowhere}}]}}`
	vmRun(h, "run_strategy: Always, definition: {spec: {template: "+template+"}}").Changed()
	const waits = ", wait: true, wait_timeout: 100, stuck_timeout: 1}"
	var tasks []*harness.Task
	for _, c := range [][2]string{
		{vmModule, "{name: web"},
		{"kubevirt_fleet", "{vms: [web]"},
		{"kubevirt_vm_info", "{name: web"},
		{"vmi_info", "{name: web"},
		{"kubevirt_resource_info", "{kind: VirtualMachine, name: web"},
		{resourceModule, "{kind: VirtualMachine, name: web, state: patched"},
		{resourceModule, "{kind: VirtualMachineInstanceReplicaSet, name: set, definition: {spec: {selector: {matchLabels: {a: b}}, template: " + template + "}}"},
	} {
		tasks = append(tasks, h.Start(c[0], c[1]+waits))
	}
	for _, task := range tasks {
		assert.NotContains(t, task.Result().Failed(`configmap "nowhere" not found`).Msg(), "timed out")
	}
}

func TestVMWantOfCapacityIsNamedAtTheTimeout(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmRun(h, "memory: 1Gi, spec: {nodeSelector: {zone: nowhere}}").Changed()
	h.WaitFor(harness.VM, "web", "status.printableStatus", "ErrorUnschedulable")
	vmRun(h, "wait: true, wait_timeout: 2, stuck_timeout: 1").Failed("timed out after 2 s", "cannot be scheduled")
}

func TestVMWaitTargets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(vmModule, vmTask(h, "wait: true, annotations: {"+vmKnob+"addresses: 'fe80::1', "+vmKnob+"agent-delay: hold}")).Changed().Equal("ip_address", "")

	vmRun(h, "wait_for: ip, wait_timeout: 0").Failed("IP address", "only link-local")
	vmRun(h, "wait_for: agent, wait_timeout: 0").Failed("no guest agent")
	vmRun(h, "wait_condition: {type: AgentConnected}, wait_timeout: 0").Failed("no AgentConnected condition")

	address, agent := vmWaiting(h, "{name: web, wait_for: ip}"), vmWaiting(h, "{name: web, wait_for: agent}")
	vmSteer(h, harness.VM, "addresses", "fe80::1,192.0.2.7,2001:db8::7")
	vmSteer(h, harness.VM, "agent-delay", "0s")
	address.Result().Unchanged().Equal("ip_address", "192.0.2.7").Equal("ip_addresses", []string{"192.0.2.7", "2001:db8::7"})
	agent.Result().Unchanged()
	vmRun(h, "wait_condition: {type: AgentConnected}").Unchanged()

	vmRun(h, "running: false, wait_condition: {type: Ready, status: false, reason: VMINotExists}").Changed()
	assert.Nil(t, h.Find(harness.VMI, "web"))
}

func TestVMDeletedDuringAWait(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	task := vmWaiting(h, vmTask(h, "wait: true, annotations: {"+vmKnob+"start-delay: hold}"))
	h.Delete(harness.VM, "web")
	task.Result().Failed("deleted").Equal("changed", true).Equal("result.metadata.name", "web")
}

func TestVMUnderItsDocumentedRole(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	as := harness.As(h.LeastPrivileged(vmModule))

	assert.NotEmpty(t, h.Run(vmModule, vmTask(h, "wait_for: ip"), as).Changed().Text("ip_address"))
	h.Run(vmModule, vmTask(h, "force: true, cpu_cores: 2"), as).Changed().Equal("restart_required", true)
	for _, state := range []string{"restarted", "paused", "rebooted", "stopped"} {
		vmRun(h, "wait: true, state: "+state, as).Changed()
	}
	vmRun(h, "state: started", as).Changed()
	vmRun(h, "wait: true, state: absent", as).Changed()
}

// kubevirt.core gets by with these permissions.
func TestVMWithRightsOnVirtualMachinesAlone(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := h.ServiceAccount(harness.Allow("kubevirt.io", "virtualmachines", "get create patch"))
	as := harness.As(account)
	const waiting = "wait: true, wait_sleep: 0, "

	created := h.Run(vmModule, vmTask(h, waiting+"running: true"), as).Changed().Equal("result.status.ready", true)
	assert.NotContains(t, created.Object, "ip_address")
	vmRun(h, "cpu_cores: 2", as).Changed().Equal("restart_required", true)
	vmRun(h, "wait_for: ip", as).Failed("wait_for: ip", "virtualmachineinstances")
	vmStatusIs(vmRun(h, waiting+"run_strategy: Halted", as).Changed(), "Stopped")
	vmRun(h, "state: started", as).Failed("virtualmachines/start", "403").Equal("changed", false)

	account.Grant(h.Namespace, harness.Allow("subresources.kubevirt.io", "virtualmachines/start virtualmachines/restart", "update"))
	vmStatusIs(vmRun(h, waiting+"state: started", as).Changed(), "Running")
	old := h.Get(harness.VMI, "web").Text("metadata.uid")
	vmStatusIs(vmRun(h, waiting+"state: restarted", as).Changed(), "Running")
	assert.NotEqual(t, old, h.Get(harness.VMI, "web").Text("metadata.uid"))
}
