package object_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestReadersTolerateWhatIsMissingOrOfAnotherType(t *testing.T) {
	for name, o := range map[string]object.Object{
		"missing object": nil,
		"other types":    objecttest.Parse(t, `{metadata: [1], status: {conditions: text}}`),
	} {
		t.Run(name, func(t *testing.T) {
			assert.Empty(t, o.Name())
			assert.Nil(t, o.Owner("VirtualMachine"))
			assert.Zero(t, o.Condition("Ready"))
			assert.False(t, o.Deleting())
		})
	}
}

func TestSetStoresACopyInJSONForm(t *testing.T) {
	disk := object.Object{"name": "root", "bootOrder": 1, "tags": []string{"a"}}
	o := object.Object{"spec": nil}
	o.Set([]object.Object{disk}, "spec", "disks")
	disk["name"] = "changed"

	assert.Equal(t, objecttest.Parse(t, `spec: {disks: [{name: root, bootOrder: 1, tags: [a]}]}`), o)
}

func TestAsIgnoresNewerFieldsAndNamesTheObjectItCannotRead(t *testing.T) {
	status, err := object.As[kubevirtv1.VirtualMachineStatus](objecttest.Parse(t, `status: {ready: true, newer: 1}`), "status")
	require.NoError(t, err)
	assert.True(t, status.Ready)

	broken := objecttest.Parse(t, `{kind: VirtualMachine, metadata: {namespace: ns, name: web}, status: {conditions: 1}}`)
	_, err = object.As[kubevirtv1.VirtualMachineStatus](broken, "status")
	assert.ErrorContains(t, err, "cannot read VirtualMachine ns/web")
}
