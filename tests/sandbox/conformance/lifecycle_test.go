package conformance

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

var booting = []string{"Starting/VMIConditionMissing", "Starting/GuestNotRunning", "Running/GuestNotRunning", "Running ready"}

func thenBoot(states ...string) []string { return slices.Concat(states, booting) }

func TestPowerSequences(t *testing.T) {
	c := newCluster(t)
	c.run("a whole life", func(c cluster, name string) {
		vm := c.expect(c.create(name, strategy("Always")), thenBoot("Stopped", "Stopped/VMINotExists")...)
		first := c.get(c.virt(vmis, name))

		c.act(vms, name, "restart", "")
		vm = c.expect(vm, thenBoot("Running ready +Stop +Start", "Stopping ready +Stop +Start", "Stopping/PodTerminating +Stop +Start",
			"Stopped/PodTerminating +Stop +Start", "Stopped/VMINotExists +Start")...)
		assert.NotEqual(c.t, first.text("metadata.uid"), c.get(c.virt(vmis, name)).text("metadata.uid"))

		c.act(vmis, name, "pause", "")
		vm = c.expect(vm, "Paused ready", "Paused/ReadinessGatesNotReady")
		assert.Equal(c.t, "PausedByUser", vm.text("status.conditions.Paused.reason"))
		c.act(vmis, name, "unpause", "")
		vm = c.expect(vm, "Running/ReadinessGatesNotReady", "Running ready")

		c.act(vms, name, "stop", "")
		vm = c.expect(vm, "Stopping ready", "Stopping/PodTerminating", "Stopped/PodTerminating", "Stopped/VMINotExists")
		assert.Equal(c.t, "Halted", vm.text("spec.runStrategy"))
		assert.Equal(c.t, "True", vm.text("status.conditions.LiveMigratable.status"), "conditions outlive the VMI")

		c.act(vms, name, "start", "")
		vm = c.expect(vm, booting...)
		c.must(http.MethodDelete, c.virt(vms, name), "")
		c.expect(vm, "Terminating ready", "Terminating/PodTerminating", "gone")
		assert.Equal(c.t, http.StatusNotFound, c.send(http.MethodGet, c.virt(vmis, name), "").code)
	})

	c.run("start paused", func(c cluster, name string) {
		c.create(name, "spec: {running: false, runStrategy: null}")
		vm := c.awaitState(name, "Stopped/VMINotExists")
		c.act(vms, name, "start", "paused: true")
		vm = c.expect(vm, "Stopped/VMINotExists +Start", "Starting/VMIConditionMissing", "Starting/GuestNotRunning",
			"Paused/GuestNotRunning", "Paused ready", "Paused/ReadinessGatesNotReady")
		assert.Equal(c.t, "true", vm.text("spec.running"))
	})

	c.run("readiness probe", func(c cluster, name string) {
		c.create(name, strategy("Always"), spec("readinessProbe: {initialDelaySeconds: 3600, tcpSocket: {port: 22}}"))
		c.awaitState(name, "Running/ContainersNotReady")
	})

	c.run("a queued Start beats Halted", func(c cluster, name string) {
		c.inState(name, "Always", "restarting")
		c.act(vms, name, "stop", "")
		assert.Equal(c.t, "Halted", c.patch(vms, name, turn("stop-delay", "null")).text("spec.runStrategy"))
		assert.Equal(c.t, "Always", c.awaitState(name, "Running ready").text("spec.runStrategy"))
	})

	c.run("stop replaces the queue", func(c cluster, name string) {
		c.inState(name, "Manual", "restarting")
		c.act(vms, name, "stop", "gracePeriod: 0")
		assert.Equal(c.t, "Manual", c.awaitState(name, "Stopped/VMINotExists").text("spec.runStrategy"))
	})

	c.run("orphaned", func(c cluster, name string) {
		c.start(name)
		c.must(http.MethodDelete, c.virt(vms, name), "propagationPolicy: Orphan")
		c.await(c.virt(vms, name), "code", "404")
		assert.Equal(c.t, "Running", c.get(c.virt(vmis, name)).text("status.phase"))
		c.must(http.MethodDelete, c.virt(vmis, name), "")
		c.await(c.virt(vmis, name), "code", "404")
	})
}

func TestGuestEnds(t *testing.T) {
	c := newCluster(t)
	stays := []string{"Stopped ready", "Stopped/GuestNotRunning", "Stopped/PodTerminating"}
	for _, row := range []struct {
		strategy, event string
		want            []string
	}{
		{"Always", "poweroff", thenBoot("Stopped ready", "Stopped/PodTerminating", "Stopped/VMINotExists")},
		{"RerunOnFailure", "poweroff", []string{"Stopped ready", "Stopped/PodTerminating", "Stopped/VMINotExists"}},
		{"RerunOnFailure", "crash", thenBoot("Running ready +Start", "Stopped ready +Start", "Stopped/PodTerminating +Start", "Stopped/VMINotExists +Start")},
		{"Manual", "crash", stays},
		{"Once", "poweroff", stays},
	} {
		c.run(row.strategy+" "+row.event, func(c cluster, name string) {
			c.start(name, strategy(row.strategy))
			vm := c.get(c.virt(vms, name))
			c.patch(vmis, name, turn("guest", row.event))
			c.expect(vm, row.want...)
		})
	}
}

func TestFailures(t *testing.T) {
	c := newCluster(t)
	const noRoom = "0/2 nodes are available: "
	for title, tc := range map[string]struct{ patch, state, condition, reason, message string }{
		"missing claim": {spec("volumes: [{name: root, persistentVolumeClaim: {claimName: nope}}]"),
			"ErrorPvcNotFound/PodNotExists", "Synchronized", "FailedPvcNotFound", "PVC " + c.namespace + "/nope does not exist, waiting for it to appear"},
		"no node matches": {spec("nodeSelector: {disk: tape}"),
			"ErrorUnschedulable/GuestNotRunning", "PodScheduled", "Unschedulable", noRoom + "2 node(s) didn't match Pod's node affinity/selector."},
		"too much memory": {domain("memory: {guest: 100Ti}"),
			"ErrorUnschedulable/GuestNotRunning", "PodScheduled", "Unschedulable", noRoom + "2 Insufficient memory."},
		"missing image": {spec("volumes: [{name: root, containerDisk: {image: missing}}]"),
			"ImagePullBackOff/GuestNotRunning", "Synchronized", "ImagePullBackOff", `Back-off pulling image "missing"`},
		"missing instancetype": {"spec: {instancetype: {name: nope}}",
			"Stopped/VMINotExists", "Failure", "FailedFindInstancetype", `virtualmachineclusterinstancetypes.instancetype.kubevirt.io "nope" not found`},
		"no memory": {domain("memory: null"), "Stopped/VMINotExists", "Failure", "FailedCreate",
			`Failure while starting VMI: admission webhook "virtualmachineinstances-create-validator.kubevirt.io" denied the request: no memory requested`},
	} {
		c.run(title, func(c cluster, name string) {
			c.create(name, strategy("Always"), tc.patch)
			vm := c.awaitState(name, tc.state)
			assert.Equal(c.t, tc.reason, vm.text("status.conditions."+tc.condition+".reason"))
			assert.Contains(c.t, vm.text("status.conditions."+tc.condition+".message"), tc.message)
		})
	}

	c.run("an error shows during a stop", func(c cluster, name string) {
		c.create(name, strategy("Always"), spec("nodeSelector: {disk: tape}"))
		vm := c.awaitState(name, "ErrorUnschedulable/GuestNotRunning")
		c.act(vms, name, "stop", "")
		vm = c.expect(vm, "Stopping/GuestNotRunning", "ErrorUnschedulable/PodNotExists", "Stopped/VMINotExists")
		assert.Equal(c.t, "False", vm.text("status.conditions.PodScheduled.status"))
	})

	c.run("crash loop", func(c cluster, name string) {
		vm := c.expect(c.create(name, strategy("Always"), turn("crash-on-boot", `"true"`), turn("back-off", "hold")),
			"Stopped", "Stopped/VMINotExists", "Starting/VMIConditionMissing", "Starting/GuestNotRunning",
			"CrashLoopBackOff/GuestNotRunning", "CrashLoopBackOff/PodTerminating", "CrashLoopBackOff/VMINotExists")
		assert.Equal(c.t, "1", vm.text("status.startFailure.consecutiveFailCount"))
		c.act(vms, name, "stop", "")
		assert.Empty(c.t, c.awaitState(name, "Stopped/VMINotExists").text("status.startFailure"))
	})

	c.run("the instancetype appears", func(c cluster, name string) {
		c.create(name, strategy("Always"), domain("memory: null"), "spec: {instancetype: {name: later, kind: VirtualMachineInstancetype}}")
		c.await(c.virt(vms, name), "status.conditions.Failure.reason", "FailedFindInstancetype")
		c.must(http.MethodPost, c.path("instancetype.kubevirt.io/v1beta1", "virtualmachineinstancetypes"), `{
			apiVersion: instancetype.kubevirt.io/v1beta1, kind: VirtualMachineInstancetype,
			metadata: {name: later}, spec: {cpu: {guest: 1}, memory: {guest: 1Gi}}}`)
		assert.Empty(c.t, c.awaitState(name, "Running ready").text("status.conditions.Failure"))
	})
}

func TestEditsOfARunningVM(t *testing.T) {
	c := newCluster(t)
	const generic = "a non-live-updatable field was changed in the template spec"
	c.start("vm", domain("cpu: {sockets: 2}"))
	path := c.virt(vms, "vm")
	edit := func(patch string) object {
		return c.await(path, "status.desiredGeneration", c.patch(vms, "vm", patch).text("metadata.generation"))
	}
	caughtUp := func(vm object) bool { return vm.text("status.observedGeneration") == vm.text("metadata.generation") }

	for _, tc := range []struct{ patch, undo, restartFor string }{
		{"spec: {template: {metadata: {labels: {a: b}}}}", "spec: {template: {metadata: {labels: null}}}", ""},
		{spec("nodeSelector: {kubernetes.io/os: linux}"), spec("nodeSelector: null"), ""},
		{domain("cpu: {cores: 2}"), domain("cpu: {cores: null}"), generic},
		{domain("rebootPolicy: Terminate"), domain("rebootPolicy: null"), generic},
		{cloudInit("userData: x"), spec("volumes: [" + rootVolume + "]"), generic},
		{domain("cpu: {sockets: 1}"), domain("cpu: {sockets: 2}"), "Reduction of CPU socket count requires a restart"},
		{domain("cpu: {sockets: 9}"), domain("cpu: {sockets: 2}"), "CPU sockets updated in template spec to a value higher than what's available"},
		{domain("memory: {guest: 1Gi}"), domain("memory: {guest: 2Gi}"), "memory updated in template spec to a value lower than what the VM started with"},
	} {
		vm := edit(tc.patch)
		assert.Equal(t, tc.restartFor, vm.text("status.conditions.RestartRequired.message"), tc.patch)
		assert.Equal(t, "Running ready", state(vm), tc.patch)
		assert.False(t, caughtUp(vm), tc.patch)
		vm = edit(tc.undo)
		assert.Empty(t, vm.text("status.conditions.RestartRequired"), tc.undo)
		assert.True(t, caughtUp(vm), tc.undo)
	}

	assert.True(t, caughtUp(edit(strategy("Manual"))))
	edit(spec("tolerations: [{key: a, operator: Exists}], domain: {cpu: {sockets: 4}, memory: {guest: 3Gi}}"))
	vmi := c.await(c.virt(vmis, "vm"), "status.conditions.HotVCPUChange.status", "True")
	assert.Equal(t, []string{"a", "4", "3Gi"}, []string{vmi.text("spec.tolerations.0.key"), vmi.text("spec.domain.cpu.sockets"), vmi.text("spec.domain.memory.guest")})

	edit(spec("hostname: other"))
	c.act(vms, "vm", "restart", "")
	vm := c.awaitState("vm", "Running ready")
	assert.Empty(t, vm.text("status.conditions.RestartRequired"))
	assert.True(t, caughtUp(vm))
}
