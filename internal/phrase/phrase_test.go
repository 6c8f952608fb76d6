package phrase

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSomeOfCountsWhatItLeavesOut(t *testing.T) {
	t.Parallel()
	for names, want := range map[string]string{
		"":             "none",
		"abcdefghij":   "a, b, c, d, e, f, g, h, i, j",
		"abcdefghijkl": "a, b, c, d, e, f, g, h, i, j and 2 more",
	} {
		assert.Equal(t, want, SomeOf(strings.Split(names, "")))
	}
}
