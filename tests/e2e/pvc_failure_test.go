package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestPVCFailsEarlyWithTheCause(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const impatient = `stuck_timeout: 1, `
	for name, test := range map[string]struct{ args, want string }{
		"crash loop":         {pvcImport("missing"), "the transfer keeps failing; last error: Unable to connect to http data source: expected status code 200, got 404"},
		"crash loop, direct": {impatient + `storage_class_name: direct, ` + pvcImport("missing"), "got 404"},
		"checksum":           {pvcImport("corrupt"), "checksum mismatch"},
		"image too large":    {pvcImport("too-large"), "with a larger size"},
		"no secret":          {impatient + `cdi_source: {http: {url: "` + pvcImageURL + `", secretRef: login}}`, `secret "login" not found`},
		"no class":           {impatient + `storage_class_name: nope, cdi_source: {blank: yes}`, "storage class nope does not exist"},
		"no class, plain":    {impatient + `storage_class_name: nope`, "storage class nope does not exist"},
		"no profile":         {impatient + `storage_class_name: no-profile, cdi_source: {blank: yes}`, "give access_modes"},
		"no clone source":    {impatient + `cdi_source: {pvc: {name: nope}}`, "CloneWithoutSource"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			runPVC(h.For(t), test.args+`, name: `+pvcName(name)).Failed("gave up", test.want).Equal("changed", true).Equal("populated", false)
		})
	}
}

func TestPVCCloneFailures(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const clone = `cdi_source: {pvc: {name: gold}}, `
	runPVC(h, `name: gold, size: 1Gi, cdi_source: {blank: yes}`).Changed()
	runPVC(h, clone+`name: small`).Failed("gave up", "smaller than the source")
	runPVC(h, clone+`name: small-direct, storage_class_name: direct`).Failed("gave up", "smaller than the source")
	runPVC(h, clone+`size: 1Gi, annotations: {sandbox.virtgo.kubevirt/behavior: missing}`).Failed("gave up", "last error: Error POSTing")
}

func TestPVCOneFailureIsRiddenOut(t *testing.T) {
	t.Parallel()
	runPVC(harness.New(t), pvcImport("flaky")).Changed().Equal("populated", true)
}

// The PVC is Bound, its pod is Running and has restarted once: only the events show that it will never fill.
func TestPVCRecurringImportError(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	pvcAnnotated(h, "https://images.example.com/recurring.qcow2")
	h.WaitFor(harness.PVC, "disk", "metadata.annotations[cdi.kubevirt.io/storage.pod.restarts]", "1")
	runPVC(h, `stuck_timeout: 1, `+pvcImport("recurring")).
		Failed("stuck for 1 s", "phase Bound, pod Running", "1 restart:", "ErrImportFailed events); last error: ").
		Equal("bound", true).Equal("populated", false)
	runPVC(h, `wait: false`).Unchanged().Equal("bound", true).Equal("populated", false)
}

func TestPVCWantOfCapacityIsNamedAtTheTimeout(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ args, sign, want string }{
		"a full pool": {`storage_class_name: full, cdi_source: {blank: yes}`, "failed to provision volume: pool is full", "warning ProvisioningFailed"},
		"no node":     {pvcImport("unschedulable"), "Importer pod cannot be scheduled", "Unschedulable"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			runPVC(h, test.args+`, wait: false`).Changed()
			h.Eventually("the event", func() bool {
				for _, event := range h.List(harness.Event) {
					if event.Text("message") == test.sign {
						return true
					}
				}
				return false
			})
			runPVC(h, test.args+`, wait_timeout: 2, stuck_timeout: 1`).Failed("timed out", "progress N/A, 0 restarts", test.want, test.sign)
		})
	}
}

func TestPVCHidesCredentialsInURLs(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const (
		verbose = `_ansible_verbosity: 4, storage_class_name: direct, `
		address = `://me:MARK-password@images.example.com/disk?X-Amz-Signature=MARK-signature"`
		source  = `cdi_source: {http: {url: "https` + address + `, extraHeaders: ["Authorization: Bearer MARK-header"]}}`
	)
	runPVC(h, verbose+source, harness.Diff).Changed().Hides("MARK-")
	assert.Contains(t, h.Get(harness.DataVolume, "disk").Text("spec.source.http.url"), "MARK-password")
	runPVC(h, verbose+source).Unchanged().Hides("MARK-")
	runPVC(h, verbose+strings.ReplaceAll(source, "MARK-", "MARK-renewed-")).Unchanged().NoWarnings().Hides("MARK-")
	runPVC(h, verbose+pvcImport("other")).Failed("cdi_source.http.url").Hides("MARK-")
	runPVC(h, verbose+`name: refused, cdi_source: {http: {url: "ftp`+address+`}}`).Failed("scheme").Hides("MARK-")
	runPVC(h, verbose+source+`, wait: perhaps`).Failed("wait").Hides("MARK-")
	runPVC(h, `state: absent, wait: false`, harness.Diff).Changed().Hides("MARK-")
}

func TestPVCAbsentRefusesTheDiskOfAVM(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runPVC(h, `name: data`).Changed()
	h.Create(`
		apiVersion: kubevirt.io/v1
		kind: VirtualMachine
		metadata: {name: web}
		spec:
		  runStrategy: Halted
		  dataVolumeTemplates:
		    - metadata: {name: root}
		      spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 100Mi}}}}
		  template:
		    spec:
		      domain: {devices: {}, memory: {guest: 128Mi}}
		      volumes:
		        - {name: root, dataVolume: {name: root}}
		        - {name: data, persistentVolumeClaim: {claimName: data}}`)
	awaitFilled(h, "root")
	runPVC(h, `name: root, state: absent`).Failed("VirtualMachine "+h.Namespace+"/web owns it").Equal("changed", false)
	runPVC(h, `name: data, state: absent`, harness.Check).Failed("VirtualMachine " + h.Namespace + "/web uses it")

	blind := h.ServiceAccount(harness.Allow("", "persistentvolumeclaims", "get delete"))
	runPVC(h, `name: data, state: absent`, harness.As(blind)).Failed("unknown whether a VM uses it", "virtualmachines")
	assert.False(t, h.Get(harness.PVC, "data").Has("metadata.deletionTimestamp"))

	h.Delete(harness.VM, "web")
	runPVC(h, `name: data, state: absent`).Changed()
}

func TestPVCHeldByAPod(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const blank = `cdi_source: {blank: yes}`
	earlier := runPVC(h, blank).Changed().Text("result.metadata.uid")
	h.Create(`
		apiVersion: v1
		kind: Pod
		metadata: {name: reader}
		spec:
		  nodeName: node1
		  terminationGracePeriodSeconds: 0
		  containers: [{name: main, image: example.com/reader}]
		  volumes: [{name: disk, persistentVolumeClaim: {claimName: disk}}]`)
	runPVC(h, `state: absent, stuck_timeout: 1`).Failed("held by Pod "+h.Namespace+"/reader").Equal("changed", true)
	runPVC(h, `state: absent, wait: false`).Unchanged()

	runPVC(h, blank, harness.Check).Changed().Equal("method", "create")
	runPVC(h, blank+`, wait_timeout: 0`).Failed("still being deleted", "reader").Equal("changed", false)
	successor := h.Start(pvcModule, pvcArgs(h, blank))
	h.Delete(harness.Pod, "reader")
	assert.NotEqual(t, earlier, successor.Result().Changed().Equal("populated", true).Text("result.metadata.uid"))
}
