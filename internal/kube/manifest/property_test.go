package manifest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

func pick[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func randomObject(random *rand.Rand, depth int) map[string]any {
	text := func() string {
		return pick(random, "", "yes", "n", "0644", "1e3", "1.10", "~", "2024-01-02", "a: b", "# c", "é😀", "one\ntwo\n", "---", " x", "*a")
	}
	object := map[string]any{}
	for range 1 + random.IntN(4) {
		value := pick[any](random, text(), text(), random.Int64(), -0.25, 1e-9, true, nil, []any{}, []any{text()})
		if depth > 0 && random.IntN(3) == 0 {
			value = pick[any](random, randomObject(random, depth-1), []any{randomObject(random, depth-1)})
		}
		object[text()] = value
	}
	return object
}

func TestObjectsSurviveEveryWayOfSaving(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	for range 1000 {
		asYAML := random.IntN(2) == 0
		var want []map[string]any
		text := ""
		for range 1 + random.IntN(3) {
			object := randomObject(random, 2)
			want = append(want, object)
			encoded, err := json.MarshalIndent(object, "", pick(random, "", "\t", "  "))
			require.NoError(t, err)
			if asYAML {
				encoded, err = yaml.JSONToYAML(encoded)
				require.NoError(t, err)
				encoded = append(encoded, pick(random, "---\n", "---\n# empty\n---\n", "...\n---\n")...)
			}
			text += string(encoded)
		}
		saved, err := pick[encoding.Encoding](random, unicode.UTF8, unicode.UTF8BOM,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		).NewEncoder().String(strings.ReplaceAll(text, "\n", pick(random, "\n", "\r\n", "\r")))
		require.NoError(t, err)

		got, err := new(Reader).Parse([]byte(saved))
		require.NoError(t, err, text)
		require.Equal(t, want, got, text)
	}
}

func TestFaultIsFoundOnAnyLine(t *testing.T) {
	t.Parallel()
	var lines []string
	for range 4 {
		lines = append(lines, "---", "spec:", "  first: 'a'", "  second: 'b'", "  third: 'c'")
	}
	for i, line := range lines {
		if !strings.HasPrefix(line, "  ") {
			continue
		}
		for _, fault := range []string{" bad: 1", "\tbad: 1", "  bad: a: b", "  bad: @a", "  - bad", "  bad: *a", `  bad: "a`, "  first: 1"} {
			_, err := Objects(strings.Join(slices.Insert(slices.Clone(lines), i+1, fault), "\n"))
			require.ErrorContains(t, err, fmt.Sprintf("line %d: ", i+2), fault)
		}
	}
}

// FuzzParse checks that whatever is read can be sent as JSON, and reads back the same from it.
func FuzzParse(f *testing.F) {
	for _, test := range readable {
		f.Add([]byte(test.text))
	}
	for _, test := range unreadable {
		f.Add([]byte(test.text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := new(Reader).Parse(data)
		if err != nil {
			require.Regexp(t, `^line [1-9]\d*: |damaged or cut short`, err.Error())
			return
		}
		for _, object := range objects {
			again, err := readJSON(asJSON(t, object))
			require.NoError(t, err)
			require.JSONEq(t, asJSON(t, object), asJSON(t, again[0].value))
		}
	})
}

func BenchmarkParseThousandObjects(b *testing.B) {
	const object = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\n  labels: {app: web}\ndata:\n  port: '80'\n"
	bundle := []byte(strings.Repeat(object, 1000))
	b.ReportAllocs()
	for b.Loop() {
		_, err := new(Reader).Parse(bundle)
		require.NoError(b, err)
	}
}
