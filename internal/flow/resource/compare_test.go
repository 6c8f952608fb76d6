package resource

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

const storedPod = `
metadata: {name: web, labels: {a: b}}
spec:
  tolerations: [{key: a, operator: Exists}, {key: b}]
  volumes: [{name: scratch, emptyDir: {}}, {name: init, secret: {secretName: init, defaultMode: 420}}]
  containers:
    - name: app
      image: app
      args: [a, b]
      env: [{name: A, value: a}, {name: B, value: b}]
      ports: [{containerPort: 80, protocol: TCP}, {containerPort: 443, protocol: TCP}]
      volumeMounts: [{name: scratch, mountPath: /a}, {name: scratch, mountPath: /b}]
      resources: {requests: {cpu: 500m, memory: 1Gi}}
    - {name: sidecar, image: sidecar}`

func TestWhatAPatchWouldLeaveAlone(t *testing.T) {
	t.Parallel()
	stored := objecttest.Parse(t, storedPod)
	for patch, same := range map[string]bool{
		`spec: {containers: [{name: app, ports: [{containerPort: 443}]}]}`:                     true,
		`spec: {containers: [{name: app, resources: {requests: {cpu: 0.5, memory: 1024Mi}}}]}`: true,
		`{metadata: {annotations: {}, labels: {c: null}}, spec: {hostname: null}}`:             true,
		`metadata: {labels: {a: null}}`:                                                        false,
		`spec: {containers: [{name: sidecar}, {name: app}]}`:                                   false,
		`spec: {containers: [{name: app, args: [a]}]}`:                                         false,
		`spec: {containers: [{name: sidecar, $patch: delete}]}`:                                false,
		`spec: {containers: [{image: app}]}`:                                                   false,
		`spec: {containers: [app]}`:                                                            false,
		`spec: {tolerations: [{key: a}, {key: b}]}`:                                            false,
		`spec: {volumes: [{name: init, emptyDir: {}}]}`:                                        false,
	} {
		assert.Equal(t, same, strategicComparison("").holds("", stored, objecttest.Parse(t, patch)), patch)
	}
	assert.False(t, strategicComparison("example.org").holds("", stored, objecttest.Parse(t, `spec: {containers: [{name: app}]}`)),
		"the lists of other kinds are replaced whole")
}

// mangled returns a random part of value, now and then reordered or altered.
func mangled(random *rand.Rand, value any) any {
	switch v := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if random.IntN(4) > 0 {
				part[key] = mangled(random, v[key])
			}
		}
		return part
	case []any:
		part := []any{}
		for _, item := range v {
			if random.IntN(4) > 0 {
				part = append(part, mangled(random, item))
			}
		}
		if len(part) > 1 && random.IntN(4) == 0 {
			part[0], part[1] = part[1], part[0]
		}
		return part
	}
	if random.IntN(30) == 0 {
		return nil
	}
	return value
}

func TestAPatchThatHoldsChangesNothingInKubernetes(t *testing.T) {
	t.Parallel()
	stored, random := objecttest.Parse(t, storedPod), rand.New(rand.NewPCG(1, 2))
	held := 0
	for range 3000 {
		patch := mangled(random, map[string]any(stored)).(map[string]any)
		if !strategicComparison("").holds("", stored, patch) {
			continue
		}
		held++
		shown, _ := json.Marshal(patch)
		patched, err := strategicpatch.StrategicMergeMapPatch(map[string]any(stored.Clone()), patch, corev1.Pod{})
		require.NoError(t, err, "%s", shown)
		require.True(t, object.Equal(stored, map[string]any(patched)), "%s", shown)
	}
	assert.Greater(t, held, 300)
}
