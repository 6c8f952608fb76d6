package e2e

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// vmWaiting starts kubevirt_vm in the background, and returns once it has had to wait for something.
func vmWaiting(h *harness.Harness, args any) *harness.Task {
	proxy := h.Proxy()
	task := h.Start(vmModule, args, harness.Through(proxy))
	h.Eventually("the task to wait", func() bool { return len(proxy.Requests().Matching(faultproxy.Watch, "")) > 0 })
	return task
}

// vmAction sends a power action as somebody else would.
func vmAction(t *testing.T, h *harness.Harness, action string, body any) {
	t.Helper()
	code, reply := h.Request("PUT", "/apis/subresources.kubevirt.io/v1/namespaces/$NS/virtualmachines/web/"+action, body)
	assert.Equal(t, 202, code, reply)
}

func vmStatusIs(result *harness.Result, status string) *harness.Result {
	return result.Equal("result.status.printableStatus", status)
}

// vmStatusAfter returns the status in which a power state leaves a VM.
func vmStatusAfter(state string) string {
	return cmp.Or(map[string]string{"stopped": "Stopped", "paused": "Paused"}[state], "Running")
}

func TestVMPowerUnderEveryStrategy(t *testing.T) {
	t.Parallel()
	for strategy, whenStopped := range map[string]string{"Always": "Halted", "Manual": "Manual", "RerunOnFailure": "RerunOnFailure"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			vmUp(h, strategy)
			template := h.Get(harness.VM, "web").Get("spec.template")
			reach := func(state string) *harness.Result {
				runs := h.FourRuns(vmModule, "{name: web, wait: true, state: "+state+"}")
				assert.Equal(t, runs.Real.Get("diff"), runs.Check.Get("diff"))
				return vmStatusIs(runs.Real, vmStatusAfter(state)).Equal("result.spec.template", template).NoWarnings()
			}

			reach("stopped").Equal("result.spec.runStrategy", whenStopped).Equal("ip_address", "").
				Equal("diff.before.power", "running").Equal("diff.after.power", "stopped")
			assert.Nil(t, h.Find(harness.VMI, "web"))
			// A start is the same request whether or not it pauses, and what follows it does not depend on the strategy.
			if strategy != "Always" {
				reach("started").Equal("result.spec.runStrategy", strategy).Equal("result.status.ready", true)
				return
			}
			reach("paused").Equal("result.spec.runStrategy", strategy)
			reach("started").Equal("result.status.ready", true).Equal("diff.before.power", "paused")
			reach("paused")

			vmStatusIs(vmRun(h, "labels: {a: b}, wait: true").Changed(), "Paused")
			vmRun(h, "run_strategy: Always, wait: true").Failed("it is paused", "state: started")
			vmStatusIs(vmRun(h, "state: rebooted, wait: true").Changed(), "Running")
			assert.Equal(t, "1", h.Get(harness.VMI, "web").Text("metadata.annotations["+vmKnob+"soft-reboots]"))
			vmStatusIs(vmRun(h, "state: paused").Changed(), "Paused")
		})
	}
}

func TestVMRunningFieldIsNeverConverted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	// Without its instancetype the VM never boots, which this test has no need of.
	vmRun(h, "instancetype: {name: nowhere}, disks: [{name: root, volume: {containerDisk: {image: a}}}]").Changed().NoWarnings()
	vmRun(h, "state: stopped").Changed().Equal("result.spec.running", false)
	vmRun(h, "labels: {a: b}").Changed().NoWarnings()
	vmRun(h, "state: started").Changed().Equal("result.spec.running", true)
	vmRun(h, "running: false").Changed().Equal("result.spec.running", false).Warned("spec.running is deprecated")
	vmRun(h, "hostname: a").Changed().Equal("result.spec.running", true).Equal("result.spec.runStrategy", nil)
	vmRun(h, "run_strategy: Manual").Changed().Equal("result.spec.running", nil)
	vmRun(h, "running: true").Changed().Equal("result.spec.runStrategy", nil)
}

func TestVMRestartWaitsForTheNewInstance(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	old := vmUp(h, "Always").Text("metadata.uid")
	proxy := h.Proxy()
	vmRun(h, "state: restarted", harness.Check, harness.Diff, harness.Through(proxy)).Changed().Equal("diff.after.power", "restarted")
	vmRun(h, "state: rebooted", harness.Check, harness.Through(proxy)).Changed()
	assert.Empty(t, proxy.Requests().Matching("", vmActions))

	vmSteer(h, harness.VM, "stop-delay", "hold")
	vmRun(h, "state: restarted, wait: true, wait_timeout: 1").Failed("timed out", "old VMI").Equal("changed", true)
	joining := vmWaiting(h, "{name: web, state: restarted, wait: true}")
	vmSteer(h, harness.VM, "stop-delay", nil)
	result := joining.Result().Changed().Equal("result.status.ready", true)

	vmi := h.Get(harness.VMI, "web")
	assert.NotEqual(t, old, vmi.Text("metadata.uid"))
	result.Equal("ip_address", vmi.Text("status.interfaces[0].ipAddress"))
}

func TestVMStartedWhileStopping(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"Always", "Manual"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			old := vmUp(h, strategy).Text("metadata.uid")
			vmSteer(h, harness.VM, "stop-delay", "hold")
			vmRun(h, "state: stopped").Changed()
			vmRun(h, "state: stopped").Unchanged()
			vmRun(h, "state: started", harness.Check).Changed()

			task := vmWaiting(h, "{name: web, state: started, wait: true}")
			vmSteer(h, harness.VM, "stop-delay", nil)
			task.Result().Changed().Equal("result.status.ready", true)
			assert.NotEqual(t, old, h.Get(harness.VMI, "web").Text("metadata.uid"))
		})
	}
}

func TestVMStartedAfterTheGuestEnded(t *testing.T) {
	t.Parallel()
	for strategy, state := range map[string]string{"Manual": "started", "RerunOnFailure": "restarted", "Once": "started"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			vmUp(h, strategy)
			vmSteer(h, harness.VMI, "guest", "poweroff")
			h.WaitFor(harness.VM, "web", "status.printableStatus", "Stopped")
			vmRun(h, "state: stopped, wait: true").Unchanged()
			h.Run(vmModule, vmTask(h, "wait: true, run_strategy: "+strategy)).Unchanged()

			started := vmRun(h, "wait: true, state: "+state)
			if strategy == "Once" {
				started.Failed("Succeeded", "Once does not start it again").Equal("changed", false)
			} else {
				started.Changed().Equal("result.status.ready", true)
			}
		})
	}
}

func TestVMStoppedWaitsWhileStopping(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmUp(h, "Always")
	vmSteer(h, harness.VM, "stop-delay", "hold")
	vmAction(t, h, "stop", nil)

	vmRun(h, "state: stopped, wait: true, wait_timeout: 1").Failed("timed out", "still shutting down").Equal("changed", false)
	proxy := h.Proxy()
	vmRun(h, "state: stopped, grace_period_seconds: 0, wait: true", harness.Through(proxy)).Changed()
	assert.JSONEq(t, `{"gracePeriod": 0}`, string(proxy.Requests().Matching("PUT", "/stop")[0].Body))
	assert.Nil(t, h.Find(harness.VMI, "web"))
}

func TestVMStoppedInTheMiddleOfARestartStaysDown(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ strategy, options, after string }{
		"Always":        {"Always", "state: stopped", "Halted"},
		"by run option": {"Always", "run_strategy: Halted", "Halted"},
		"Manual":        {"Manual", "state: stopped", "Manual"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			vmUp(h, c.strategy)
			vmSteer(h, harness.VM, "stop-delay", "hold")
			vmAction(t, h, "restart", nil)
			vmRun(h, c.options, harness.Check).Changed()

			task := vmWaiting(h, "{name: web, wait: true, "+c.options+"}")
			vmSteer(h, harness.VM, "stop-delay", nil)
			vmStatusIs(task.Result().Changed(), "Stopped")

			vm := h.Get(harness.VM, "web")
			assert.Equal(t, c.after, vm.Text("spec.runStrategy"))
			assert.Empty(t, vm.List("status.stateChangeRequests"))
			assert.Nil(t, h.Find(harness.VMI, "web"))
		})
	}
}

func TestVMOnlyADescriptionStartsAStoppedOne(t *testing.T) {
	t.Parallel()
	for strategy, after := range map[string]string{"Halted": "Always", "Manual": "Manual"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			vmStatusIs(h.Run(vmModule, vmTask(h, "wait: true, run_strategy: "+strategy)).Changed(), "Stopped")

			for _, options := range []string{"labels: {a: b}", "cpu_cores: 2, keep_power: true"} {
				vmStatusIs(vmRun(h, options+", wait: true").Changed().NoWarnings(), "Stopped").Equal("result.spec.runStrategy", strategy)
			}
			vmRun(h, "wait_for: ip").Failed("it is stopped", "state: started")

			runs := h.FourRuns(vmModule, vmTask(h, "wait: true"))
			runs.Check.Warned("keep_power")
			vmStatusIs(runs.Real, "Running").Warned("keep_power").Equal("result.spec.runStrategy", after)
			runs.Again.NoWarnings()
		})
	}
}

func TestVMRestartRequired(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	old := vmUp(h, "Always").Text("metadata.uid")

	live := h.FourRuns(vmModule, "{name: web, spec: {tolerations: [{key: a, operator: Exists}]}, restart_if_required: true}")
	live.Check.Equal("restart_required", false)
	live.Real.Equal("restart_required", false).NoWarnings()

	staged := h.FourRuns(vmModule, "{name: web, cpu_cores: 2}")
	for _, run := range []*harness.Result{staged.Check, staged.Real, staged.Again} {
		run.Equal("restart_required", true).Warned("only after a restart", "restart_if_required")
	}
	assert.Equal(t, old, h.Get(harness.VMI, "web").Text("metadata.uid"))

	h.FourRuns(vmModule, "{name: web, cpu_cores: 3, restart_if_required: true, wait: true}").Real.Equal("restart_required", false).NoWarnings()
	assert.Equal(t, 3, h.Get(harness.VMI, "web").Int("spec.domain.cpu.cores"))

	// KubeVirt is silent about this edit until the disk is filled, so the task must not go by its word.
	proxy := h.Proxy()
	vmRun(h, "datavolumes: [{name: more, source: {blank: {}}, pvc: {storage: 1Gi}}]", harness.Through(proxy)).Changed().Equal("restart_required", true)
	assert.Empty(t, proxy.Requests().Matching(faultproxy.Watch, ""))

	vmRun(h, "instancetype: {name: nowhere}").Changed().Warned("cannot apply its spec", "nowhere")
}
