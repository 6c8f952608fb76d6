package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestDiskIsNotCopiedInTheMiddleOfAMove(t *testing.T) {
	h := withServer(t, "Always", "standard")
	const copyAndEdit = 2
	require.True(t, killAfterWrite(h, copyAndEdit, diskModule, `{vm: web, volume: root, storage_class_name: late-populator}`))
	refused := func(module, task string) {
		h.Run(module, task).Failed("the new disk lacks the data").Equal("changed", false)
	}

	h.WaitFor(harness.VM, "web", "status.conditions[type=VolumesChange].status", "True")
	refused(snapshotModule, `{vm: web, name: nightly, keep_last: 1}`)
	refused(cloneModule, `{vm: web, name: copy}`)

	h.Run(vmModule, `{name: web, state: stopped, wait: true}`).Changed()
	h.WaitFor(harness.VM, "web", "status.conditions[type=ManualRecoveryRequired].status", "True")
	refused(imageModule, `{vm: web, name: golden}`)
	refused(exportModule, `{vm: web, dest: disk.img}`)
}
