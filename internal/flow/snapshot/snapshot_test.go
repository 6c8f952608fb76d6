package snapshot

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/virt/power"
)

func TestAnOutageIsRecordedAndUndone(t *testing.T) {
	t.Parallel()
	for _, spec := range []string{"{running: true}", "{runStrategy: Always}", "{runStrategy: Manual}"} {
		vm := objecttest.Parse(t, "{metadata: {generation: 4}, spec: "+spec+"}")
		planned := newOutage(power.Pair{VM: vm, VMI: objecttest.Parse(t, `status: {phase: Running}`)}, "restore", false)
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
	assert.Nil(t, recordedOutage(objecttest.Parse(t, `metadata: {annotations: {`+HaltedForRestore+`: nonsense}}`)))
}

func TestAStoppedVMIsHaltedOnlyForALingeringVMI(t *testing.T) {
	t.Parallel()
	once, finished := objecttest.Parse(t, `spec: {runStrategy: Once}`), objecttest.Parse(t, `status: {phase: Succeeded}`)
	assert.Nil(t, newOutage(power.Pair{VM: objecttest.Parse(t, `spec: {runStrategy: Manual}`)}, "restore", false))
	assert.True(t, newOutage(power.Pair{VM: once, VMI: finished}, "restore", false).staysHalted())
}

func TestAnOutageGoesStaleWhenSomebodyTakesOverThePower(t *testing.T) {
	t.Parallel()
	const restored = "annotations: {restore.kubevirt.io/lastRestoreUID: ours-1}"
	recorded := outage{Restore: "ours", Power: power.Started, RunStrategy: "Manual", Generation: 5}
	for name, c := range map[string]struct {
		metadata, strategy string
		ranAt              int
		stale              bool
	}{
		"just halted":                      {"generation: 5", "Halted", 5, false},
		"one other edit":                   {"generation: 6", "Halted", 5, false},
		"restored and repaired":            {"generation: 7, " + restored, "Halted", 5, false},
		"strategy given back":              {"generation: 7, " + restored, "Manual", 5, false},
		"started and stopped, with no VMI": {"generation: 7", "Halted", 5, true},
		"started and stopped by request":   {"generation: 7, " + restored, "Manual", 7, true},
		"another strategy":                 {"generation: 6", "RerunOnFailure", 5, true},
	} {
		vm := objecttest.Parse(t, fmt.Sprintf("{metadata: {%s}, spec: {runStrategy: %s}, status: {desiredGeneration: %d}}", c.metadata, c.strategy, c.ranAt))
		assert.Equal(t, c.stale, recorded.stale(vm), name)
	}
}
