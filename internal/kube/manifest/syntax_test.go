package manifest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const itemLines = 9

// longList is one document of about 150 bytes an item.
func longList(items int) []string {
	lines := []string{"kind: List\n", "items:\n"}
	for i := range items {
		lines = append(lines, "- kind: ConfigMap\n", "  metadata:\n", fmt.Sprintf("    name: item-%d\n", i), "\n", "  data:\n",
			"    script: |\n", "      if true; then\n", "        echo 'a: [b'\n", "      fi\n")
	}
	return lines
}

func TestFaultIsFoundInALongText(t *testing.T) {
	t.Parallel()
	random, lines := rand.New(rand.NewPCG(1, 2)), longList(600)
	for _, fault := range []string{"    a: b: c\n", "\tkey: tab\n", "   half: indented\n", "    a: *nowhere\n"} {
		for range 5 {
			at := 2 + itemLines*random.IntN(600) + 3
			_, err := new(Reader).Parse([]byte(strings.Join(slices.Insert(slices.Clone(lines), at, fault), "")))
			require.ErrorContains(t, err, fmt.Sprintf("line %d: invalid YAML: ", at+1), fault)
		}
	}

	_, err := new(Reader).Parse([]byte("a: &far x\n" + strings.Join(lines, "") + "b: *far\nc: d: e\n"))
	assert.ErrorContains(t, err, fmt.Sprintf("line %d: invalid YAML here or shortly before", len(lines)+3))
}

func TestAliasesOfAllTextsShareTheLimit(t *testing.T) {
	t.Parallel()
	text := "a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 300) + "]"
	_, err := Objects(text)
	require.NoError(t, err)
	_, err = Objects([]any{text, text})
	assert.ErrorContains(t, err, "item 2: line 2: aliases expand")
}

func BenchmarkFiveMegabytes(b *testing.B) {
	good := strings.Join(longList(40000), "")
	for name, text := range map[string]string{"good": good, "fault at the end": good + "   half: indented\n"} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				_, err := new(Reader).Parse([]byte(text))
				require.Equal(b, text == good, err == nil)
			}
		})
	}
}
