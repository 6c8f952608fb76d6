package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

const snapshotInfoModule = "kubevirt_vm_snapshot_info"

func TestSnapshotOfManyVMs(t *testing.T) {
	h := withServer(t, "Halted", "")
	least := harness.As(h.LeastPrivileged(snapshotModule))
	h.Run("kubevirt_vm", serverTask("db", "Halted", "")).Changed()
	plantStoredVM(h, "unlabelled", "Halted")

	h.FourRuns(snapshotModule, `{label_selectors: [app=shop], name: monday}`, least).Real.
		Equal("counts.changed", 2).Equal("vms[0].name", "db").Equal("vms[0].snapshot", "db-monday").Equal("vms[1].snapshot", "web-monday")
	const nightly = `{label_selectors: [app=shop], generate_name: nightly-, keep_last: 1}`
	h.Run(snapshotModule, nightly, least, harness.Check).Changed().Equal("vms[0].pruned", []string{"db-monday"})
	taken := h.Run(snapshotModule, nightly, least).Changed().NoWarnings().Equal("vms[0].pruned", []string{"db-monday"}).Equal("vms[1].pruned", []string{"web-monday"})
	assert.Equal(t, taken.Texts("vms[*].snapshot"), snapshotNames(h))

	h.Run("kubevirt_vm", `{name: db, keep_power: true, spec: {domain: {devices: {tpm: {persistent: true}}}}}`).Changed()
	failed := h.Run(snapshotModule, nightly).Failed("1 of 2 VMs failed", "never started").Equal("changed", true).Equal("vms[0].snapshot", nil)
	assert.Equal(t, []string{"failed", "changed"}, failed.Texts("vms[*].outcome"))

	h.Run(snapshotModule, `{label_selectors: [app=none], name: x}`).Unchanged().Warned("there are no").Equal("vms", []string{})
	h.Run(snapshotModule, `{name: x, state: absent, keep_last: 1}`).Unchanged().Warned("keep_last has no effect without state: present")
	for args, says := range map[string]string{
		`{label_selectors: [], name: x}`:                         "would match every VM",
		`{label_selectors: [""], name: x}`:                       "would match every VM",
		`{label_selectors: ["a b"], name: x}`:                    "not valid",
		`{label_selectors: [app=shop], name: x, concurrency: 0}`: "concurrency",
		`{label_selectors: [app=shop], name: x, state: absent}`:  "only takes snapshots",
		`{vm: web, name: x, latest: true}`:                       "needs state: restored",
		`{vm: web, name: x, latest: true, state: restored}`:      "either name or latest",
		`{latest: true, state: restored}`:                        "missing: vm",
	} {
		h.Run(snapshotModule, args).Failed(says).Equal("changed", false)
	}
}

func TestSnapshotsAreListedAndTheLatestRestored(t *testing.T) {
	h := withServer(t, "Halted", "")
	const latest = `{vm: web, latest: true, state: restored}`
	reader := harness.As(h.LeastPrivileged(snapshotInfoModule))
	h.Run(snapshotModule, latest).Failed("has no snapshot")
	h.Run(snapshotInfoModule, `{vm: web}`, reader).Unchanged().Equal("snapshots", []string{}).Equal("resources", []string{})

	h.Run(snapshotModule, `{vm: web, name: oldest}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: complete}`).Changed()
	h.Run("kubevirt_pvc", `{name: plain, size: 1Gi, storage_class_name: direct, wait: true}`).Changed()
	h.Run(diskModule, `{vm: web, name: plain}`).Changed()
	h.Run(snapshotModule, `{vm: web, name: partial, allow_partial: true}`).Changed()
	plantStoredVM(h, "other", "Halted")
	h.Run(snapshotModule, `{vm: other, name: unrelated}`).Changed()

	listed := h.Run(snapshotInfoModule, `{vm: web}`, reader).Unchanged().
		Equal("snapshots[0].ready_to_use", true).Equal("snapshots[0].complete", false).Equal("snapshots[0].excluded_volumes", []string{"plain"}).
		Equal("snapshots[1].complete", true).Equal("snapshots[1].creation_timestamp", h.Get(harness.Snapshot, "complete").Text("metadata.creationTimestamp"))
	assert.Equal(t, []string{"partial", "complete", "oldest"}, listed.Texts("snapshots[*].name"))
	assert.Equal(t, listed.Texts("snapshots[*].name"), listed.Texts("resources[*].metadata.name"))
	h.Run(snapshotInfoModule, `{vm: ""}`).Failed("vm is blank")
	h.Run(snapshotInfoModule, `{name: partial}`, reader).Equal("snapshots[0].excluded_volumes", []string{"plain"})

	h.Run(snapshotModule, latest, harness.As(h.LeastPrivileged(snapshotModule))).Changed().
		Equal("restore.spec.virtualMachineSnapshotName", "complete").Warned("newest complete", "partial")
}
