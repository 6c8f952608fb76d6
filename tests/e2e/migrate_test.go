package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

// serverNodes returns the node that web is on, and the other one.
func serverNodes(h *harness.Harness) (here, there string) {
	here = h.Get(harness.VMI, "web").Text("status.nodeName")
	return here, map[string]string{"node1": "node2", "node2": "node1"}[here]
}

func TestMigrateReachesItsGoalOnce(t *testing.T) {
	h := withServer(t, "Always", "")
	here, there := serverNodes(h)
	uid, least := h.Get(harness.VMI, "web").Text("metadata.uid"), harness.As(h.LeastPrivileged(migrateModule))

	runs := h.FourRuns(migrateModule, harness.Args{"vm": "web", "target_node": there}, least)
	runs.Check.Equal("source_node", here).Equal("target_node", there)
	runs.Real.Equal("source_node", here).Equal("target_node", there).Equal("result.status.phase", "Succeeded")
	runs.Again.Equal("source_node", there).Equal("target_node", there)
	h.FourRuns(migrateModule, harness.Args{"vm": "web", "source_node": there}, least).Real.Equal("target_node", here)
	h.Run(migrateModule, `vm: web`).Changed().Equal("source_node", here).Equal("target_node", there)

	assert.Len(t, h.List(harness.Migration), 3)
	assert.Equal(t, uid, h.WaitFor(harness.VMI, "web", "status.nodeName", there).Text("metadata.uid"))
}

func TestMigrateSaysBeforehandWhyNot(t *testing.T) {
	h := withServer(t, "Always", "standard")
	h.Run(migrateModule, `vm: web`, harness.Check).Failed("not live-migratable", "PVC web-root is not shared")

	h.Run("kubevirt_vm", serverTask("free", "Always", "")).Changed()
	h.Run(migrateModule, `{vm: free, target_node: node9}`).Failed("there is no node node9")
	h.Run(migrateModule, `{vm: free, target_node: ""}`).Failed("empty")
	h.Run("kubevirt_vm", `{name: free, state: stopped, wait: true}`).Changed()
	h.Run(migrateModule, `vm: free`).Failed("not running")
	h.Run(migrateModule, `{vm: free, source_node: node1}`).Unchanged()
	assert.Empty(t, h.List(harness.Migration))
}

func TestMigrateJoinsAndCancels(t *testing.T) {
	h := withServer(t, "Always", "")
	here, there := serverNodes(h)
	turnServerKnob(h, "migration-delay", "hold")
	h.Run(migrateModule, `{vm: web, wait_timeout: 0}`, losingReply(h, "migrations")).Failed("timed out", "still running").Equal("changed", true)
	h.Run(migrateModule, `{vm: web, wait: false}`).Unchanged()
	h.WaitFor(harness.VM, "web", "status.printableStatus", "Migrating")
	assert.Len(t, h.List(harness.Migration), 1)

	h.FourRuns(migrateModule, `{vm: web, state: cancelled}`, harness.As(h.LeastPrivileged(migrateModule))).Real.NoWarnings().Equal("target_node", here)
	assert.Empty(t, h.List(harness.Migration))

	h.Run(migrateModule, `{vm: web, wait: false}`).Changed()
	joining, staying := watching(h, migrateModule, `vm: web`), watching(h, migrateModule, "{vm: web, target_node: "+here+"}")
	releaseKnob(h, "web", "migration-delay")
	joining.Result().Changed().Equal("target_node", there)
	staying.Result().Changed().Equal("target_node", here)
	assert.Len(t, h.List(harness.Migration), 2)
}

func TestMigrateReportsAFailure(t *testing.T) {
	h := withServer(t, "Always", "")
	here, _ := serverNodes(h)
	turnServerKnob(h, "migration-fails", "the link went down")
	h.Run(migrateModule, `vm: web`).Failed("the link went down", "the guest is on the node "+here).Equal("changed", true).Equal("target_node", here)
}
