package disk

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

const vmWithDisks = `
spec:
  runStrategy: Always
  template:
    spec:
      domain: {devices: {disks: [{name: fixed, disk: {bus: sata}}, {name: iso, cdrom: {bus: sata}}, {name: data, disk: {bus: scsi}}]}}
      volumes:
        - {name: fixed, persistentVolumeClaim: {claimName: fixed-claim}}
        - {name: iso, persistentVolumeClaim: {claimName: installer}}
        - {name: data, persistentVolumeClaim: {claimName: data, hotpluggable: true}}`

func TestEditsThatAreRefused(t *testing.T) {
	t.Parallel()
	for want, request := range map[string]Request{
		"is not hotpluggable":                 {Name: "fixed-claim", State: "absent"},
		"volume named fixed that is":          {Name: "fixed"},
		"is not of the type cdrom":            {Name: "data", Type: cdrom},
		"has that disk already":               {Name: "data", Volume: "second"},
		"takes no disk on the bus sata":       {Name: "new", Bus: "sata"},
		"iso is not hotpluggable":             {State: ejected},
		`bus "scsi" and serial "", which can`: {Name: "data", Serial: "x"},
	} {
		assert.ErrorContains(t, request.edit(objecttest.Parse(t, vmWithDisks), setting{source: plainPVC, hot: true}), want)
	}
}

func TestAStoppedVMGivesUpAnyDisk(t *testing.T) {
	t.Parallel()
	vm := objecttest.Parse(t, vmWithDisks)
	assert.NoError(t, Request{Name: "fixed-claim", State: "absent"}.edit(vm, setting{}))
	assert.Nil(t, vmspec.Volume(vm, "fixed"))
	assert.Nil(t, vmspec.Disk(vm, "fixed"))
	assert.Len(t, vmspec.Volumes(vm), 2)
}

func TestOnlyAReadyVolumeWithADeviceIsAttached(t *testing.T) {
	t.Parallel()
	for status, want := range map[string]verdict.State{
		"":                                      verdict.Pending,
		"{name: data, phase: AttachedToNode}":   verdict.Pending,
		"{name: data, phase: Ready}":            verdict.Pending,
		"{name: data, phase: Ready, target: a}": verdict.Done,
	} {
		p := power.Pair{VM: objecttest.Parse(t, vmWithDisks), VMI: objecttest.Parse(t, "spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}\nstatus: {phase: Running, volumeStatus: ["+status+"]}")}
		assert.Equal(t, want, judgeAttached(p, "data", nil).State, status)
		vmspec.Unplug(p.VM, "data")
		p.VMI.Remove("spec")
		assert.Equal(t, status == "", judgeDetached(p, "data").State == verdict.Done, status)
	}
}

func TestVolumeNamesAreValidAndDistinct(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("a", 70)
	seen := map[string]bool{}
	for _, pvc := range []string{"a-b", "a.b", long + "1", long + "2", strings.Repeat("a.", 60) + "a"} {
		name := vmspec.VolumeName(pvc)
		assert.Empty(t, validation.IsDNS1123Label(name), pvc)
		assert.False(t, seen[name], pvc)
		seen[name] = true
	}
}

func TestAClusterWithoutEmptyDrivesSaysWhatWorks(t *testing.T) {
	t.Parallel()
	swap := Request{Name: "tools", Volume: "iso"}
	for _, request := range []Request{{State: ejected}, swap} {
		assert.ErrorContains(t, request.edit(objecttest.Parse(t, vmWithDisks), setting{source: plainPVC, hot: true, fixedMedia: true}), "on a stopped VM")
	}
	vm := objecttest.Parse(t, vmWithDisks)
	assert.NoError(t, swap.edit(vm, setting{source: dataVolume, fixedMedia: true}))
	assert.Equal(t, objecttest.Parse(t, "{name: iso, dataVolume: {name: tools}}"), vmspec.Volume(vm, "iso"))
}

func TestOptionsThatAreRefused(t *testing.T) {
	t.Parallel()
	for want, request := range map[string]Request{
		"name, volume":          {},
		"needs state: absent":   {Volume: "data", DeleteData: true},
		"is for type: cdrom":    {Volume: "data", State: ejected, Type: "disk"},
		"the bus virtio":        {Volume: "iso", Type: cdrom, Bus: "virtio"},
		"boot_order must be 0 ": {Volume: "data", BootOrder: new(int64(-1))},
	} {
		assert.ErrorContains(t, request.check(), want)
	}
}
