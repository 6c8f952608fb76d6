package e2e

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func TestFleetEmptiesANode(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	as := harness.As(h.LeastPrivileged(fleetModule))
	h.Run(fleetModule, fleetTask(h, 5, "", "")).Changed()
	byNode := map[string][]string{}
	for name, node := range fleetInstances(h, "status.nodeName") {
		byNode[node] = append(byNode[node], name)
	}
	source, target := "node1", "node2"
	if len(byNode[source]) < len(byNode[target]) {
		source, target = target, source
	}
	leaving := slices.Sorted(slices.Values(byNode[source]))

	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Times: faultproxy.Always}, faultproxy.Before(func() {
		for _, earlier := range h.List(harness.Migration) {
			assert.Equal(t, "Succeeded", earlier.Text("status.phase"), "a migration began before the last had ended")
		}
	}))
	runs := h.FourRuns(fleetModule, "{state: migrated, source_node: "+source+"}", harness.Through(proxy))
	runs.Check.Equal("vms[*].name", leaving)
	runs.Real.Warned(source, "schedulable").Equal("vms[*].name", leaving).Equal("vms[0].source_node", source).Equal("vms[0].target_node", target)
	assert.Len(t, proxy.Requests().Writes(), len(leaving))
	assert.Len(t, proxy.Requests().Matching(http.MethodGet, "migrations$"), 2, "one list of migrations for the check, and one for the real run")
	// The server ends a watch after half a minute, so a slow run renews it. At least three VMs have moved.
	assert.Contains(t, []int{1, 2}, len(proxy.Requests().Matching(faultproxy.Watch, "")))
	for name, node := range fleetInstances(h, "status.nodeName") {
		assert.Equal(t, target, node, name)
	}

	// One that cannot move fails the task, but holds nobody up.
	h.Run(fleetModule, fleetTask(h, 0, "", `vms: [
		{name: pinned, spec: {nodeSelector: {kubernetes.io/hostname: `+target+`}}}, {name: web-0, state: stopped},
		{name: web-1, labels: {app: other}}, {name: web-2, labels: {app: other}}]`)).Changed()
	back := h.Run(fleetModule, "{state: migrated, label_selectors: app=web, batch_size: 2, source_node: "+target+"}", as).Failed("pinned", "nodeSelector")
	fleetOutcomes(back, "failed changed changed").Equal("vms[*].name", []string{"pinned", "web-3", "web-4"})

	h.Run(fleetModule, "{vms: [pinned, web-4], state: absent}").Changed()
	fleetOutcomes(h.Run(fleetModule, "{state: migrated, label_selectors: app=web}", as).Changed().NoWarnings(), "skipped changed")
	h.Run(fleetModule, "{state: migrated, source_node: nowhere}", as).Failed("there is no node nowhere")
}

func TestFleetFailedMigrationStopsTheRoll(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 2, "", "")).Changed()

	// A migration that begins after the fleet's list is joined all the same.
	fleetSteer(h, "web-0", "migration-delay", "hold")
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write}, faultproxy.Before(func() { h.Run(migrateModule, "{vm: web-0, wait: false}").Changed() }))
	late := h.Run(fleetModule, "{state: migrated, label_selectors: app=web, wait_timeout: 0}", harness.Through(proxy))
	fleetOutcomes(late.Failed("web-0", "still running", "kubevirt_vm_migrate's state: cancelled"), "failed pending")
	assert.Len(t, h.List(harness.Migration), 1)
	h.Run(migrateModule, "{vm: web-0, state: cancelled}").Changed()
	releaseKnob(h, "web-0", "migration-delay")

	fleetSteer(h, "web-0", "migration-fails", "no route to the target")
	result := h.Run(fleetModule, "{state: migrated, label_selectors: app=web}").Failed("web-0", "no route to the target", "max_failures")
	fleetOutcomes(result, "failed pending")
	assert.Len(t, h.List(harness.Migration), 1)
}

func TestFleetMigrationsMeetGuestsThatComeAndGo(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 0, "", "vms: [{name: web-0, wait: false, annotations: {"+vmKnob+"start-delay: hold}}, web-1, web-2]")).Changed()
	h.WaitFor(harness.VMI, "web-0", "status.phase", "Scheduled")
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write}, faultproxy.Before(func() {
		h.Delete(harness.VM, "web-2")
		h.Eventually("web-2 to go", func() bool { return h.Find(harness.VM, "web-2") == nil })
	}))
	result := h.Run(fleetModule, "{state: migrated, label_selectors: app=web}", harness.Through(proxy)).Failed("1 of 3", "web-0", "not running yet")
	fleetOutcomes(result, "failed changed skipped")
}
