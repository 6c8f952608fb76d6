package redact

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestHiddenFields(t *testing.T) {
	for name, c := range map[string]struct{ given, paths, want string }{
		"nested":                {`a: {b: 1, c: 2}`, "a.b", `a: {c: 2}`},
		"literal key":           {`a: {x.y/z: 1, c: 2}`, "a[x.y/z]", `a: {c: 2}`},
		"brackets in a row":     {`a: {p: {q: 1, b: 2, c: 3}}`, "a[p][q] a[p].b", `a: {p: {c: 3}}`},
		"original indexes":      {`a: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10]`, "a[2] a.10", `a: [0, 1, 3, 4, 5, 6, 7, 8, 9]`},
		"inside an item":        {`a: [{b: 1, c: 2}]`, "a[0].b", `a: [{c: 2}]`},
		"no such thing":         {`a: [1]`, "a[*] a[5] b.c a.0.x", `a: [1]`},
		"emptied parents go":    {`{a: {b: {c: 1}}, d: 1}`, "a.b.c", `d: 1`},
		"already empty parent":  {`{a: {}, d: {}}`, "a.b", `d: {}`},
		"the shorter path wins": {`{a: {b: 1, c: 2}, d: 1}`, "a.b a", `d: 1`},
	} {
		t.Run(name, func(t *testing.T) {
			shown, err := New(Options{ReadOptions: ReadOptions{HiddenFields: strings.Fields(c.paths)}}, Rules{})
			require.NoError(t, err)
			given := objecttest.Parse(t, c.given)

			assert.Equal(t, objecttest.Parse(t, c.want), shown.Object(given))
			assert.Equal(t, objecttest.Parse(t, c.given), given)
		})
	}
}

func TestAMalformedPathIsRefused(t *testing.T) {
	for path, want := range map[string]string{"a[b": "has a [ without a ]", "a..b": "has an empty key", "a[]": "has an empty key"} {
		_, err := New(Options{ReadOptions: ReadOptions{HiddenFields: []string{path}}}, Rules{})
		assert.ErrorContains(t, err, `hidden_fields: "`+path+`" `+want)
	}
}

func TestAnyKeysSurviveBeingWrittenAsAPath(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	choices := []string{"a", "0", "x.y/z", "k[", "é", "-"}
	for range 1000 {
		var keys []string
		var path string
		for range 1 + random.IntN(4) {
			key := choices[random.IntN(len(choices))]
			keys = append(keys, key)
			if strings.ContainsAny(key, ".[") || random.IntN(2) == 0 {
				path += "[" + key + "]"
			} else {
				path += "." + key
			}
		}
		parsed, err := splitPath(strings.TrimPrefix(path, "."))
		require.NoError(t, err)
		require.Equal(t, keys, parsed)
	}
}

func FuzzSplitPath(f *testing.F) {
	for _, seed := range []string{"a.b", "a[x.y].0", "[", "a]", "..", "a[b]c"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, path string) {
		keys, err := splitPath(path)
		if err != nil {
			return
		}
		for _, key := range keys {
			require.NotEmpty(t, key)
			require.Contains(t, path, key)
		}
		require.Equal(t, path == "", len(keys) == 0)
	})
}
