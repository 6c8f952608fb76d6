package e2e

import (
	"maps"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const (
	pvcModule      = "kubevirt_pvc"
	pvcImageURL    = "https://images.example.com/disk.qcow2"
	pvcRequestPath = "spec.resources.requests.storage"
)

// pvcArgs is a 100Mi volume named disk, with a wait, and with these changes.
func pvcArgs(h *harness.Harness, changes string) harness.Args {
	args := harness.Args{"name": "disk", "size": "100Mi", "wait": true, "wait_timeout": 60}
	maps.Copy(args, h.Parse("{"+changes+"}"))
	return args
}

func runPVC(h *harness.Harness, changes string, options ...harness.Option) *harness.Result {
	return h.Run(pvcModule, pvcArgs(h, changes), options...)
}

// pvcName names a volume after its case, so that the cases of a test can share a namespace.
func pvcName(testCase string) string {
	return "disk-" + strings.NewReplacer(",", "-", " ", "-", "_", "-").Replace(testCase)
}

// pvcImport is a source whose URL holds a word that steers the simulator.
func pvcImport(word string) string {
	return `cdi_source: {http: {url: "https://images.example.com/` + word + `.qcow2"}}`
}

// pvcAnnotated creates an import as community.kubevirt did.
func pvcAnnotated(h *harness.Harness, url string) {
	h.Create(`
		apiVersion: v1
		kind: PersistentVolumeClaim
		metadata:
		  name: disk
		  annotations: {cdi.kubevirt.io/storage.import.source: http, cdi.kubevirt.io/storage.import.endpoint: "` + url + `"}
		spec: {accessModes: [ReadWriteOnce], storageClassName: direct, resources: {requests: {storage: 100Mi}}}`)
}

func TestPVCPlainClaim(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runs := h.FourRuns(pvcModule, pvcArgs(h, `labels: {tier: 1}`))
	runs.Real.NoWarnings().Equal("method", "create").Equal("bound", true).Equal("populated", false).Equal("data_volume", harness.Args{}).
		Equal("result.metadata.labels.tier", "1").Equal("result.spec.accessModes", []string{"ReadWriteOnce"})
	assert.Nil(t, h.Find(harness.DataVolume, "disk"))

	proxy := h.Proxy()
	runPVC(h, `size: 102400Ki`, harness.Through(proxy)).Unchanged().NoWarnings()
	assert.Len(t, proxy.Requests(), 1, "a task with nothing to do costs one GET")

	h.FourRuns(pvcModule, pvcArgs(h, `labels: {tier: null}, annotations: {note: kept}`)).Real.
		Equal("result.metadata.labels.tier", nil).Equal("result.metadata.annotations.note", "kept")
	h.FourRuns(pvcModule, pvcArgs(h, `state: absent`)).Real.Equal("method", "delete").Equal("bound", false)
	assert.Nil(t, h.Find(harness.PVC, "disk"))
}

func TestPVCPlainClaimNeedsNeitherCDINorKubeVirt(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Path: `kubevirt\.io/`, Times: faultproxy.Always},
		faultproxy.Refuse(404, "the server could not find the requested resource"))
	runPVC(h, ``, harness.Through(proxy)).Changed().Equal("bound", true)
	runPVC(h, `name: other, cdi_source: {blank: yes}`, harness.Through(proxy)).Failed("check that CDI")
	runPVC(h, `state: absent`, harness.Through(proxy)).Changed()

	// Rights are checked first, so anybody but an administrator is refused a kind that the cluster does not have.
	tenant := h.Proxy()
	tenant.Inject(faultproxy.Rule{Path: `kubevirt\.io/\w+/namespaces/`, Times: faultproxy.Always}, faultproxy.Status(403))
	tenant.Inject(faultproxy.Rule{Path: `kubevirt\.io/\w+$`, Times: faultproxy.Always},
		faultproxy.Refuse(404, "the server could not find the requested resource"))
	runPVC(h, ``, harness.Through(tenant)).Changed()
	runPVC(h, `name: other, cdi_source: {blank: yes}`, harness.Through(tenant)).Failed("check that CDI")
	runPVC(h, `state: absent`, harness.Through(tenant)).Changed()
}

func TestPVCWithASourceThatKubernetesServes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runs := h.FourRuns(pvcModule, pvcArgs(h, `storage_class_name: late, bind_immediately: true,
		definition: {spec: {dataSource: {kind: PersistentVolumeClaim, name: gold}}}`))
	assert.Contains(t, runs.Real.Warned("no effect without cdi_source").Equal("populated", false).Msg(), "not bound yet")
}

func TestPVCOldOptions(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runs := h.FourRuns(pvcModule, `
		name: disk
		storage: 200Mi
		force: yes
		merge_type: merge
		volume_name: by-hand
		volume_mode: Block
		storage_class_name: ""
		selector: {matchLabels: {rack: 7}}
		definition:
		  kind: PersistentVolumeClaim
		  metadata: {labels: {from: definition}}
		  spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 5Gi}}}`)
	runs.Real.Warned("force has no effect").Equal("result.metadata.labels.from", "definition").Equal("result.spec", h.Parse(`{
		accessModes: [ReadWriteMany], resources: {requests: {storage: 200Mi}}, selector: {matchLabels: {rack: "7"}},
		storageClassName: "", volumeMode: Block, volumeName: by-hand}`))
}

func TestPVCImport(t *testing.T) {
	t.Parallel()
	for _, class := range []string{"standard", "direct"} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			args := `stuck_timeout: 1, storage_class_name: ` + class + `, ` + pvcImport("noisy")
			runs := h.FourRuns(pvcModule, pvcArgs(h, args))
			runs.Check.Equal("result.metadata.name", "disk").Equal("populated", false)
			runs.Real.NoWarnings().Equal("bound", true).Equal("populated", true).
				Equal("data_volume.status.phase", "Succeeded").Equal("result."+pvcRequestPath, "111149056")
			runs.Again.NoWarnings().Equal("populated", true)

			h.FourRuns(pvcModule, pvcArgs(h, args+`, labels: {os: fedora}`)).Real.
				Equal("result.metadata.labels.os", "fedora").Equal("data_volume.metadata.labels.os", "fedora")
			h.FourRuns(pvcModule, pvcArgs(h, `state: absent`))
			assert.Nil(t, h.Find(harness.DataVolume, "disk"))
			assert.Nil(t, h.Find(harness.PVC, "disk"))
		})
	}
}

func TestPVCSources(t *testing.T) {
	t.Parallel()
	golden := harness.New(t)
	runPVC(golden, `name: gold, cdi_source: {blank: yes}`).Equal("populated", true)
	golden.Create(`
		{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataSource, metadata: {name: gold}, spec: {source: {pvc: {name: gold, namespace: $NS}}}}
		---
		{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: gold}, spec: {source: {persistentVolumeClaimName: gold}}}`)
	target := harness.New(t)
	target.Create(`
		{apiVersion: v1, kind: Secret, metadata: {name: login}}
		---
		{apiVersion: v1, kind: ConfigMap, metadata: {name: ca}}`)
	gold := `{name: gold, namespace: ` + golden.Namespace + `}`

	for name, args := range map[string]string{
		"http":        `cdi_source: {http: {url: "` + pvcImageURL + `", secretRef: login, certConfigMap: ca, checksum: "md5:bf619eac0cdf3f68d496ea9344137e8b"}, content_type: archive}`,
		"s3":          `cdi_source: {s3: {url: "https://s3.example.com/bucket/disk", secretRef: login}}`,
		"gcs":         `cdi_source: {gcs: {url: "gs://bucket/disk"}}`,
		"registry":    `cdi_source: {registry: {url: example.com/containerdisks/fedora}}`,
		"pvc":         `size: null, cdi_source: {pvc: ` + gold + `}`,
		"snapshot":    `cdi_source: {snapshot: ` + gold + `}`,
		"data_source": `size: null, cdi_source: {data_source: ` + gold + `}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h, args := target.For(t), args+`, name: `+pvcName(name)
			first := runPVC(h, args).Changed().NoWarnings().Equal("populated", true)
			if token := h.Get(harness.DataVolume, pvcName(name)).Text("metadata.annotations[cdi.kubevirt.io/storage.clone.token]"); name == "pvc" {
				require.NotEmpty(t, token)
				first.Hides(token)
			}
			runPVC(h, args).Unchanged().NoWarnings()
		})
	}
}

func TestPVCModesComeFromTheProfile(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	runPVC(h, `storage_class_name: block, cdi_source: {blank: yes}`).
		Equal("result.spec.volumeMode", "Block").Equal("result.spec.accessModes", []string{"ReadWriteMany"})
}

func TestPVCLateBinding(t *testing.T) {
	t.Parallel()
	for _, class := range []string{"late", "late-populator"} {
		t.Run(class, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			onClass := `storage_class_name: ` + class + `, `
			plain := runPVC(h, onClass+`name: plain, bind_immediately: true`).Changed().Equal("bound", false).Warned("no effect without cdi_source")
			assert.Contains(t, plain.Msg(), "binds on first use")
			runPVC(h, onClass+`name: plain, size: 1Gi`).Failed("only a bound PVC can grow")

			args := onClass + pvcImport("disk")
			parked := runPVC(h, args).Changed().Equal("bound", false).Equal("populated", false)
			assert.Contains(t, parked.Msg(), "waits for its first consumer; bind_immediately")
			h.FourRuns(pvcModule, pvcArgs(h, args+`, bind_immediately: true`)).Real.Equal("populated", true)
			runPVC(h, args+`, name: at-once, bind_immediately: true`).Changed().Equal("populated", true)
		})
	}
}

func TestPVCSize(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const blank = `cdi_source: {blank: yes}, `
	runPVC(h, blank+`size: 1Gi`).Changed()
	runPVC(h, blank+`size: 1024Mi`).Unchanged().NoWarnings()
	runPVC(h, blank+`size: 512Mi`).Unchanged().Warned("cannot shrink", "created as 1Gi")
	runs := h.FourRuns(pvcModule, pvcArgs(h, blank+`size: 2Gi`))
	runs.Real.Equal("result.status.capacity.storage", "2Gi")
	runs.Again.NoWarnings()

	runPVC(h, `name: fixed, storage_class_name: direct`).Changed()
	for _, mode := range [][]harness.Option{{harness.Check}, nil} {
		runPVC(h, `name: fixed, size: 1Gi`, mode...).Failed("from 100Mi to 1Gi", "direct does not have allowVolumeExpansion").Equal("changed", false)
	}

	runPVC(h, `name: offline, annotations: {sandbox.virtgo.kubevirt/behavior: resize-offline}`).Changed()
	assert.Contains(t, runPVC(h, `name: offline, size: 1Gi`).Changed().Msg(), "next mounts it")
}

func TestPVCBadInputSendsNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	for args, want := range map[string]string{
		`size: 10GB`:                            "write 10Gi",
		`size: 10`:                              "add a unit",
		`name: ../x`:                            "not a valid name",
		`access_modes: RWO`:                     "ReadWriteOnce",
		`cdi_source: {blank: yes, upload: yes}`: "exactly one",
		`definition: {kind: DataVolume}`:        "must be a PersistentVolumeClaim",
		`definition: {spec: [a]}`:               "resource_definition.spec",
		`labels: {a: [b]}`:                      "labels.a",
	} {
		runPVC(h, args, harness.Through(proxy)).Failed(want).Equal("changed", false)
	}
	assert.Empty(t, proxy.Requests().Lines())
	runPVC(h, `size: null`).Failed("needs a size")
}

func TestPVCNeverImportsOverAClaim(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	pvcAnnotated(h, pvcImageURL)
	runPVC(h, pvcImport("disk")).Unchanged().Equal("populated", true).Equal("data_volume", harness.Args{})
	runPVC(h, `name: plain`).Changed()
	runPVC(h, `name: imported, `+pvcImport("disk")).Changed()

	proxy := h.Proxy()
	for args, want := range map[string]string{
		pvcImport("other"):                      "cdi_source.http.url is " + pvcImageURL,
		`name: imported, ` + pvcImport("other"): "cdi_source.http.url is " + pvcImageURL,
		`name: plain, ` + pvcImport("disk"):     "is not imported over",
		`name: imported, cdi_source: {http: {url: "` + pvcImageURL + `", secretRef: a}}`: "cdi_source.http.secretRef is not set",
		`name: plain, force: true, labels: {a: b}, storage_class_name: direct`:           "storage_class_name",
		`name: plain, annotations: {cdi.kubevirt.io/storage.import.source: none}`:        "would let CDI write over",
	} {
		runPVC(h, args, harness.Through(proxy)).Failed(want).Equal("changed", false)
	}
	assert.Empty(t, proxy.Requests().Writes().Lines())
}

func TestPVCSettingThatTheClusterDrops(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const args = `cdi_source: {http: {url: "` + pvcImageURL + `?sig=first", mirrors: 2}}`
	runPVC(h, args).Changed().Warned("does not know", "mirrors")
	runPVC(h, strings.Replace(args, "first", "renewed", 1)).Unchanged().Warned("does not know", "mirrors")
}

func TestPVCWithoutAWait(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	args := `wait: false, storage_class_name: direct, ` + pvcImport("stalled")
	runPVC(h, args).Changed().Equal("populated", false).Equal("data_volume.metadata.name", "disk")
	h.WaitFor(harness.DataVolume, "disk", "status.progress", "42.50%")
	assert.Contains(t, runPVC(h, args).Unchanged().Equal("bound", true).Equal("populated", false).Msg(), "42.50%")
	runPVC(h, pvcImport("stalled")+`, wait_timeout: 1`).Failed("timed out", "phase ImportInProgress, progress 42.50%, 0 restarts").Equal("changed", false)
}

func TestPVCForksCreateOneVolume(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	var forks []*harness.Task
	for range 6 {
		forks = append(forks, h.Start(pvcModule, pvcArgs(h, pvcImport("disk"))))
	}
	creators := 0
	for _, fork := range forks {
		if fork.Result().OK().Equal("populated", true).Bool("changed") {
			creators++
		}
	}
	assert.Equal(t, 1, creators)
}

func TestPVCLostReplyIsStillAChange(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "POST", Path: "datavolumes"}, faultproxy.LoseReply())
	runPVC(h, pvcImport("disk"), harness.Through(proxy)).Changed().Equal("method", "create").Equal("populated", true)
}

func TestPVCUnderItsRole(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := harness.As(h.LeastPrivileged(pvcModule))
	runPVC(h, `name: plain, storage_class_name: late`, account).Changed()
	runPVC(h, pvcImport("disk"), account).Changed().Equal("populated", true)
	runPVC(h, pvcImport("disk")+`, size: 1Gi, labels: {a: b}`, account).Changed().NoWarnings()
	runPVC(h, `name: broken, `+pvcImport("missing"), account).Failed("404")
	runPVC(h, `state: absent`, account).Changed()
}
