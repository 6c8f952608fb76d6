package conformance

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// withSource makes the claim "src", and returns the source that clones it.
func (s space) withSource() string {
	s.create(claim("src", "standard"))
	s.await(claims, "src", object.phase, "Bound")
	return `{pvc: {namespace: ` + s.namespace + `, name: src}}`
}

func TestCloneFromAnotherNamespace(t *testing.T) {
	for class, row := range map[string]struct {
		phases  []string
		warning func(volume, claim object) (object, string)
	}{
		"direct":   {[]string{"Pending", "CloneScheduled", "CloneInProgress", "Succeeded"}, func(_, claim object) (object, string) { return claim, "NoPopulator" }},
		"standard": {[]string{"CloneScheduled", "CloneInProgress", "Succeeded"}, func(volume, _ object) (object, string) { return volume, "Pending" }},
	} {
		t.Run(class, func(t *testing.T) {
			s := newSpace(t)
			source := s.another().withSource()
			follow := s.follow(volumes, "disk")
			s.create(volume("disk", class, source))
			seen := follow(ready)

			assertPhases(t, row.phases, seen)
			assert.Contains(t, seen.of(object.running), "False/Pod is running/")
			final, target := seen[len(seen)-1], s.get(claims, "disk")
			assert.Equal(t, "False/Completed/Clone Complete", final.running())
			for _, token := range []string{"storage.clone.token", "storage.extended.clone.token"} {
				assert.NotEmpty(t, final.note(cdi+token))
				assert.NotEmpty(t, target.note(cdi+token))
			}
			about, reason := row.warning(final, target)
			s.awaitEvent(about, "Warning", reason)
			s.awaitGone(claims, "tmp-pvc-"+string(target.GetUID()))
		})
	}
}

func TestCloneThroughADataSourceTakesItsSize(t *testing.T) {
	s := newSpace(t)
	golden := s.create(`{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataSource, metadata: {name: golden}, spec: {source: ` + s.withSource() + `}}`)
	created := s.create(volumeWithSpec(`{sourceRef: {kind: DataSource, name: golden}, storage: {storageClassName: direct}}`))
	assert.Equal(t, "1073741824", s.awaitFilled("disk").field("spec.resources.requests.storage"))
	assert.Contains(t, s.awaitEvent(created, "Warning", "CloneSourceInUse").Message, "/size-detection-")
	s.await(golden.GroupVersionKind(), "golden", func(o object) string { return o.condition("Ready") }, "True/Ready/DataSource is ready to be consumed")
}

func TestCloneWaitsForItsSnapshot(t *testing.T) {
	s := newSpace(t)
	s.withSource()
	follow := s.follow(volumes, "disk")
	s.create(volume("disk", "standard", `{snapshot: {namespace: `+s.namespace+`, name: snap}}`))
	follow(func(o object) bool {
		return o.bound() == "False/CloneWithoutSource/The source snapshot snap doesn't exist"
	})
	s.create(`{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshot, metadata: {name: snap}, spec: {source: {persistentVolumeClaimName: src}}}`)
	assertPhases(t, []string{"CloneScheduled", "CloneFromSnapshotSourceInProgress", "Succeeded"}, follow(ready))
}

func TestCloneByAnnotationStaysInItsNamespace(t *testing.T) {
	s := newSpace(t)
	golden := s.another()
	golden.withSource()
	s.withSource()
	s.create(claim("far", "direct", "k8s.io/CloneRequest: "+golden.namespace+"/src"))
	s.await(claims, "far", podPhase, "Running")
	s.create(claim("near", "direct", "k8s.io/CloneRequest: "+s.namespace+"/src"))
	assert.Equal(t, "true", s.await(claims, "near", podPhase, "Succeeded").note("k8s.io/CloneOf"))
	assert.Equal(t, "Running", podPhase(s.get(claims, "far")))
}

func TestCloneIntoASmallTarget(t *testing.T) {
	s := newSpace(t)
	source := s.withSource()
	const tooSmall = "target resources requests storage size is smaller than the source"
	for class, running := range map[string]string{"direct": "False//", "standard": "False/Error/" + tooSmall + " 111149056 < 1073741824"} {
		s.create(strings.Replace(volume(class, class, source), "1Gi", "100Mi", 1))
		assert.Contains(t, s.awaitEvent(s.blank(claims, class), "Warning", "ErrIncompatiblePVC").Message, tooSmall)
		assert.Equal(t, "CloneScheduled", s.await(volumes, class, object.running, running).phase())
	}
}

func TestCloneResumesWhenItsSourceIsFree(t *testing.T) {
	s := newSpace(t)
	source := s.withSource()
	s.create(consumer("src"))
	s.create(volume("disk", "standard", source))
	assert.Equal(t, "pod "+s.namespace+"/consumer using PersistentVolumeClaim src",
		s.awaitEvent(s.blank(claims, "disk"), "Warning", "CloneSourceInUse").Message)
	assert.Equal(t, "CloneInProgress", s.await(volumes, "disk", object.running, "True/Pod is running/").phase())
	s.remove(pods, "consumer")
	s.awaitFilled("disk")
}

func TestCrashingCloneNamesItsCauseOnTheTemporaryClaim(t *testing.T) {
	s := newSpace(t)
	follow := s.follow(volumes, "disk")
	s.create(volume("disk", "standard", s.withSource(), knob+"behavior: missing"))
	seen := follow(func(o object) bool { return o.field("status.restartCount") == "1" })
	assert.NotContains(t, strings.Join(seen.of(object.running), " "), "POSTing")
	s.await(claims, "tmp-pvc-"+string(s.get(claims, "disk").GetUID()),
		func(o object) string { return o.note(cdi + "storage.condition.source.running.message") }, "Error POSTing to upload server")
}
