package reference

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"
)

func TestFoldingKeepsEverySentence(t *testing.T) {
	t.Parallel()
	for _, words := range []string{"plain words ", "key: value ", "- item ", "it's # this ", `"quoted" \\ `, "é "} {
		sentence := strings.Repeat(words, 60) + "end"
		text, err := mapping{{"options", mapping{{"description", []string{sentence}}, {"returned", sentence}}}}.text()
		require.NoError(t, err)

		var want, got any
		require.NoError(t, yaml.Unmarshal([]byte(text), &want))
		require.NoError(t, yaml.Unmarshal([]byte(folded(text)), &got))
		assert.Equal(t, want, got)
		for line := range strings.Lines(folded(text)) {
			assert.LessOrEqual(t, len(line), 121)
		}
	}
}
