package conformance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/tests/sandbox/client"
)

func TestAdmissionOfNewDataVolumes(t *testing.T) {
	s := newSpace(t)
	const (
		validate = `admission webhook "datavolume-validate.cdi.kubevirt.io" denied the request:  `
		mutate   = `admission webhook "datavolume-mutate.cdi.kubevirt.io" denied the request: `
		size     = `storage: {resources: {requests: {storage: 1Gi}}}`
	)
	for _, row := range []struct {
		spec    string
		code    int32
		message string
	}{
		{`source: ` + image + `, storage: {}`, 422, validate + "Storage size is missing"},
		{`source: ` + image + `, storage: {resources: {requests: {storage: 1Ki}}}`, 422, validate + "Storage size should be at least 1MiB"},
		{`source: ` + image + `, pvc: {resources: {requests: {storage: 1Gi}}}`, 422, validate + "Required value: at least 1 access mode is required"},
		{size, 422, validate + "Data volume should have either Source or SourceRef, or be externally populated"},
		{size + `, source: {blank: {}, upload: {}}`, 422, validate + "Multiple Data volume sources"},
		{size + `, source: {blank: {}}, contentType: archive`, 422, validate + "SourceType cannot be blank and the contentType be archive"},
		{size + `, source: {http: {url: "ftp://example.com/a"}}`, 422, validate + "spec.source Invalid source URL scheme: ftp://example.com/a"},
		{size + `, source: {s3: {url: "s3://bucket/a"}}`, 422, validate + "spec.source Invalid source URL scheme: s3://bucket/a"},
		{size + `, source: {registry: {url: registry.example/fedora}}`, 422, validate + "Illegal registry source URL scheme registry.example/fedora"},
		{
			size + `, source: {http: {url: "https://example.com/a", checksum: "crc:1"}}`, 422,
			validate + "Invalid checksum format: unsupported hash algorithm 'crc': supported algorithms are: md5, sha1, sha256, sha512",
		},
		{size + `, source: {pvc: {namespace: "", name: a}}`, 422, validate + "spec.source.PVC source PVC is not valid"},
		{size + `, source: {pvc: {namespace: nope, name: a}}`, 400, mutate + `namespaces "nope" not found`},
		{size + `, sourceRef: {kind: DataSource, name: nope}`, 400, mutate + `datasources.cdi.kubevirt.io "nope" not found`},
		{spec: size + `, source: {registry: {url: "docker://registry.example/fedora"}}`},
		{spec: size + `, source: {s3: {url: "https://s3.example.com/bucket/a"}}`},
		{spec: size + `, source: {gcs: {url: "gs://bucket/a"}}`},
		{spec: `storage: {}, source: {pvc: {namespace: default, name: nope}}`},
	} {
		_, err := s.try(volumeWithSpec("{"+row.spec+"}"), client.DryRunAll)
		if row.code == 0 {
			assert.NoError(t, err, row.spec)
			continue
		}
		requireRefusal(t, err, row.code, row.message)
		assert.Empty(t, apierrors.ReasonForError(err), row.spec)
	}
}

func TestCloneFromAnotherNamespaceNeedsRightsThere(t *testing.T) {
	s := newSpace(t)
	golden := s.another()
	allow := func(where space, resource string) {
		where.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: alice},
			rules: [{apiGroups: [cdi.kubevirt.io], resources: [` + resource + `], verbs: [create]}]}`)
		where.create(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: alice},
			roleRef: {kind: Role, name: alice}, subjects: [{kind: User, name: alice}]}`)
	}
	config, err := loadConfig()
	require.NoError(t, err)
	config = rest.CopyConfig(config)
	config.Impersonate.UserName = "alice"
	alice := s
	alice.client, err = client.New(config)
	require.NoError(t, err)
	cloneFrom := func(origin space) (object, error) {
		return alice.try(volume("disk", "direct", `{pvc: {namespace: `+origin.namespace+`, name: src}}`), client.DryRunAll)
	}
	awaitToken := func(origin space) {
		s.poll(func() (bool, any) {
			accepted, err := cloneFrom(origin)
			return err == nil && strings.HasPrefix(accepted.note(cdi+"storage.clone.token"), "eyJ"), err
		})
	}

	allow(s, "datavolumes")
	awaitToken(s)
	_, err = cloneFrom(golden)
	requireRefusal(t, err, 422, "User alice has insufficient permissions in clone source namespace "+golden.namespace)
	allow(golden, "datavolumes/source")
	awaitToken(golden)
}

func TestLabelledClaimsTakeTheirProfile(t *testing.T) {
	s := newSpace(t)
	for given, want := range map[string]string{
		``:                        "standard [ReadWriteOnce] Filesystem 1138166334",
		`storageClassName: block`: "block [ReadWriteOnce] Filesystem 1138166334",
		`storageClassName: block, volumeMode: FromStorageProfile`: "block [ReadWriteMany] Block 1073741824",
	} {
		stored, err := s.try(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: disk, labels: {cdi.kubevirt.io/applyStorageProfile: "true"}},
			spec: {resources: {requests: {storage: 1Gi}}, `+given+`}}`, client.DryRunAll)
		require.NoError(t, err)
		assert.Equal(t, want, shape(stored))
	}
}

func shape(claim object) string {
	return strings.Join([]string{
		claim.field("spec.storageClassName"), claim.field("spec.accessModes"), claim.field("spec.volumeMode"), claim.field("spec.resources.requests.storage"),
	}, " ")
}

func TestClassModesAndSizeOfTheClaim(t *testing.T) {
	for given, want := range map[string]string{
		`storage: {resources: {requests: {storage: 1Gi}}}`:                                                              "standard [ReadWriteOnce] Filesystem 1138166334",
		`storage: {storageClassName: late, resources: {requests: {storage: 100Mi}}}`:                                    "late [ReadWriteOnce] Filesystem 111149056",
		`storage: {storageClassName: block, resources: {requests: {storage: 1Gi}}}`:                                     "block [ReadWriteMany] Block 1073741824",
		`storage: {storageClassName: no-profile, accessModes: [ReadWriteMany], resources: {requests: {storage: 64Mi}}}`: "no-profile [ReadWriteMany] Filesystem 71135396",
		`pvc: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}`:                                    "standard [ReadWriteOnce] Filesystem 1Gi",
	} {
		t.Run(want, func(t *testing.T) {
			s := newSpace(t)
			s.create(volumeWithSpec(`{source: {blank: {}}, ` + given + `}`))
			s.await(claims, "disk", shape, want)
		})
	}
}

func TestUpdatesAndExpansion(t *testing.T) {
	s := newSpace(t)
	s.create(volume("disk", "standard", `{blank: {}}`))
	s.create(claim("fixed", "direct"))
	s.create(claim("offline", "standard", knob+"behavior: resize-offline"))
	s.create(claim("broken", "standard", knob+"behavior: resize-error"))
	s.awaitFilled("disk")
	resize := func(name, size string) error {
		s.await(claims, name, object.phase, "Bound")
		return s.patch(claims, name, `spec: {resources: {requests: {storage: `+size+`}}}`)
	}
	capacity := func(o object) string { return o.field("status.capacity.storage") }

	requireRefusal(t, s.patch(volumes, "disk", `spec: {storage: {resources: {requests: {storage: 2Gi}}}}`), 422, "Cannot update DataVolume Spec")
	require.NoError(t, s.patch(volumes, "disk", `spec: {storage: {resources: {requests: {storage: 1024Mi}}}}`))
	requireRefusal(t, resize("disk", "1Gi"), 422, "can not be less than status.capacity")
	requireRefusal(t, resize("fixed", "2Gi"), 403, "must support resize")

	seen := s.follow(claims, "disk")
	require.NoError(t, resize("disk", "3Gi"))
	growth := seen(func(o object) bool { return capacity(o) == "3Gi" })
	assert.Equal(t, []string{"True//"}, growth.of(func(o object) string { return o.condition("Resizing") }))
	assert.Empty(t, growth[len(growth)-1].field("status.conditions"))

	require.NoError(t, resize("broken", "2Gi"))
	s.await(claims, "broken", func(o object) string { return o.condition("ControllerResizeError") }, "True//failed to expand pvc: pool is full")

	require.NoError(t, resize("offline", "2Gi"))
	s.poll(func() (bool, any) {
		o := s.get(claims, "offline")
		return o.condition("FileSystemResizePending") != "" && capacity(o) == "1Gi", o.Object
	})
	s.create(consumer("offline"))
	s.await(claims, "offline", capacity, "2Gi")
}

func TestAdoption(t *testing.T) {
	s := newSpace(t)
	s.create(claim("disk", "direct"))
	existing := s.await(claims, "disk", object.phase, "Bound")
	_, err := s.try(volume("disk", "direct", image))
	requireRefusal(t, err, 422, "Destination PVC "+s.namespace+"/disk already exists")

	s.create(volume("disk", "direct", image, cdi+`allowClaimAdoption: "true"`))
	assert.Equal(t, "N/A", s.await(volumes, "disk", object.phase, "Succeeded").field("status.progress"))
	adopted := s.get(claims, "disk")
	assert.Equal(t, existing.GetAnnotations(), adopted.GetAnnotations(), "nothing is imported")
	assert.Equal(t, "DataVolume", metav1.GetControllerOf(adopted).Kind)

	s.remove(volumes, "disk")
	s.awaitGone(claims, "disk")
}
