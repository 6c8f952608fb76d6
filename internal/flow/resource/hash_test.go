package resource

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
)

// The hashes are those that kubernetes.core 6.5.0 gives.
func TestContentHash(t *testing.T) {
	t.Parallel()
	type fields = map[string]any
	for want, o := range map[string]object.Object{
		"k49gh987ck": {"kind": "ConfigMap", "data": fields{"hello": "world"}},
		"d549c8h4m9": {"kind": "ConfigMap"},
		"fthd677725": {"kind": "ConfigMap", "data": fields{"z": "<é&\n\t\x7f\b\U0001F600\u2028\"", "B": ""}},
		"969f6bdb22": {"kind": "Secret", "data": fields{"k": "dg=="}},
	} {
		assert.Equal(t, want, contentHash(o, "name", "a"), o)
	}
	assert.Equal(t, "tck4bkm964", contentHash(object.Object{"kind": "Secret", "type": "Opaque", "data": fields{}}, "generateName", "a-"))
}
