package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func TestVMActionsRideOutFaults(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault faultproxy.Fault
		sends int
	}{
		"409":            {faultproxy.Status(409), 2},
		"429":            {faultproxy.RetryAfter(429, 0), 2},
		"500":            {faultproxy.Status(500), 2},
		"503":            {faultproxy.Status(503), 2},
		"reset":          {faultproxy.Reset(), 2},
		"lost reply":     {faultproxy.LoseReply(), 1},
		"504 afterwards": {faultproxy.Instead(faultproxy.Status(504)), 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			old := vmUp(h, "Manual").Text("metadata.uid")
			steps := []struct{ state, status string }{{"stopped", "Stopped"}}
			if c.sends == 1 {
				steps = []struct{ state, status string }{{"restarted", "Running"}, {"stopped", "Stopped"}, {"started", "Running"}}
			}
			for _, step := range steps {
				proxy := h.Proxy()
				proxy.Inject(faultproxy.Rule{Path: vmActions}, c.fault)
				vmStatusIs(vmRun(h, "wait: true, state: "+step.state, harness.Through(proxy)).Changed(), step.status)
				assert.Len(t, proxy.Requests().Matching("", vmActions), c.sends, step.state)
				assert.NotEqual(t, old, h.Find(harness.VMI, "web").Text("metadata.uid"))
			}
		})
	}
}

func TestVMALastingConflictIsNoSuccess(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(vmModule, vmTask(h, "running: false")).Changed()
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Path: vmActions, Times: faultproxy.Always}, faultproxy.Refuse(409, "manual recovery is required"))
	vmRun(h, "state: started", harness.Through(proxy)).Failed("cannot start", "manual recovery is required").Equal("changed", false)
}

func TestVMSoftRebootIsNeverSentTwice(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmUp(h, "Always")
	for i, fault := range []faultproxy.Fault{faultproxy.LoseReply(), faultproxy.Instead(faultproxy.RetryAfter(503, 1))} {
		proxy := h.Proxy()
		proxy.Inject(faultproxy.Rule{Path: "/softreboot"}, fault)
		vmRun(h, "state: rebooted", harness.Through(proxy)).Failed("outcome is unknown").Equal("changed", true)
		assert.Equal(t, fmt.Sprint(i+1), h.Get(harness.VMI, "web").Text("metadata.annotations["+vmKnob+"soft-reboots]"))
	}
}

func TestVMLostReplyToACreateMakesOneMachine(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "POST"}, faultproxy.LoseReply())
	h.Run(vmModule, vmTask(h, "name: null, generate_name: web-, wait: true"), harness.Through(proxy)).Changed().Equal("method", "create")
	assert.Len(t, h.List(harness.VM), 1)
}

func TestVMWaitRidesOutBrokenWatches(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmUp(h, "Always")
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Watch, Times: 2}, faultproxy.ExpireWatch())
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Watch, Nth: 3, Times: 2, Optional: true}, faultproxy.CutWatch(1))
	vmRun(h, "cpu_cores: 2, restart_if_required: true, wait: true", harness.Through(proxy)).Changed().NoWarnings()
	assert.Equal(t, 2, h.Get(harness.VMI, "web").Int("spec.domain.cpu.cores"))
}

func TestVMTwentyForks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	race := func(task any) (creates, changes int) {
		forks := make([]*harness.Task, 20)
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

	creates, _ := race(vmTask(h, "run_strategy: Manual, state: started, wait: true"))
	assert.Equal(t, 1, creates)
	_, changes := race("{name: web, labels: {a: b}}")
	assert.Equal(t, 1, changes)
	race("{name: web, state: restarted, wait: true}")
	race("{name: web, state: stopped, wait: true}")
	assert.Nil(t, h.Find(harness.VMI, "web"))
}

// Only a write leaves anything behind, so the kills fall just before and just after each one.
func TestVMKilledAtAnyWriteConverges(t *testing.T) {
	t.Parallel()
	for name, timing := range map[string]func(kill func()) faultproxy.Fault{
		"before": faultproxy.Before,
		"after":  faultproxy.After,
	} {
		for _, path := range []string{"/virtualmachines(/web)?$", vmActions} {
			t.Run(name+path, func(t *testing.T) {
				t.Parallel()
				h := harness.New(t)
				for cores := 1; cores <= 2; cores++ {
					task := vmTask(h, fmt.Sprint("run_strategy: Manual, state: started, restart_if_required: true, wait: true, cpu_cores: ", cores))
					proxy, doomed := h.Proxy(), make(chan *harness.Task, 1)
					proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Path: path}, timing(func() { (<-doomed).Kill() }))
					first := h.Start(vmModule, task, harness.Through(proxy))
					doomed <- first
					assert.Equal(t, -1, first.Wait().ExitCode)

					h.Run(vmModule, task).OK().Equal("result.status.ready", true)
					assert.Equal(t, cores, h.Get(harness.VMI, "web").Int("spec.domain.cpu.cores"))
					h.Run(vmModule, task).Unchanged()
				}
			})
		}
	}
}
