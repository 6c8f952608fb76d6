package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

const (
	imageModule = "kubevirt_image"
	imageTarget = "spec.source.pvc.name"
)

func TestImageOfAVMIsPublishedAndRolledBack(t *testing.T) {
	h := withServer(t, "Always", "standard")
	least := harness.As(h.LeastPrivileged(imageModule))
	const first = `{name: base, vm: web, version: "1"}`
	h.Run(imageModule, first, least).Failed("is not stopped", "snapshot").Equal("changed", false)
	h.Run(imageModule, `{name: base, cdi_source: {pvc: web-root}}`, least).Failed("/web owns it", "is not stopped").Equal("changed", false)
	h.Run(imageModule, `{name: base, vm: web, volume: init}`).Failed("no persistent volume init, only root")

	h.Run(snapshotModule, `{vm: web, name: clean}`).Changed()
	fromSnapshot := h.FourRuns(imageModule, `{name: base, snapshot: clean}`, least).Real.NoWarnings().Equal("published", true)

	h.Run("kubevirt_vm", `{name: web, state: stopped, wait: true}`).Changed()
	h.FourRuns(imageModule, first, least).Real.NoWarnings().Equal("result."+imageTarget, "base-1").Equal("result.status.source.pvc.name", "base-1")
	h.Run(imageModule, `{name: base, snapshot: clean, version: "1"}`).Failed("was made from VirtualMachine/web/root")
	h.Run(imageModule, `{name: base, vm: web, volume: data, version: "1"}`).Failed("not from VirtualMachine/web/data")
	timed := h.Run(imageModule, `{name: base, vm: web, keep_last: 2}`, least).Changed().NoWarnings().
		Equal("pruned", []string{fromSnapshot.Text("data_volume.metadata.name")})
	assert.Regexp(t, `^base-\d{8}-\d{6}$`, timed.Text("result."+imageTarget))

	// A version that is filled needs its source no more.
	h.Run("kubevirt_vm", `{name: web, state: absent, wait: true}`).Changed()
	h.FourRuns(imageModule, `{name: base, vm: web, version: "1", keep_last: 1}`, least).Real.Equal("result."+imageTarget, "base-1").Equal("pruned", []string{})
}

func TestImageIsNeverHalfPublishedOrPrunedInUse(t *testing.T) {
	t.Parallel()
	h, tenant := harness.New(t), harness.New(t)
	version := func(name, more string) string {
		return `{name: base, size: 1Gi, storage_class_name: late-populator, cdi_source: {http: "http://images.invalid/` + name + `"}, version: ` + name + more + `}`
	}
	for _, name := range []string{"a", "b", "c"} {
		h.Run(imageModule, version(name, "")).Changed().Equal("published", true)
	}
	h.Run(imageModule, version("missing", ", keep_last: 1")).Failed("404").Equal("published", false).Equal("pruned", []string{})
	h.Run(imageModule, version("d", ", wait: false")).Changed().Equal("published", false).Warned("still being filled")
	assert.Equal(t, "base-c", h.Get(harness.DataSource, "base").Text(imageTarget))

	plantStoredVM(h, "user", "Halted", "base-a")
	tenant.Run("kubevirt_pvc", `{name: root, storage_class_name: late-populator, cdi_source: {pvc: `+h.Namespace+`/base-b}}`).Changed()
	runs := h.FourRuns(imageModule, version("d", ", keep_last: 1"), harness.As(h.LeastPrivileged(imageModule)))
	runs.Check.Equal("pruned", []string{"base-c"})
	runs.Real.Equal("pruned", []string{"base-c"}).Warned("base-a was not pruned", "/user uses it").Warned("base-b was not pruned", tenant.Namespace+"/root is cloning it")

	h.Run("kubevirt_pvc", `{name: base-taken, size: 1Gi}`).Changed()
	h.Run(imageModule, version("taken", "")).Failed("is no version of the image").Equal("changed", false)
	h.Run(imageModule, version("V1", "")).Failed("version", "not a valid name")
	h.Patch(harness.DataSource, "base", `metadata: {labels: {cdi.kubevirt.io/dataImportCron: weekly}}`)
	h.Run(imageModule, version("e", "")).Failed("DataImportCron weekly").Equal("changed", false)
}

func TestImageOfAReplacedPVCIsANewVersion(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const staged, publish = "name: staged, size: 1Gi, cdi_source: {blank: true}, wait: true", "{name: base, cdi_source: {pvc: staged}}"
	least := harness.As(h.LeastPrivileged(imageModule))
	runPVC(h, staged).Changed()
	first := h.Run(imageModule, publish, least).Changed().Text("version")
	runPVC(h, "name: staged, state: absent, wait: true").Changed()
	h.Run(imageModule, publish, least).Unchanged().Equal("version", first)

	runPVC(h, staged).Changed()
	assert.NotEqual(t, first, h.FourRuns(imageModule, publish, least).Real.Equal("published", true).Text("version"))
}

func TestImageOfAVMRejoinsOnlyACopyWithItsOptions(t *testing.T) {
	h := withServer(t, "Halted", "standard")
	const stuck = "{name: base, vm: web, storage_class_name: full, access_modes: [ReadWriteOnce], wait: false}"
	begun := h.Run(imageModule, stuck).Changed()
	begun.Warned("with version: " + begun.Text("version") + " publishes it")
	h.Run(imageModule, stuck).Equal("version", begun.Text("version"))

	corrected := h.Run(imageModule, "{name: base, vm: web}").Changed().Equal("published", true).Warned("base-"+begun.Text("version"), "unfinished copy")
	assert.NotEqual(t, begun.Text("version"), corrected.Text("version"))
}
