package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// plantWorker creates a running VM, labelled app=workers, with the simulator's knobs as annotations.
func plantWorker(h *harness.Harness, name, image, knobs string) {
	h.Create(fmt.Sprintf(`
		apiVersion: kubevirt.io/v1
		kind: VirtualMachine
		metadata: {name: %[1]s, labels: {app: workers}, annotations: {%[3]s}}
		spec:
		  runStrategy: Always
		  template:
		    metadata: {labels: {app: workers}}
		    spec:
		      domain: {memory: {guest: 128Mi}, devices: {}}
		      volumes:
		        - {name: root, containerDisk: {image: %[2]s}}
		        - {name: init, cloudInitNoCloud: {userData: "#cloud-config\npassword: kept"}}`, name, image, knobs))
}

func releaseKnob(h *harness.Harness, vm, knob string) {
	h.Patch(harness.VM, vm, `metadata: {annotations: {sandbox.virtgo.kubevirt/`+knob+`: null}}`)
}

// watching starts a module and returns once it has had to watch, which shows that its goal was not reached yet.
func watching(h *harness.Harness, module string, args any) *harness.Task {
	proxy := h.Proxy()
	task := h.Start(module, args, harness.Through(proxy))
	h.Eventually("the module to watch", func() bool { return len(proxy.Requests().Matching(faultproxy.Watch, "")) > 0 })
	return task
}

func TestInfoModulesFindObjects(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	unique := h.Namespace
	for _, name := range []string{"one", unique} {
		plantWorker(h, name, "fedora", "")
		h.WaitFor(harness.VM, name, "status.ready", true)
	}

	for _, module := range []string{"vmi_info", "kubevirt_vmi_info", "kubevirt_vm_info"} {
		t.Run(module, func(t *testing.T) {
			h := h.For(t)
			const names = "resources[*].metadata.name"
			proxy := h.Proxy()
			one := h.Run(module, `name: one`, harness.Through(proxy), harness.Check).Unchanged().NoWarnings()
			one.Equal("api_found", true).Equal(names, []string{"one"}).Equal("resources[0].metadata.managedFields", nil)
			one.Output.Shows("password: kept")
			assert.Len(t, proxy.Requests(), 1)

			assert.ElementsMatch(t, []string{"one", unique}, h.Run(module, `label_selectors: "app in (workers,others)"`).OK().Texts(names))
			h.Run(module, `field_selectors: [metadata.name!=one]`).Equal(names, []string{unique})
			h.Run(module, `{name: $NS, namespace: null}`).Equal(names, []string{unique})
			h.Run(module, `{name: one, label_selectors: [app=other]}`).Unchanged().Equal("resources", []string{})
			h.Run(module, `name: nobody`).Unchanged().Equal("api_found", true).Equal("resources", []string{})
			h.Run(module, `{name: one, hidden_fields: [status]}`).Equal("resources[0].status", nil).Output.Shows("managedFields")

			h.Run(module, `label_selectors: ["a b c"]`).Failed("cannot list", "a b c")
			h.Run(module, `field_selectors: [status.phase=Running]`).Failed("status.phase")
			h.Run(module, `name: one`, harness.As(h.ServiceAccount())).Failed("403", "get", h.Namespace)
			h.Run(module, `api_version: kubevirt.io/v9`).Unchanged().Equal("api_found", false).Equal("resources", []string{}).Warned("kubevirt.io/v9")
			h.Run(module, `{api_version: kubevirt.io/v9, wait: true}`).Failed("does not serve").Equal("api_found", false)
			h.Run(module, `{name: nobody, wait: true, wait_timeout: 0}`).Failed("timed out", "nothing matches")
			h.Run(module, `{wait_count: 2, wait: false}`).Failed("wait_count", "wait is false")
		})
	}
}

func TestInfoWaitsForACountWhateverTheOthersDo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantWorker(h, "first", "fedora", "")
	plantWorker(h, "broken", "missing", "")
	instances := watching(h, "vmi_info", `{label_selectors: [app=workers], wait_count: 2}`)
	machines := watching(h, "kubevirt_vm_info", `{label_selectors: [app=workers], wait_count: 2}`)
	plantWorker(h, "second", "fedora", "")

	instances.Result().Unchanged().Equal("resources[2].status.phase", "Running")
	machines.Result().Unchanged().Equal("resources[2].status.ready", true)

	for _, module := range []string{"vmi_info", "kubevirt_vm_info"} {
		failed := h.Run(module, `{wait: true, stuck_timeout: 1}`).Failed("stuck", "2 of the 3", "/broken", "Pull")
		assert.Len(t, failed.List("resources"), 3)
	}
}

func TestVMIInfoWaitsForAnAddressAnAgentOrACondition(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantWorker(h, "web", "fedora", `sandbox.virtgo.kubevirt/addresses: "fe80::1", sandbox.virtgo.kubevirt/agent-delay: hold`)
	h.Run("vmi_info", `{name: web, wait_for: ready, guest_info: true}`).Unchanged().Equal("guest_info", []string{})
	h.WaitFor(harness.VMI, "web", "status.interfaces[0].ipAddress", "fe80::1")
	h.Run("vmi_info", `{name: web, wait_for: ip, wait_timeout: 0}`).Failed("only link-local")

	address := watching(h, "vmi_info", `{name: web, wait_for: ip}`)
	agent := watching(h, "vmi_info", `{name: web, wait_for: agent, guest_info: true}`)
	condition := watching(h, "vmi_info", `{name: web, wait_condition: {type: AgentConnected, status: true}}`)
	releaseKnob(h, "web", "addresses")
	releaseKnob(h, "web", "agent-delay")

	assert.NotContains(t, address.Result().Unchanged().Text("resources[0].status.interfaces[0].ipAddress"), "fe80")
	condition.Result().Unchanged().Equal("resources[0].status.conditions[type=AgentConnected].status", "True")
	guest := agent.Result().Unchanged().Equal("guest_info[*].name", []string{"web"}).Map("guest_info[0]")
	assert.NotEmpty(t, guest.Text("os.id"))
	assert.NotEmpty(t, guest.Text("users[0].userName"))
	assert.NotEmpty(t, guest.Text("filesystems[0].mountPoint"))
}

func TestVMInfoWaitsForAStop(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantWorker(h, "web", "fedora", "")
	stopped := watching(h, "kubevirt_vm_info", `{name: web, running: false, wait: true}`)
	h.WaitFor(harness.VM, "web", "status.ready", true)
	h.Patch(harness.VM, "web", `spec: {runStrategy: Halted}`)

	stopped.Result().Unchanged().Equal("resources[0].status.conditions[type=Ready].reason", "VMINotExists")
	h.Run("kubevirt_vm_info", `running: true`).Warned("does not filter")
}

func TestInfoModulesUnderTheirLeastRoles(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantWorker(h, "web", "fedora", "")

	h.Run("vmi_info", `{wait_for: agent, guest_info: true}`, harness.As(h.LeastPrivileged("vmi_info"))).Equal("guest_info[0].name", "web")
	h.Run("kubevirt_vm_info", `wait: true`, harness.As(h.LeastPrivileged("kubevirt_vm_info"))).Equal("resources[0].status.ready", true)
	onlyGet := h.ServiceAccount(harness.Allow("kubevirt.io", "virtualmachineinstances", "get"))
	h.Run("vmi_info", `{name: web, wait: true}`, harness.As(onlyGet)).Equal("resources[0].status.phase", "Running")
	h.Run("vmi_info", `{name: web, guest_info: true}`, harness.As(onlyGet)).Failed("guestosinfo", "403")
}

func TestAPipelinePodWaitsForInstances(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for _, name := range []string{"a", "b", "c"} {
		plantWorker(h, name, "fedora", "")
	}
	const example = "examples/wait-for-instances.yml"
	namespace := harness.Vars(`vm_namespace: $NS`)

	h.Playbook(example, namespace, harness.InPod(h.LeastPrivileged("vmi_info")), harness.On(harness.Oldest)).OK().Shows("Found a, b, c")
	powerless := h.ServiceAccount()
	h.Playbook(example, namespace, harness.InPod(powerless)).Failed(powerless.Name, "cannot list", "virtualmachineinstances")
}
