package ownership

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt"
)

func TestWhoNeedsASnapshot(t *testing.T) {
	t.Parallel()
	const (
		restore = "kind: VirtualMachineRestore, spec: {virtualMachineSnapshotName: before}"
		clone   = "kind: VirtualMachineClone, spec: {source: {kind: VirtualMachineSnapshot, name: before}}"
		pvc     = "kind: PersistentVolumeClaim, spec: {dataSource: {name: vmsnapshot-1-volume-root}}"
		volume  = "kind: DataVolume, spec: {source: {snapshot: {name: vmsnapshot-1-volume-root}}}"
	)
	snapshot := objecttest.Parse(t, `metadata: {name: before, uid: "1"}`)
	for user, needs := range map[string]bool{
		restore:                                true,
		restore + ", status: {complete: true}": false,
		restore + `, status: {conditions: [{type: Failure, status: "True"}]}`: false,
		clone:                                  true,
		clone + ", status: {phase: Succeeded}": false,
		"kind: VirtualMachineClone, spec: {source: {kind: VirtualMachine, name: before}}":     false,
		"kind: VirtualMachineClone, status: {phase: RestoreInProgress, snapshotName: before}": true,
		pvc:                              true,
		pvc + ", status: {phase: Bound}": false,
		pvc + ", metadata: {deletionTimestamp: now}":                                         false,
		"kind: PersistentVolumeClaim, spec: {dataSource: {name: vmsnapshot-12-volume-root}}": false,
		volume:                                  true,
		volume + ", status: {phase: Succeeded}": false,
	} {
		assert.Equal(t, needs, New(objecttest.Parse(t, "{"+user+"}")).SnapshotUses(snapshot) != nil, user)
	}
}

func TestWhoNeedsAVersionOfAnImage(t *testing.T) {
	t.Parallel()
	const (
		near = "metadata: {namespace: images}, "
		far  = "metadata: {namespace: tenant}, "
	)
	for user, needs := range map[string]bool{
		near + "kind: DataSource, spec: {source: {pvc: {name: base-1}}}":                            true,
		far + "kind: DataSource, spec: {source: {pvc: {name: base-1}}}":                             false,
		far + "spec: {source: {pvc: {name: base-1, namespace: images}}}":                            true,
		near + "spec: {source: {pvc: {name: base-1}}}, status: {phase: Succeeded}":                  false,
		far + "spec: {sourceRef: {name: base, namespace: images}}, status: {phase: CloneScheduled}": true,
		near + "spec: {sourceRef: {name: base}}, status: {phase: PendingPopulation}":                false,
	} {
		uses := ImageUses(virt.DataVolumes.Named("images", "base-1"), virt.DataSources.Named("images", "base"), []object.Object{objecttest.Parse(t, "{"+user+"}")})
		assert.Equal(t, needs, uses != nil, user)
	}
}
