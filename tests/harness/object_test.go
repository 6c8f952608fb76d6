package harness

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPaths(t *testing.T) {
	t.Parallel()
	object := (&Harness{t: t, Namespace: "here"}).Parse(`
		metadata: {namespace: $NS, labels: {kubevirt.io/domain: web}}
		conditions:
		  - {type: Paused, count: 2}
		  - {type: Ready, count: 0.5}
	`)
	for path, want := range map[string]any{
		"metadata.namespace":                  "here",
		"metadata.labels[kubevirt.io/domain]": "web",
		"conditions[0].count":                 2,
		"conditions[-1].type":                 "Ready",
		"conditions[type=Ready].count":        0.5,
		"conditions[*].type":                  []any{"Paused", "Ready"},
		"conditions[2]":                       nil,
		"conditions[type=Other].count":        nil,
		"metadata.namespace.deeper":           nil,
	} {
		assert.Equal(t, want, object.Get(path), path)
	}
}
