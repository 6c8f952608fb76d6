package hotplug

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/object/objecttest"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/wait"
)

const machineWithDisks = `
spec:
  runStrategy: Always
  template:
    spec:
      domain: {devices: {disks: [{name: fixed, disk: {bus: sata}}, {name: iso, cdrom: {bus: sata}}, {name: data, disk: {bus: scsi}}]}}
      volumes:
        - {name: fixed, persistentVolumeClaim: {claimName: fixed-claim}}
        - {name: iso, persistentVolumeClaim: {claimName: installer}}
        - {name: data, persistentVolumeClaim: {claimName: data, hotpluggable: true}}`

func TestVolumeNamesAreValidAndDistinct(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 70)
	seen := map[string]bool{}
	for _, claim := range []string{"a-b", "a.b", long + "1", long + "2", strings.Repeat("a.", 60) + "a"} {
		name := volumeName(claim)
		assert.Empty(t, validation.IsDNS1123Label(name), claim)
		assert.False(t, seen[name], claim)
		seen[name] = true
	}
}

func TestEditsThatAreRefused(t *testing.T) {
	t.Parallel()
	for want, request := range map[string]Request{
		"is not hotpluggable":                 {Name: "fixed-claim", State: "absent"},
		"volume named fixed that is":          {Name: "fixed"},
		"has no plain disk":                   {Name: "installer", Serial: "x"},
		`bus "scsi" and serial "", which can`: {Name: "data", Serial: "x"},
	} {
		assert.ErrorContains(t, request.edit(objecttest.Parse(t, machineWithDisks), plainClaim, true), want)
	}
}

func TestAStoppedMachineGivesUpAnyDisk(t *testing.T) {
	t.Parallel()
	machine := objecttest.Parse(t, machineWithDisks)
	assert.NoError(t, Request{Name: "fixed-claim", State: "absent"}.edit(machine, "", false))
	assert.Nil(t, vm.Volume(machine, "fixed"))
	assert.Nil(t, vm.Disk(machine, "fixed"))
	assert.Len(t, vm.Volumes(machine), 2)
}

func TestOnlyAReadyVolumeWithADeviceIsAttached(t *testing.T) {
	t.Parallel()
	for status, want := range map[string]wait.State{
		"":                                      wait.Pending,
		"{name: data, phase: AttachedToNode}":   wait.Pending,
		"{name: data, phase: Ready}":            wait.Pending,
		"{name: data, phase: Ready, target: a}": wait.Done,
	} {
		m := vm.Machine{VM: objecttest.Parse(t, machineWithDisks), VMI: objecttest.Parse(t, "status: {phase: Running, volumeStatus: ["+status+"]}")}
		assert.Equal(t, want, judgeAttached(m, "data", nil).State, status)
		vm.Unplug(m.VM, "data")
		assert.Equal(t, status == "", judgeDetached(m, "data").State == wait.Done, status)
	}
}
