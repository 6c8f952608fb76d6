package conformance

import (
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestAnswersOf14AreAsRecorded(t *testing.T) {
	h := withMachine(t, "Manual")
	h.Patch(harness.Namespace, h.Namespace, `metadata: {annotations: {sandbox.virtgo.kubevirt/version: "1.4"}}`)
	answers := harness.ReadFile(t, harness.Repository(t, "internal/virt/testdata/kubevirt.txt"))
	recorded := func(word string) string {
		match := regexp.MustCompile(`(?m)^VirtualMachine "\w+" (.*` + word + `.*)$`).FindStringSubmatch(answers)
		require.NotNil(t, match, word)
		return `VirtualMachine "web" ` + match[1]
	}
	const restore = "virtualMachineSnapshotName: snap, target: " + webReference
	h.Eventually("the version to change", func() bool {
		code, _ := h.Request(http.MethodPost, "/apis/snapshot.kubevirt.io/v1beta1/namespaces/$NS/virtualmachinerestores?dryRun=All", manifest(harness.Restore, "early", restore))
		return code != http.StatusCreated
	})
	assertRefused(t, h, harness.Restore, restore, http.StatusUnprocessableEntity, recorded("strategy"))
	h.Patch(harness.VM, "web", `spec: {runStrategy: null, running: true, template: {spec: {domain: {devices: {tpm: {persistent: true}}}}}}`)
	assertRefused(t, h, harness.Restore, restore, http.StatusUnprocessableEntity, recorded("stopped"))
	assertRefused(t, h, harness.Snapshot, "source: "+webReference, http.StatusUnprocessableEntity, recorded("backend"))

	h.Create(manifest(harness.VM, "new", "runStrategy: Halted, template: {spec: {domain: {devices: {}}}}"))
	require.False(t, h.WaitFor(harness.VM, "new", "status.printableStatus", "Stopped").Has("spec.template.spec.domain.firmware"))
}
