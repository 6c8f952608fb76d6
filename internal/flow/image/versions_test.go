package image

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
)

func TestSurplusSparesTheCurrentAndTheUnfinished(t *testing.T) {
	t.Parallel()
	var earlier []object.Object
	for _, name := range []string{"filling", "c", "b", "a"} {
		version := object.Object{"metadata": map[string]any{"name": name}}
		if name != "filling" {
			version.Set("Succeeded", "status", "phase")
		}
		earlier = append(earlier, version)
	}
	for _, c := range []struct {
		current string
		keep    int
		want    string
	}{{"new", 1, "cba"}, {"new", 3, "a"}, {"new", 9, ""}, {"filling", 2, "ba"}, {"c", 2, "a"}, {"a", 1, "b"}} {
		var names strings.Builder
		for _, version := range surplus(earlier, c.current, c.keep) {
			names.WriteString(version.Name())
		}
		assert.Equal(t, c.want, names.String(), c)
	}
}
