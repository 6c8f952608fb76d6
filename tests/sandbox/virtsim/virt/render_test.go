package virt

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestEncodeKeepsNewerFieldsWithTheirItem(t *testing.T) {
	raw, vmi := &unstructured.Unstructured{}, &VMI{}
	require.NoError(t, raw.UnmarshalJSON([]byte(`{"kind": "VirtualMachineInstance", "spec": {"hostname": "", "domain": {
		"rebootPolicy": "Terminate",
		"devices": {"disks": [{"name": "a", "changedBlockTracking": true}, {"name": "b"}, {"name": "c", "changedBlockTracking": false}]}}}}`)))
	require.NoError(t, Decode(raw, vmi))
	RemoveVolume(&vmi.Spec, "a")

	encoded, err := Encode(vmi)
	require.NoError(t, err)
	assert.Equal(t, map[string]any{"domain": map[string]any{
		"rebootPolicy": "Terminate",
		"resources":    map[string]any{},
		"devices":      map[string]any{"disks": []any{map[string]any{"name": "b"}, map[string]any{"name": "c", "changedBlockTracking": false}}},
	}}, encoded.Object["spec"])
}
