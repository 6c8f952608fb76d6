package patch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestOperations(t *testing.T) {
	t.Parallel()
	stored := objecttest.Parse(t, `{big: 9007199254740993, list: [a], map: {a/b: x}}`)
	for text, want := range map[string]string{
		`{op: add, path: /list/-, value: b}, {op: remove, path: /map/a~1b}`: "",
		`{op: set, path: /a}`:                                               "operation 1 needs an op",
		`{op: remove, path: spec.running}`:                                  "starts with a slash",
		`{op: move, path: /a}`:                                              "needs a from",
		`{op: remove, path: /map/a/b}`:                                      "~1",
		`{op: add, path: /list/7, value: b}`:                                "operation 1 (add /list/7) failed",
		`{op: test, path: /big, value: null}`:                               "another value",
		`{op: add, path: /a, value: null}, {op: add, path: /a/b, value: x}`: "operation 2",
	} {
		var operations Operations
		for _, operation := range objecttest.Parse(t, "all: ["+text+"]").Items("all") {
			operations = append(operations, operation)
		}
		var patched object.Object
		err := operations.Check()
		if err == nil {
			patched, err = operations.Apply(stored)
		}
		if want != "" {
			require.ErrorContains(t, err, want, text)
			continue
		}
		require.NoError(t, err)
		assert.Equal(t, objecttest.Parse(t, `{big: 9007199254740993, list: [a, b], map: {}}`), patched)
	}

	_, err := Operations(slices.Repeat([]map[string]any{{"op": "copy", "from": "/list", "path": "/list/-"}}, 60)).
		Apply(object.Object{"list": []any{string(make([]byte, 1<<16))}})
	assert.ErrorContains(t, err, "too large")
}

// Whatever was applied before, a three-way merge leaves what is declared now and what others added, and nothing else.
func TestThreeWayKeepsDeclaredAndForeignItems(t *testing.T) {
	t.Parallel()
	schema, err := SchemaOf(objecttest.Parse(t, `components: {schemas: {Service: {
		x-kubernetes-group-version-kind: [{group: "", kind: Service}],
		properties: {ports: {type: array, items: {type: object}, x-kubernetes-patch-merge-key: port, x-kubernetes-patch-strategy: merge}}}}}`), object.Services)
	require.NoError(t, err)
	manifest := func(numbers []int) object.Object {
		o := object.Object{"metadata": map[string]any{}}
		for _, n := range numbers {
			o.Set("x", "metadata", "labels", fmt.Sprint(n))
			o.Set("x", "unknown", fmt.Sprint(n))
			o.Set(append(o.Items("ports"), object.Object{"port": int64(n / 2), "protocol": []string{"TCP", "UDP"}[n%2]}), "ports")
		}
		return o
	}
	some := func(from, to int) *rapid.Generator[[]int] {
		return rapid.SliceOfNDistinct(rapid.IntRange(from, to), 1, 3, rapid.ID)
	}
	rapid.Check(t, func(t *rapid.T) {
		last, declared, foreign := some(0, 4).Draw(t, "last"), some(0, 4).Draw(t, "declared"), some(5, 8).Draw(t, "foreign")
		stored, want := manifest(slices.Concat(last, foreign)), manifest(slices.Concat(declared, foreign))
		merged, err := ThreeWay(manifest(last), manifest(declared), stored, schema)
		require.NoError(t, err)
		assert.ElementsMatch(t, want["ports"], merged["ports"])
		assert.Equal(t, want["unknown"], merged["unknown"])

		removing, err := WithRemovals(manifest(declared), manifest(last), manifest(declared))
		require.NoError(t, err)
		assert.Equal(t, want.Map("metadata", "labels"), object.Merge(stored, removing).Map("metadata", "labels"))
	})
}

func TestThreeWayRemovesOnlyItsOwnFinalizers(t *testing.T) {
	t.Parallel()
	last, stored := objecttest.Parse(t, `metadata: {finalizers: [ours]}`), objecttest.Parse(t, `metadata: {finalizers: [theirs, ours]}`)
	for declared, want := range map[string][]string{
		`{}`:                        {"theirs"},
		`{finalizers: [new]}`:       {"theirs", "new"},
		`{finalizers: [new, ours]}`: {"theirs", "ours", "new"},
		`{finalizers: []}`:          nil,
		`{finalizers: null}`:        nil,
	} {
		merged, err := ThreeWay(last, objecttest.Parse(t, "metadata: "+declared), stored, Schema{})
		require.NoError(t, err)
		assert.Equal(t, want, merged.Strings("metadata", "finalizers"), declared)
	}
}
