package conformance

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/sandbox/client"
)

const bindNow = cdi + `storage.bind.immediate.requested: "false"`

func podPhase(o object) string { return o.note(cdi + "storage.pod.phase") }

func progress(o object) string { return o.field("status.progress") }

// assertPhases allows for a claim that binds before its DataVolume has said Pending.
func assertPhases(t *testing.T, want []string, seen history) {
	t.Helper()
	got := seen.of(object.phase)
	if want[0] == "Pending" && got[0] != "Pending" {
		want = want[1:]
	}
	assert.Equal(t, want, got)
}

func TestImportOnThePopulatorPath(t *testing.T) {
	s := newSpace(t)
	follow := s.follow(volumes, "disk")
	s.create(volume("disk", "standard", image))
	seen := follow(ready)

	assertPhases(t, []string{"Pending", "ImportScheduled", "ImportInProgress", "Succeeded"}, seen)
	assert.Equal(t, []string{"N/A", "42.50%", "100.0%"}, seen.of(progress))
	assert.Equal(t, []string{"False//", "False/ContainerCreating/", "True/Pod is running/", "False/Completed/Import Complete"}, seen.of(object.running))
	first := seen[slices.IndexFunc(seen, func(o object) bool { return o.phase() == "Succeeded" })]
	assert.Equal(t, "False/Pending/PVC disk Pending", first.bound(), "Succeeded comes before the binding")

	target := s.get(claims, "disk")
	prime := s.blank(claims, "prime-"+string(target.GetUID()))
	assert.Equal(t, prime.GetName(), target.note(cdi+"storage.populator.pvcPrime"))
	assert.Equal(t, "VolumeImportSource", target.field("spec.dataSourceRef.kind"))
	assert.Empty(t, target.note(cdi+"storage.import.endpoint"))
	assert.Contains(t, s.awaitEvent(target, "Warning", "ProvisioningFailed").Message, "the object has been modified")
	s.awaitEvent(prime, "Warning", "ClaimMisbound")
	s.awaitGone(claims, prime.GetName())
	s.awaitGone(pods, "importer-"+prime.GetName())

	s.remove(volumes, "disk")
	s.awaitGone(corev1.SchemeGroupVersion.WithKind("PersistentVolume"), target.field("spec.volumeName"))
}

func TestImportOnTheDirectPath(t *testing.T) {
	s := newSpace(t)
	followVolume, followClaim := s.follow(volumes, "disk"), s.follow(claims, "disk")
	s.create(volume("disk", "direct", fromURL("noisy"), knob+"duration: 1ms"))
	seen := followVolume(ready)

	assertPhases(t, []string{"Pending", "PVCBound", "ImportScheduled", "ImportInProgress", "ImportScheduled", "ImportInProgress", "Succeeded"}, seen)
	assert.Contains(t, seen.of(object.running), "False/Scratch space required/scratch space required and none found")
	assert.Contains(t, seen.of(object.bound), "False/Pending/Waiting for a volume to be created")
	assert.Empty(t, seen.of(func(o object) string { return o.field("status.restartCount") }))
	assert.Equal(t, []string{"Failed", "Pending", "Running", "Pending", "Running", "Succeeded"},
		followClaim(func(o object) bool { return podPhase(o) == "Succeeded" }).of(podPhase))
	target := s.get(claims, "disk")
	assert.Equal(t, "https://images.example.com/noisy.qcow2", target.note(cdi+"storage.import.endpoint"))
	s.awaitEvent(target, "Warning", "ErrStartingPod")
	s.awaitGone(claims, "disk-scratch")
}

func TestEverySourceOfAnImport(t *testing.T) {
	s := newSpace(t)
	sources := map[string]string{
		"s3": `{s3: {url: "https://s3.example.com/a"}}`, "gcs": `{gcs: {url: "gs://bucket/a"}}`,
		"registry": `{registry: {url: "docker://registry.example/a"}}`, "none": `{blank: {}}`,
	}
	for name, source := range sources {
		s.create(volume(name, "direct", source))
	}
	for name := range sources {
		assert.Equal(t, name, s.awaitFilled(name).note(cdi+"storage.import.source"))
	}
}

func TestSlowImportMoves(t *testing.T) {
	s := newSpace(t)
	follow := s.follow(volumes, "disk")
	s.create(volume("disk", "standard", fromURL("slow"), knob+"duration: 1h"))
	seen := follow(func(o object) bool { return strings.HasSuffix(progress(o), "%") && progress(o) != "0.00%" })
	assert.Equal(t, "ImportInProgress", seen[len(seen)-1].phase())
}

func TestClaimsWithoutADataVolume(t *testing.T) {
	s := newSpace(t)
	s.create(claim("plain", "standard"))
	assert.Empty(t, podPhase(s.await(claims, "plain", object.phase, "Bound")))
	require.NoError(t, s.patch(claims, "plain", `metadata: {annotations: {cdi.kubevirt.io/storage.import.endpoint: "https://example.com/flaky"}}`))
	assert.Equal(t, "1", s.await(claims, "plain", podPhase, "Succeeded").note(cdi+"storage.pod.restarts"))

	s.create(`{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: populated}, spec: {accessModes: [ReadWriteOnce],
		resources: {requests: {storage: 1Gi}}, dataSourceRef: {apiGroup: cdi.kubevirt.io, kind: VolumeImportSource, name: img}}}`)
	s.create(`{apiVersion: cdi.kubevirt.io/v1beta1, kind: VolumeImportSource, metadata: {name: img}, spec: {source: ` + image + `}}`)
	assert.Equal(t, "Succeeded", podPhase(s.await(claims, "populated", object.phase, "Bound")))
}

func TestLateBinding(t *testing.T) {
	for class, parked := range map[string]string{"late": "WaitForFirstConsumer", "late-populator": "PendingPopulation"} {
		t.Run(class, func(t *testing.T) {
			s := newSpace(t)
			s.create(claim("empty", class, bindNow))
			s.create(volume("annotated", class, image))
			s.create(volume("used", class, image))
			s.await(volumes, "annotated", object.phase, parked)
			s.await(volumes, "used", object.phase, parked)
			require.NoError(t, s.patch(volumes, "annotated", `metadata: {annotations: {`+bindNow+`}}`))

			follow := s.follow(volumes, "eager")
			s.create(volume("eager", class, image, bindNow))
			assert.Equal(t, class == "late", slices.Contains(follow(ready).of(object.phase), parked), "only the direct path looks parked")

			for _, name := range []string{"empty", "annotated", "used"} {
				waiting := s.get(claims, name)
				assert.Equal(t, "Pending", waiting.phase(), name)
				assert.Empty(t, podPhase(waiting), name)
			}
			require.NoError(t, s.patch(claims, "annotated", `metadata: {annotations: {`+bindNow+`}}`))
			s.create(consumer("used"))
			s.awaitFilled("annotated")
			s.awaitFilled("used")
		})
	}
}

func TestDeletion(t *testing.T) {
	s := newSpace(t)
	s.create(volume("disk", "direct", image))
	first := s.awaitFilled("disk")

	follow := s.follow(volumes, "disk")
	s.remove(claims, "disk")
	follow(func(o object) bool { return o.phase() == "ImportScheduled" && progress(o) == "100.0%" })
	follow(ready)
	assert.NotEqual(t, first.GetUID(), s.get(claims, "disk").GetUID(), "a deleted claim is imported again")

	require.NoError(t, s.patch(claims, "disk", `metadata: {finalizers: [kubernetes.io/pvc-protection, example.com/hold]}`))
	s.remove(volumes, "disk")
	s.poll(func() (bool, any) { return s.get(claims, "disk").GetDeletionTimestamp() != nil, "not terminating" })
	s.create(volume("disk", "direct", image))
	successor := s.await(volumes, "disk", object.running, "False/Completed/Import Complete")
	assert.Equal(t, "True/Bound/PVC disk Bound", successor.bound())
	assert.Empty(t, successor.phase())
	require.NoError(t, s.patch(claims, "disk", `metadata: {finalizers: null}`))
	s.awaitFilled("disk")

	s.remove(volumes, "disk", client.PropagationPolicy(metav1.DeletePropagationOrphan))
	s.awaitGone(volumes, "disk")
	_, err := s.try(volume("disk", "direct", image))
	requireRefusal(t, err, 422, "already exists")
}

func TestDeletionDuringAnImport(t *testing.T) {
	s := newSpace(t)
	s.create(volume("disk", "standard", fromURL("stalled")))
	s.await(volumes, "disk", progress, "42.50%")
	prime := s.get(claims, "disk").note(cdi + "storage.populator.pvcPrime")
	s.get(pods, "importer-"+prime)

	s.remove(volumes, "disk", client.PropagationPolicy(metav1.DeletePropagationForeground))
	s.awaitGone(volumes, "disk")
	s.awaitGone(claims, "disk")
	s.awaitGone(claims, prime)
	s.awaitGone(pods, "importer-"+prime)
}
