package disks

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/schema"
)

func request(t *testing.T, pvc, source string) Request {
	t.Helper()
	r := Request{PVC: objecttest.Parse(t, pvc)}
	if source != "" {
		var err error
		r.Source, err = ParseSource(objecttest.Parse(t, source), "lab", &schema.Typer{})
		require.NoError(t, err)
	}
	return r
}

func ofSize(size string) string { return `{spec: {resources: {requests: {storage: "` + size + `"}}}}` }

func TestSourcesBecomeDataVolumes(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`{http: {url: "https://a/b", secretRef: s, checksum: "md5:00"}, content_type: archive}`:           `{source: {http: {url: "https://a/b", secretRef: s, checksum: "md5:00"}}, contentType: archive}`,
		`{http: {url: "https://a/b\n", cert_config_map: ca, secretRef: "", insecure_skip_verify: "yes"}}`: `{source: {http: {url: "https://a/b", certConfigMap: ca, insecureSkipVerify: true}}}`,
		`{gcs: "gs://bucket/a"}`:                 `{source: {gcs: {url: "gs://bucket/a"}}}`,
		`{registry: {url: example.com/fedora}}`:  `{source: {registry: {url: "docker://example.com/fedora"}}}`,
		`{registry: {imageStream: fedora}}`:      `{source: {registry: {imageStream: fedora}}}`,
		`{pvc: {name: 2024}}`:                    `{source: {pvc: {name: "2024", namespace: lab}}}`,
		`{snapshot: {name: a, namespace: gold}}`: `{source: {snapshot: {name: a, namespace: gold}}}`,
		`{pvc: gold/a}`:                          `{source: {pvc: {name: a, namespace: gold}}}`,
		`{data_source: fedora}`:                  `{sourceRef: {kind: DataSource, name: fedora, namespace: lab}}`,
		`{blank: yes}`:                           `{source: {blank: {}}}`,
		`{blank: null}`:                          `{source: {blank: {}}}`,
		`{upload: {}, blank: "no", http: null}`:  `{source: {upload: {}}}`,
	} {
		created, err := request(t, ofSize("1Gi"), source).NewObject(virt.DataVolumes.Named("lab", "disk"))
		require.NoError(t, err, source)
		spec := objecttest.Parse(t, want)
		spec.Set("1Gi", "storage", "resources", "requests", "storage")
		assert.Equal(t, spec, created.Map("spec"), source)
	}
}

func TestBadSources(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		`{blank: yes, upload: yes}`:       "got: blank, upload",
		`{blank: no}`:                     "got: none",
		`{content_type: archive}`:         "got: none",
		`{url: "https://a/b"}`:            `no key "url"`,
		`{http: {secretRef: s}}`:          "cdi_source.http needs a url",
		`{http: [a]}`:                     "cdi_source.http needs a url",
		`{pvc: {namespace: a}}`:           "cdi_source.pvc needs a name",
		`{s3: {url: "s3://bucket/a"}}`:    "https://<endpoint>",
		`{blank: yes, content_type: [a]}`: "kubevirt, archive",
	} {
		_, err := ParseSource(objecttest.Parse(t, source), "lab", &schema.Typer{})
		assert.ErrorContains(t, err, want, source)
	}
}

func TestOnlyClonesNeedNoSize(t *testing.T) {
	t.Parallel()
	ref := virt.DataVolumes.Named("lab", "disk")
	created, err := request(t, `{}`, `{pvc: gold}`).NewObject(ref)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{}, created.Get("spec", "storage"))
	for _, source := range []string{"", `{blank: yes}`} {
		_, err = request(t, `{}`, source).NewObject(ref)
		assert.ErrorContains(t, err, "needs a size")
	}
}

// imported is a 1Gi import as CDI leaves it.
func imported(t *testing.T) Volume {
	t.Helper()
	return Volume{
		DataVolume: objecttest.Parse(t, `{kind: DataVolume, metadata: {name: disk}, spec: {
			source: {http: {url: "https://a/b", secretRef: s}}, storage: {resources: {requests: {storage: 1Gi}}}}}`),
		PVC: objecttest.Parse(t, `{metadata: {name: disk, labels: {app: containerized-data-importer}},
			spec: {accessModes: [ReadWriteOnce, ReadOnlyMany], storageClassName: fast, volumeMode: Filesystem, resources: {requests: {storage: "1138166334"}}},
			status: {phase: Bound, capacity: {storage: "1138166334"}}}`),
	}
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	filled := imported(t)
	withAnnotations := func(annotations string) Volume {
		return Volume{PVC: object.Merge(filled.PVC, objecttest.Parse(t, `{metadata: {annotations: `+annotations+`}}`))}
	}
	oldImport := withAnnotations(`{` + annImportSource + `: http, ` + annEndpoint + `: "https://a/b", ` + annImportPrefix + `secretName: s}`)
	for name, test := range map[string]struct {
		volume            Volume
		pvc, source, want string
	}{
		"the same":               {filled, `{spec: {accessModes: [ReadOnlyMany, ReadWriteOnce], storageClassName: fast}}`, `{http: "https://a/b", content_type: kubevirt}`, ""},
		"no source given":        {filled, `{}`, "", ""},
		"another URL":            {filled, `{}`, `{http: "https://a/c"}`, "cdi_source.http.url is https://a/b, but the task wants https://a/c"},
		"another kind":           {filled, `{}`, `{blank: yes}`, "cdi_source is http, but the task wants blank"},
		"another content":        {filled, `{}`, `{http: "https://a/b", content_type: archive}`, "content_type is kubevirt"},
		"an upload":              {filled, `{}`, `{upload: yes}`, "was not made for an upload"},
		"two fields":             {filled, `{spec: {storageClassName: slow, volumeMode: Block}}`, "", "storage_class_name (spec.storageClassName) is fast, but the task wants slow; volume_mode"},
		"access modes":           {filled, `{spec: {accessModes: [ReadWriteMany]}}`, "", "access_modes"},
		"a selector":             {filled, `{spec: {selector: {matchLabels: {a: b}}}}`, "", "selector (spec.selector) is not set"},
		"old import":             {oldImport, `{}`, `{http: {url: "https://a/b", secretRef: s}}`, ""},
		"old import, other URL":  {oldImport, `{}`, `{http: "https://a/c"}`, "cdi_source.http.url"},
		"old blank":              {withAnnotations(`{` + annImportSource + `: none}`), `{}`, `{blank: yes}`, ""},
		"old upload":             {withAnnotations(`{` + annUploadTarget + `: ""}`), `{}`, `{upload: yes}`, ""},
		"old clone":              {withAnnotations(`{` + annCloneRequest + `: gold/a}`), `{}`, `{pvc: {namespace: gold, name: a}}`, ""},
		"old clone, other place": {withAnnotations(`{` + annCloneRequest + `: gold/a}`), `{}`, `{pvc: a}`, "cdi_source.pvc.namespace is gold"},
		"a plain PVC":            {withAnnotations(`{}`), `{}`, `{blank: yes}`, "is not imported over"},
		"import by annotation":   {withAnnotations(`{}`), `{metadata: {annotations: {` + annImportSource + `: none}}}`, "", "would let CDI write over"},
		"growth before a PVC":    {Volume{DataVolume: filled.DataVolume}, ofSize("2Gi"), "", "only a bound PVC can grow"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := request(t, test.pvc, test.source)
			if test.want != "" {
				assert.ErrorContains(t, r.Refusal(test.volume), test.want)
				return
			}
			assert.NoError(t, r.Refusal(test.volume))
			assert.Equal(t, test.volume.PVC, r.UpdatedPVC(test.volume))
		})
	}
}

func TestAnEmptyValueIsAMissingOne(t *testing.T) {
	t.Parallel()
	for pair, want := range map[string]bool{
		`{stored: {apiGroup: null, name: a}, wanted: {name: a}}`:                               true,
		`{stored: {apiGroup: null, name: a}, wanted: {apiGroup: "", name: a}}`:                 true,
		`{stored: {matchLabels: {a: b}}, wanted: {matchLabels: {a: b}, matchExpressions: []}}`: true,
		`{stored: {}, wanted: {matchLabels: {}}}`:                                              true,
		`{wanted: false}`:            true,
		`{wanted: "false"}`:          false,
		`{stored: fast, wanted: ""}`: false,
		`{stored: {apiGroup: g, name: a}, wanted: {name: a}}`:                   false,
		`{stored: {matchLabels: {a: b}}, wanted: {matchLabels: {a: b, c: ""}}}`: false,
	} {
		values := objecttest.Parse(t, pair)
		assert.Equal(t, want, same(values["stored"], values["wanted"]), pair)
	}
}

func TestSizeIsAMinimum(t *testing.T) {
	t.Parallel()
	resized := func(request, capacity string, v Volume) Volume {
		o := Observation{Volume: Volume{v.DataVolume, v.PVC.Clone()}}
		sized(request, capacity)(&o)
		return o.Volume
	}
	filled := imported(t)
	plain := Volume{PVC: filled.PVC}
	for _, test := range []struct {
		volume        Volume
		size, request string
		warns         bool
	}{
		{filled, "1Gi", "1138166334", false},
		{filled, "1024Mi", "1138166334", false},
		{filled, "1G", "1138166334", true},
		{filled, "2Gi", "2Gi", false},
		{resized("2Gi", "2Gi", filled), "2Gi", "2Gi", false},
		{resized("2Gi", "2Gi", filled), "1Gi", "2Gi", true},
		{resized("1Gi", "1Gi", plain), "1024Mi", "1Gi", false},
		{resized("1Gi", "1Gi", plain), "1000Mi", "1Gi", true},
		{resized("3Gi", "1Gi", plain), "2Gi", "3Gi", true},
		{resized("1Gi", "100Gi", plain), "5Gi", "1Gi", false},
	} {
		r := request(t, ofSize(test.size), "")
		assert.Equal(t, test.request, r.UpdatedPVC(test.volume).String("spec", "resources", "requests", "storage"), test.size)
		assert.Equal(t, test.warns, r.Cautions(test.volume) != nil, "%s of %s", test.size, test.request)
	}
}

func TestTheLabelThatCDIKeepsIsNotFoughtOver(t *testing.T) {
	t.Parallel()
	r, v := request(t, `{metadata: {labels: {app: web, tier: db}}}`, ""), imported(t)
	assert.Equal(t, object.Object{"app": cdiLabelValue, "tier": "db"}, r.UpdatedPVC(v).Map("metadata", "labels"))
	assert.Equal(t, "web", r.UpdatedDataVolume(v).Label("app"))
	assert.Len(t, r.Cautions(v), 1)
}
