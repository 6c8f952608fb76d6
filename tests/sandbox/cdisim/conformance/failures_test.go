package conformance

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/client"
)

func TestCrashLoopErasesItsError(t *testing.T) {
	for _, class := range []string{"standard", "direct"} {
		t.Run(class, func(t *testing.T) {
			s := newSpace(t)
			follow := s.follow(volumes, "disk")
			s.create(volume("disk", class, fromURL("missing")))
			follow(func(o object) bool { return o.phase() == "ImportInProgress" })
			seen := follow(func(o object) bool { return o.field("status.restartCount") == "3" })

			const failed, running = "False/Error/" + notFound, "True/Pod is running/"
			assert.Equal(t, []string{failed, running, failed, running, "False/Pod is running/", running}, seen.of(object.running))
			assert.Equal(t, []string{"ImportInProgress"}, seen.of(object.phase))
			target := s.get(claims, "disk")
			assert.Equal(t, "Running", podPhase(target))
			event := s.awaitEvent(target, "Warning", "ErrImportFailed")
			assert.Contains(t, event.Message, notFound)
			assert.GreaterOrEqual(t, event.Count, int32(2))
			assert.Equal(t, notFound, s.awaitEvent(seen[0], "Warning", "Error").Message)
			pod := "importer-disk"
			if class == "standard" {
				pod = "importer-prime-" + string(target.GetUID())
			}
			assert.Contains(t, s.get(pods, pod).field("status.containerStatuses"), notFound)
		})
	}
}

func TestRecurringErrorBehindARunningPod(t *testing.T) {
	s := newSpace(t)
	target := s.create(claim("disk", "standard", cdi+`storage.import.endpoint: "https://example.com/recurring"`))
	s.poll(func() (bool, any) {
		count := s.awaitEvent(target, "Warning", "ErrImportFailed").Count
		return count > 1203, count
	})
	target = s.get(claims, "disk")
	assert.Equal(t, "Bound", target.phase())
	assert.Equal(t, "1", target.note(cdi+"storage.pod.restarts"))
	assert.Equal(t, "true", target.note(cdi+"storage.condition.running"))
	assert.Equal(t, "Running", s.get(pods, "importer-disk").phase())
}

func TestWhereFailuresShow(t *testing.T) {
	const (
		quota    = `{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {%s}}}`
		mismatch = "False/ChecksumError/Unable to process data: checksum mismatch"
	)
	forget := func(s space) {
		require.NoError(s, s.patch(claims, "disk", `metadata: {annotations: {`+knob+`behavior: null}}`))
	}
	dropQuota := func(s space) { s.remove(corev1.SchemeGroupVersion.WithKind("ResourceQuota"), "q") }
	for name, row := range map[string]struct {
		quota, volume    string
		phase, condition string
		// state is how the condition starts.
		state string
		cure  func(space)
	}{
		"checksum word": {volume: volume("disk", "direct", fromURL("corrupt")), phase: "Failed", condition: "Running", state: mismatch},
		"checksum of zeros": {
			volume: volume("disk", "standard", `{http: {url: "https://example.com/a", checksum: "md5:`+strings.Repeat("0", 32)+`"}}`),
			phase:  "Failed", condition: "Running", state: mismatch,
		},
		"too large": {
			volume: volume("disk", "direct", fromURL("too-large")),
			phase:  "ImportInProgress", condition: "Running", state: "False/Error/DataVolume too small to contain image",
		},
		"unschedulable": {
			volume: volume("disk", "standard", image, knob+"behavior: unschedulable"),
			phase:  "ImportScheduled", condition: "Running", state: "False/Unschedulable/Importer pod cannot be scheduled", cure: forget,
		},
		"image pull": {
			volume: volume("disk", "direct", image, knob+"behavior: no-pull"),
			phase:  "ImportScheduled", condition: "Running", state: "False/ImagePullFailed/failed to pull image: importer", cure: forget,
		},
		"secret": {
			volume: volume("disk", "standard", `{http: {url: "https://example.com/a", secretRef: creds}}`),
			phase:  "ImportScheduled", condition: "Running", state: `False/CreateContainerConfigError/secret "creds" not found`,
			cure: func(s space) { s.create(`{apiVersion: v1, kind: Secret, metadata: {name: creds}}`) },
		},
		"CA map": {
			volume: volume("disk", "direct", `{http: {url: "https://example.com/a", certConfigMap: ca}}`),
			phase:  "ImportScheduled", condition: "Running", state: "False/ContainerCreating/",
			cure: func(s space) {
				s.awaitEvent(s.blank(pods, "importer-disk"), "Warning", "FailedMount")
				s.create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: ca}}`)
			},
		},
		"storage quota": {
			quota: "requests.storage: 500Mi", volume: volume("disk", "direct", image),
			phase: "Pending", condition: "Bound", state: `False/ErrExceededQuota/persistentvolumeclaims "disk" is forbidden: exceeded quota: q`, cure: dropQuota,
		},
		"pod quota": {
			quota: `pods: "0"`, volume: volume("disk", "direct", image),
			phase: "ImportScheduled", condition: "Running", state: "False/ErrExceededQuota/Error starting pod 'importer-disk'", cure: dropQuota,
		},
		"class": {
			volume:    volume("disk", "nope", image),
			condition: "Bound", state: "False/ErrClaimNotValid/PVC spec is missing accessMode and no storageClass to choose profile",
		},
		"profile": {
			volume:    volume("disk", "no-profile", image),
			condition: "Bound", state: "False/ErrClaimNotValid/no accessMode specified in StorageProfile no-profile",
		},
		"clone source": {
			volume:    volume("disk", "direct", `{pvc: {namespace: default, name: nope}}`),
			condition: "Bound", state: "False/CloneWithoutSource/The source pvc nope doesn't exist",
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSpace(t)
			if row.quota != "" {
				created := s.create(strings.Replace(quota, "%s", row.quota, 1))
				s.poll(func() (bool, any) {
					return s.get(created.GroupVersionKind(), "q").field("status.used") != "", "no usage"
				})
			}
			follow := s.follow(volumes, "disk")
			s.create(row.volume)
			seen := follow(func(o object) bool { return strings.HasPrefix(o.condition(row.condition), row.state) })
			assert.Equal(t, row.phase, seen[len(seen)-1].phase())
			if row.cure != nil {
				row.cure(s)
				follow(ready)
			}
		})
	}
}

func TestProvisioningFailsByEventAlone(t *testing.T) {
	s := newSpace(t)
	s.create(strings.Replace(volume("classless", "nope", image), "storage: {", "storage: {accessModes: [ReadWriteOnce], ", 1))
	s.create(volume("full", "full", image))

	assert.Contains(t, s.awaitEvent(s.blank(claims, "classless"), "Warning", "ProvisioningFailed").Message, `"nope" not found`)
	prime := s.blank(claims, s.await(claims, "full", podPhase, "Pending").note(cdi+"storage.populator.pvcPrime"))
	s.poll(func() (bool, any) {
		var events corev1.EventList
		require.NoError(t, s.client.List(t.Context(), &events, client.InNamespace(s.namespace), client.MatchingFields{"involvedObject.name": prime.GetName()}))
		return slices.ContainsFunc(events.Items, func(e corev1.Event) bool {
			return e.Reason == "ProvisioningFailed" && e.Message == "failed to provision volume: pool is full"
		}), events.Items
	})
	for _, name := range []string{"classless", "full"} {
		assert.Equal(t, "Pending", s.await(volumes, name, object.bound, "False/Pending/PVC "+name+" Pending").phase())
	}
}
