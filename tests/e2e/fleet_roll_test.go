package e2e

import (
	"fmt"
	"net/http"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// fleetInstances returns a field of each VMI, by name.
func fleetInstances(h *harness.Harness, field string) map[string]string {
	values := map[string]string{}
	for _, vmi := range h.List(harness.VMI) {
		values[vmi.Text("metadata.name")] = vmi.Text(field)
	}
	return values
}

// fleetRestarts returns a proxy, and a function that returns, for each VM that was sent a restart through it,
// the VMs whose new VMI was ready at that moment.
func fleetRestarts(h *harness.Harness) (*faultproxy.Proxy, func() map[string][]string) {
	old, proxy := fleetInstances(h, "metadata.uid"), h.Proxy()
	var mutex sync.Mutex
	readyAt := map[string][]string{}
	proxy.Inject(faultproxy.Rule{Path: "/restart$", Times: faultproxy.Always}, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		var ready []string
		for _, vmi := range h.List(harness.VMI) {
			if name := vmi.Text("metadata.name"); vmi.Text("metadata.uid") != old[name] && vmi.Text("status.conditions[type=Ready].status") == "True" {
				ready = append(ready, name)
			}
		}
		mutex.Lock()
		readyAt[path.Base(path.Dir(r.URL.Path))] = ready
		mutex.Unlock()
		server.ServeHTTP(w, r)
	})
	return proxy, func() map[string][]string {
		mutex.Lock()
		defer mutex.Unlock()
		return readyAt
	}
}

func TestFleetRestartsRollInBatches(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 0, "", "vms: [web-0, {name: web-1, running: false}, web-2, web-3]")).Changed()
	proxy, readyAt := fleetRestarts(h)
	const task, outcomes = "{label_selectors: app=web, state: restarted, batch_size: 2, wait: false}", "changed skipped changed changed"

	fleetOutcomes(h.Run(fleetModule, task, harness.Through(proxy), harness.Check).Changed(), outcomes)
	require.Empty(t, proxy.Requests().Writes())

	fleetOutcomes(h.Run(fleetModule, task, harness.Through(proxy)).Changed(), outcomes).Equal("vms[1].msg", "it is stopped")
	assert.Len(t, proxy.Requests().Writes(), 3)
	assert.Equal(t, []string{"web-0", "web-2"}, readyAt()["web-3"])
	assert.Nil(t, h.Find(harness.VMI, "web-1"))
}

func TestFleetRollSkipsWhatStopsMeanwhile(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 4, "", "")).Changed()
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Path: "/restart$"}, faultproxy.Before(func() {
		h.Patch(harness.VM, "web-1", "spec: {running: false}")
		h.Delete(harness.VM, "web-2")
		h.Patch(harness.VM, "web-3", "metadata: {labels: {app: other}}")
	}))
	fleetOutcomes(h.Run(fleetModule, "{label_selectors: app=web, state: restarted}", harness.Through(proxy)).Changed(), "changed skipped skipped skipped")
	assert.Len(t, proxy.Requests().Writes(), 1)
}

func TestFleetRollStopsAndResumes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 3, "", "")).Changed()
	// VMIs are dated in whole seconds.
	since := time.Now().Truncate(time.Second).Add(time.Second)
	h.Eventually("the next second", func() bool { return time.Now().After(since) })
	roll := func(options string) *harness.Result {
		return h.Run(fleetModule, fmt.Sprintf("{label_selectors: app=web, state: restarted, stuck_timeout: 1, started_before: %q, %s}",
			since.Format(time.RFC3339), options))
	}
	h.Run(fleetModule, "{vms: [{name: web-1, disks: [{name: root, volume: {containerDisk: {image: example.org/missing}}}]}]}").
		Changed().Equal("vms[0].restart_required", true)
	old := fleetInstances(h, "metadata.uid")

	fleetOutcomes(roll("").Failed("web-1", "max_failures is 0", "1 pending").Equal("changed", true), "changed failed pending")
	first := fleetInstances(h, "metadata.uid")
	assert.Equal(t, old["web-2"], first["web-2"])

	fleetOutcomes(roll("").Failed("web-1").Equal("changed", false), "skipped failed pending")
	fleetOutcomes(roll("max_failures: 1").Failed("1 of 3"), "skipped failed changed")
	last := fleetInstances(h, "metadata.uid")
	assert.Equal(t, first["web-0"], last["web-0"])
	assert.NotEqual(t, old["web-2"], last["web-2"])

	h.Run(fleetModule, "{vms: [web-1], state: absent}").Changed()
	fleetOutcomes(roll("").Unchanged(), "skipped skipped")
}

func TestFleetEditsThatNeedARestartRoll(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 2, "run_strategy: Always", "")).Changed()
	proxy, readyAt := fleetRestarts(h)

	task := fleetTask(h, 2, "run_strategy: Always, cpu_cores: 2, restart_if_required: true", "")
	h.FourRuns(fleetModule, task, harness.Through(proxy)).Real.NoWarnings().Equal("counts.changed", 2)
	assert.Equal(t, map[string][]string{"web-0": nil, "web-1": {"web-0"}}, readyAt())
	assert.Equal(t, 2, h.Get(harness.VMI, "web-1").Int("spec.domain.cpu.cores"))

	// Even without a wait, the second run must not take the broken image further.
	bad := fleetTask(h, 2, "restart_if_required: true, disks: [{name: root, volume: {containerDisk: {image: example.org/missing}}}]", "wait: false, stuck_timeout: 1")
	for range 2 {
		fleetOutcomes(h.Run(fleetModule, bad).Failed("max_failures"), "failed pending")
	}
	assert.Equal(t, "example.org/linux", h.Get(harness.VM, "web-1").Text(vmSpec+"volumes[0].containerDisk.image"))
}
