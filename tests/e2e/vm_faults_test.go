package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// A pause takes the same path as the other actions and needs no boot, so most cases use it. Each leaves the VM running.
func TestVMActionsRideOutFaults(t *testing.T) {
	t.Parallel()
	harness.EachWay(t, vMActionsRideOutFaults)
}

func vMActionsRideOutFaults(t *testing.T, way func(*harness.Harness) *harness.Harness) {
	h := way(harness.New(t))
	vmUp(h, "Manual")
	pausing, cycling := []string{"paused", "started"}, []string{"stopped", "started"}
	for name, c := range map[string]struct {
		fault  faultproxy.Fault
		sends  int
		states []string
	}{
		"409":            {faultproxy.Status(409), 2, cycling},
		"429":            {faultproxy.RetryAfter(429, 0), 2, pausing},
		"500":            {faultproxy.Status(500), 2, pausing},
		"503":            {faultproxy.Status(503), 2, pausing},
		"reset":          {faultproxy.Reset(), 2, pausing},
		"lost reply":     {faultproxy.LoseReply(), 1, []string{"restarted", "stopped", "started"}},
		"504 afterwards": {faultproxy.Instead(faultproxy.Status(504)), 1, []string{"restarted"}},
	} {
		t.Run(name, func(t *testing.T) {
			h := h.For(t)
			for _, state := range c.states {
				old, proxy := h.Find(harness.VMI, "web").Text("metadata.uid"), h.Proxy()
				proxy.Inject(faultproxy.Rule{Path: vmActions}, c.fault)
				vmStatusIs(vmRun(h, "wait: true, state: "+state, harness.Through(proxy)).Changed(), vmStatusAfter(state))
				assert.Len(t, proxy.Requests().Matching("", vmActions), c.sends, state)
				if state == "restarted" {
					assert.NotEqual(t, old, h.Get(harness.VMI, "web").Text("metadata.uid"))
				}
			}
		})
	}

	t.Run("a lasting conflict is no success", func(t *testing.T) {
		h := h.For(t)
		proxy := h.Proxy()
		proxy.Inject(faultproxy.Rule{Path: vmActions, Times: faultproxy.Always}, faultproxy.Refuse(409, "not now"))
		vmRun(h, "state: stopped", harness.Through(proxy)).Failed("cannot stop", "not now").Equal("changed", false)
	})
	t.Run("a Retry-After beyond the timeout ends the tries", func(t *testing.T) {
		h := h.For(t)
		proxy := h.Proxy()
		proxy.Inject(faultproxy.Rule{Path: vmActions}, faultproxy.RetryAfter(503, 3600))
		vmRun(h, "state: stopped", harness.Through(proxy)).Failed("cannot stop", "try again later")
		assert.Len(t, proxy.Requests().Matching("", vmActions), 1)
	})
	t.Run("a soft reboot is never sent twice", func(t *testing.T) {
		h := h.For(t)
		for i, fault := range []faultproxy.Fault{faultproxy.LoseReply(), faultproxy.Instead(faultproxy.RetryAfter(503, 1))} {
			proxy := h.Proxy()
			proxy.Inject(faultproxy.Rule{Path: "/softreboot"}, fault)
			vmRun(h, "state: rebooted", harness.Through(proxy)).Failed("outcome is unknown").Equal("changed", true)
			assert.Equal(t, strconv.Itoa(i+1), h.Get(harness.VMI, "web").Text("metadata.annotations["+vmKnob+"soft-reboots]"))
		}
	})
	t.Run("broken watches", func(t *testing.T) {
		h := h.For(t)
		proxy := h.Proxy()
		proxy.Inject(faultproxy.Rule{Method: faultproxy.Watch, Times: 2}, faultproxy.ExpireWatch())
		proxy.Inject(faultproxy.Rule{Method: faultproxy.Watch, Nth: 3, Times: 2, Optional: true}, faultproxy.CutWatch(1))
		vmRun(h, "cpu_cores: 2, restart_if_required: true, wait: true", harness.Through(proxy)).Changed().NoWarnings()
		assert.Equal(t, 2, h.Get(harness.VMI, "web").Int("spec.domain.cpu.cores"))
	})
}

func TestVMTwentyForks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	race := func(count int, task any) (creates, changes int) {
		forks := make([]*harness.Task, count)
		for i := range forks {
			forks[i] = h.Start(vmModule, task)
		}
		for _, fork := range forks {
			result := fork.Result().OK()
			if result.Text("method") == "create" {
				creates++
			}
			if result.Bool("changed") {
				changes++
			}
		}
		return creates, changes
	}

	creates, _ := race(20, vmTask(h, "run_strategy: Manual, state: started, wait: true"))
	assert.Equal(t, 1, creates)
	_, changes := race(20, "{name: web, labels: {a: b}}")
	assert.Equal(t, 1, changes)
	race(4, "{name: web, state: restarted, wait: true}")
	race(4, "{name: web, state: stopped, wait: true}")
	assert.Nil(t, h.Find(harness.VMI, "web"))
}

// Only a write leaves anything behind, so the task is killed at each one: the create or update, and then the start or restart.
func TestVMKilledAtAnyWriteConverges(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for cores := 1; cores <= 2; cores++ {
		task := vmTask(h, fmt.Sprint("run_strategy: Manual, state: started, restart_if_required: true, wait: true, cpu_cores: ", cores))
		for _, path := range []string{"/virtualmachines(/web)?$", vmActions} {
			proxy, doomed := h.Proxy(), make(chan *harness.Task, 1)
			proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Path: path}, faultproxy.After(func() { (<-doomed).Kill() }))
			killed := h.Start(vmModule, task, harness.Through(proxy))
			doomed <- killed
			assert.Equal(t, -1, killed.Wait().ExitCode)
		}
		h.Run(vmModule, task).OK().Equal("result.status.ready", true)
		assert.Equal(t, cores, h.Get(harness.VMI, "web").Int("spec.domain.cpu.cores"))
		h.Run(vmModule, task).Unchanged()
	}
}
