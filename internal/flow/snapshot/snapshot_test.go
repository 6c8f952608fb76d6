package snapshot

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt/power"
)

const vmWithDisks = `
spec: {template: {spec: {volumes: [
  {name: os, containerDisk: {image: fedora}},
  {name: init, cloudInitNoCloud: {userData: x}},
  {name: data, dataVolume: {name: web-data}},
  {name: logs, persistentVolumeClaim: {claimName: web-logs}}]}}}
status: {volumeSnapshotStatuses: [
  {name: os, reason: Snapshot is not supported for this volumeSource type},
  {name: data, reason: PVC not found},
  {name: logs, reason: "No VolumeSnapshotClass: none"}]}`

func TestOnlyPersistentDisksAreGaps(t *testing.T) {
	t.Parallel()
	vm := objecttest.Parse(t, vmWithDisks)
	assert.Equal(t, "the disk web-logs of the volume logs (No VolumeSnapshotClass: none)", ForeseenGaps(vm).String())
	assert.Nil(t, gapsOf(objecttest.Parse(t, `status: {snapshotVolumes: {excludedVolumes: [os, init]}}`), vm))
	assert.Equal(t, "the disk web-data of the volume data and the volume persistent-state-for-web",
		gapsOf(objecttest.Parse(t, `status: {snapshotVolumes: {excludedVolumes: [os, data, persistent-state-for-web]}}`), vm).String())
}

func TestTheServersClockOrdersSnapshots(t *testing.T) {
	t.Parallel()
	taken := func(name, created, requested string) object.Object {
		return object.Object{"metadata": map[string]any{"name": name, "creationTimestamp": created, "annotations": map[string]any{requestedAt: requested}}}
	}
	snapshots := []object.Object{taken("fast client", "1", "9"), taken("earlier", "2", "2.1"), taken("later", "2", "2.2")}
	slices.SortFunc(snapshots, newestFirst)
	assert.Equal(t, []string{"later", "earlier", "fast client"}, []string{snapshots[0].Name(), snapshots[1].Name(), snapshots[2].Name()})
}

func TestAnOutageIsRecordedAndUndone(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"{running: true}", "{runStrategy: Always}", "{runStrategy: Manual}"} {
		vm := objecttest.Parse(t, "{metadata: {generation: 4}, spec: "+spec+"}")
		planned := newOutage(power.Pair{VM: vm, VMI: objecttest.Parse(t, `status: {phase: Running}`)}, "restore")
		halted := object.Merge(vm, planned.halt(vm))

		assert.Len(t, halted.Map("spec"), 1, spec)
		assert.Equal(t, planned, recordedOutage(halted), spec)
		assert.Equal(t, vm["spec"], object.Merge(halted, withStrategy(halted, planned.RunStrategy))["spec"], spec)
		assert.False(t, planned.unbroken(vm), spec)
		// After the halt and the restore, any further edit may have been a start and a stop.
		for generation, want := range map[int]bool{5: true, 6: true, 7: false} {
			halted.Set(generation, "metadata", "generation")
			assert.Equal(t, want, planned.unbroken(halted), "%s at generation %d", spec, generation)
		}
	}
	assert.Nil(t, recordedOutage(objecttest.Parse(t, `metadata: {annotations: {`+haltedForRestore+`: nonsense}}`)))
}

func TestAStoppedVMIsHaltedOnlyForALingeringVMI(t *testing.T) {
	t.Parallel()
	once, finished := objecttest.Parse(t, `spec: {runStrategy: Once}`), objecttest.Parse(t, `status: {phase: Succeeded}`)
	assert.Nil(t, newOutage(power.Pair{VM: objecttest.Parse(t, `spec: {runStrategy: Manual}`)}, "restore"))
	assert.True(t, newOutage(power.Pair{VM: once, VMI: finished}, "restore").rerunsOnce())
}
