package vmspec

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestSetBootOrder(t *testing.T) {
	t.Parallel()
	const text = `spec: {template: {spec: {domain: {devices: {disks: [{name: iso, cdrom: {}}, {name: data}], interfaces: [{name: nic%s}]}},
		volumes: [{name: init, cloudInitNoCloud: {}}, {name: data, dataVolume: {name: data, hotpluggable: true}}, {name: root, containerDisk: {}}]}}}`
	for _, test := range []struct{ nic, steps, want string }{
		{"", "iso=1", "iso=1 root=2"},
		{"", "iso=2", "iso=2 root=1"},
		{"", "root=1", "root=1"},
		{"", "iso=1 data=1", "data=1 iso=2 root=3"},
		{"", "iso=1 root=1", "iso=2 root=1"},
		{"", "iso=1 iso=0", "root=2"},
		{"", "root=0", ""},
		{", bootOrder: 1", "iso=1", "iso=1 nic=2"},
	} {
		vm := objecttest.Parse(t, fmt.Sprintf(text, test.nic))
		for step := range strings.FieldsSeq(test.steps) {
			name, place, _ := strings.Cut(step, "=")
			SetBootOrder(vm, name, int64(place[0]-'0'))
		}
		var order []string
		for _, device := range slices.Concat(disks.items(vm), interfaces.items(vm)) {
			if device["bootOrder"] != nil {
				order = append(order, fmt.Sprintf("%s=%d", device["name"], device["bootOrder"]))
			}
		}
		assert.ElementsMatch(t, strings.Fields(test.want), order, test.steps)
	}
}

func TestMovedNames(t *testing.T) {
	t.Parallel()
	assert.True(t, MovedFrom("web-root-moved-0a1b2c3d", "web-root"), "a stored format")
	for _, first := range []string{"data", "a-moved-disk", strings.Repeat("a.", 126) + "a"} {
		once := MovedName(first, 1)
		twice := MovedName(once, 2)
		assert.False(t, IsMoved(first))
		assert.True(t, MovedFrom(once, first) && MovedFrom(twice, first) && MovedFrom(twice, once), first)
		assert.False(t, MovedFrom(once, "other") || MovedFrom(first, once), first)
		assert.Len(t, twice, len(once))
		assert.LessOrEqual(t, len(once), 253)
	}
}

func TestAMovedVolumeKeepsItsSettings(t *testing.T) {
	vm := storedVM(t, "volumes: [{name: root, persistentVolumeClaim: {claimName: old, readOnly: true}}]")
	Repoint(vm, "root", object.Object{"metadata": map[string]any{"name": "new"}})
	assert.Equal(t, storedVM(t, "volumes: [{name: root, persistentVolumeClaim: {claimName: new, readOnly: true}}]"), vm)
}

func TestAVMsOwnTaskDuringAMove(t *testing.T) {
	const copied = "old-moved-0a1b2c3d"
	for condition, want := range map[string][2]string{
		"Ready": {copied, ""}, "VolumesChange": {copied, "Migration"}, "ManualRecoveryRequired": {"old", "Migration"},
	} {
		stored := object.Merge(storedVM(t, "volumes: [{name: root, dataVolume: {name: "+copied+"}}]"), objecttest.Parse(t, `{
			spec: {updateVolumesStrategy: Migration}, status: {conditions: [{type: `+condition+`, status: "True"}],
			volumeUpdateState: {volumeMigrationState: {migratedVolumes: [{sourcePVCInfo: {claimName: old}}]}}}}`))
		vm := merge(t, "force: true, spec: {volumes: [{name: root, dataVolume: {name: old}}]}", stored).Object
		assert.Equal(t, want, [2]string{PVCOf(Volume(vm, "root")), vm.String("spec", "updateVolumesStrategy")}, condition)
	}
}

func TestDataVolumesFollowAMove(t *testing.T) {
	const copied, item = "data-moved-0a1b2c3d", "datavolumes: [{name: data, source: {blank: {}}}]"
	for _, volume := range []string{"data", "other"} {
		stored := merge(t, item+", disks: [{name: "+volume+", volume: {dataVolume: {name: data}}}]", nil).Object
		Repoint(stored, volume, object.Object{"metadata": map[string]any{"name": copied}})
		assert.Equal(t, stored["spec"], merge(t, item, stored).Object["spec"], "the old disk is not attached beside its copy")

		removed := merge(t, "datavolumes: [{name: data, state: absent}]", stored)
		if volume == "data" {
			assert.Equal(t, []string{copied}, removed.Released)
			assert.Empty(t, TemplatedDisks(removed.Object))
		} else {
			assert.Contains(t, strings.Join(removed.Warnings(stored, removed.Object), ""), "add {name: other, state: absent} to disks")
		}
	}
}
