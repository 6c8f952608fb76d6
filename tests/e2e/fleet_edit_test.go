package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func TestFleetEditsWhatASelectorPicks(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := h.LeastPrivileged(fleetModule)
	h.Run(fleetModule, fleetTask(h, 0, "", `vms: [{name: web-0, memory: ""}, web-1, {name: web-2, state: stopped}, {name: db, labels: {app: db}}]`)).Changed()
	assert.Equal(t, "64Mi", h.Get(harness.VM, "web-0").Text("spec.template.spec.domain.resources.requests.memory"), "a blank leaves the default")
	const edit = "{label_selectors: app=web, state: patched, vm_defaults: "

	runs := h.FourRuns(fleetModule, edit+"{annotations: {backup: nightly}}}", harness.As(account))
	fleetOutcomes(runs.Real, "changed changed changed")
	assert.Empty(t, h.Get(harness.VM, "db").Text("metadata.annotations.backup"))

	// web-1 leaves the selection while web-0 restarts.
	before, proxy := fleetInstances(h, "metadata.uid"), faultproxy.Start(t, account.Kubeconfig)
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Path: "web-0/restart"}, faultproxy.Before(func() {
		h.Patch(harness.VM, "web-1", "metadata: {labels: {app: retired}}")
	}))
	fleetOutcomes(h.Run(fleetModule, edit+"{hostname: www, restart_if_required: true}}", harness.Through(proxy)).Changed(), "changed skipped changed")
	after := fleetInstances(h, "metadata.uid")
	assert.NotEqual(t, before["web-0"], after["web-0"])
	assert.Equal(t, before["web-1"], after["web-1"])
	assert.NotContains(t, after, "web-2")
	assert.Empty(t, h.Get(harness.VM, "web-1").Text("spec.template.spec.hostname"))

	// An edit may take away the very label that picked the VM.
	fleetOutcomes(h.Run(fleetModule, edit+"{labels: {app: null}}}").Changed(), "changed changed")
	h.Run(fleetModule, "{vms: [web-9], state: patched, vm_defaults: {memory: 1Gi}}").Failed("web-9 not found").Equal("changed", false)
	h.Run(fleetModule, "{label_selectors: app=db, state: started, batch_size: 2}").Unchanged().Warned("batch_size", "no effect")
}

func TestFleetNodeMaintenance(t *testing.T) {
	t.Parallel()
	// The example cordons a node, and empties it in every namespace.
	h := harness.NewAlone(t).Harness
	const pinned = "spec: {nodeSelector: {kubernetes.io/hostname: node1}}"
	h.Run(fleetModule, fleetTask(h, 0, "", `vms: [
		{name: always, run_strategy: Always, `+pinned+`}, {name: manual, run_strategy: Manual, state: started, `+pinned+`},
		{name: old, running: true, `+pinned+`}, {name: once, run_strategy: Once, `+pinned+`},
		{name: rerun, run_strategy: RerunOnFailure, `+pinned+`}, {name: spare, run_strategy: Halted, `+pinned+`}, web]`)).Changed()
	h.Run(migrateModule, "{vm: web, target_node: node1}").OK()
	strategies := func() (all []any) {
		for _, vm := range h.List(harness.VM) {
			all = append(all, vm.Get("spec.runStrategy"), vm.Get("spec.running"), vm.Get("status.printableStatus"))
		}
		return all
	}
	before, as := strategies(), harness.As(h.LeastPrivileged(fleetModule))
	const empty = "{source_node: node1, state: migrated, on_unmigratable: "

	skipping := h.Run(fleetModule, empty+"skip}", as, harness.Check).Changed().Warned("always stays on the node node1").Equal("stopped", []any{})
	fleetOutcomes(skipping, "skipped skipped skipped skipped skipped changed")

	fleetSteer(h, "web", "migration-fails", "no route")
	fleetOutcomes(h.Run(fleetModule, empty+"stop}", as).Failed("no route").Equal("stopped", []any{}), "pending pending pending pending pending failed")
	fleetSteer(h, "web", "migration-fails", nil)

	h.Playbook("examples/node-maintenance.yml", harness.On(harness.Oldest)).OK().Shows("node1 is empty; stopped: always, manual, old, once, rerun")
	assert.Equal(t, before, strategies())
	assert.Equal(t, "node2", h.Get(harness.VMI, "web").Text("status.nodeName"))

	bare := h.Get(harness.VM, "always").Get("spec.template.spec")
	h.Create(harness.Args{"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance", "metadata": harness.Args{"name": "bare"}, "spec": bare})
	h.WaitFor(harness.VMI, "bare", "status.phase", "Running")
	h.Run(fleetModule, empty+"stop, batch_size: 5}", as).Failed("1 of 6", "could not be started again").
		Equal("stopped[*].name", []string{"always", "manual", "old", "once", "rerun"})
	assert.Equal(t, map[string]string{"bare": "node1", "web": "node2"}, fleetInstances(h, "status.nodeName"))
}
