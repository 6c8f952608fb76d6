package object_test

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/evanphx/json-patch.v4"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ base, patch, want string }{
		"maps merge":             {`a: {b: 1}`, `a: {c: 2}`, `a: {b: 1, c: 2}`},
		"null removes":           {`a: {b: 1, c: 2}`, `a: {b: null}`, `a: {c: 2}`},
		"a list replaces":        {`a: [1, 2]`, `a: [3]`, `a: [3]`},
		"a map replaces a value": {`a: 1`, `a: {b: 1, c: null}`, `a: {b: 1}`},
		"nulls in items go":      {``, `a: [{b: null, c: 1}]`, `a: [{c: 1}]`},
		"an empty map is kept":   {`{}`, `efi: {}`, `efi: {}`},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, objecttest.Parse(t, c.want), object.Merge(objecttest.Parse(t, c.base), objecttest.Parse(t, c.patch)))
		})
	}
}

func TestContentLeavesOutStatusAndBookkeeping(t *testing.T) {
	stored := objecttest.Parse(t, `
metadata: {name: a, uid: u, resourceVersion: "7", generation: 2, managedFields: [{}], labels: {},
  annotations: {kubemacpool.io/transaction-timestamp: now}, finalizers: [f]}
spec: {running: true}
status: {ready: true}`)
	untouched := stored.Clone()

	assert.Equal(t, objecttest.Parse(t, `{metadata: {name: a, finalizers: [f]}, spec: {running: true}}`), stored.Content())
	assert.Equal(t, untouched, stored)
}

func TestEqualComparesNumbersByValue(t *testing.T) {
	assert.True(t, object.Equal([]any{int64(2)}, []any{2.0}))
	assert.True(t, object.Equal(2.0, int64(2)))
	assert.False(t, object.Equal(int64(2), 2.5))
	assert.False(t, object.Equal(int64(2), "2"))
	assert.False(t, object.Equal(int64(2), map[string]any{}))
}

func randomMap(random *rand.Rand, depth int) map[string]any {
	generated := map[string]any{}
	for range random.IntN(4) {
		generated[string(rune('a'+random.IntN(4)))] = randomValue(random, depth)
	}
	return generated
}

func randomValue(random *rand.Rand, depth int) any {
	switch choice := random.IntN(6); {
	case choice < 2 && depth > 0:
		return randomMap(random, depth-1)
	case choice == 2 && depth > 0:
		return []any{randomValue(random, depth-1)}
	default:
		return []any{"", "x", int64(0), int64(1), true, false}[random.IntN(6)]
	}
}

func TestDifferenceIsThePatchBetweenAnyTwoObjects(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	encode := func(o object.Object) []byte {
		encoded, err := json.Marshal(o)
		require.NoError(t, err)
		return encoded
	}
	for range 2000 {
		from, to := object.Object(randomMap(random, 3)), object.Object(randomMap(random, 3))
		untouched := from.Clone()
		patch := object.Difference(from, to)

		require.Equal(t, to, object.Merge(from, patch))
		require.Equal(t, untouched, from)
		require.Equal(t, object.Equal(from, to), len(patch) == 0)

		// The API server applies merge patches with this library.
		byServer, err := jsonpatch.MergePatch(encode(from), encode(patch))
		require.NoError(t, err)
		require.JSONEq(t, string(encode(to)), string(byServer))
	}
}
