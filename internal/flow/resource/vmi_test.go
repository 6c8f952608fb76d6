package resource

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestOnlyRealDifferencesRemainOfAVMI(t *testing.T) {
	t.Parallel()
	vmi := func(spec string) object.Object {
		return objecttest.Parse(t, `{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, spec: {`+spec+`}}`)
	}
	const a, b = `{name: a, containerDisk: {image: os}}`, `{name: b, emptyDisk: {capacity: 1024Mi}}`
	stored := vmi(`
		domain: {machine: {type: q35}, devices: {disks: [{name: a, disk: {bus: sata}}, {name: b, disk: {bus: sata}}, {name: hot, disk: {bus: scsi}}]}},
		volumes: [{name: a, containerDisk: {image: os, imagePullPolicy: Always}}, {name: b, emptyDisk: {capacity: 1Gi}},
			{name: hot, dataVolume: {name: hot, hotpluggable: true}}]`)
	for given, want := range map[string][]string{
		`domain: {machine: {type: ""}, devices: {disks: [{name: a, disk: {readonly: false}}]}}, volumes: [` + a + `,` + b + `]`: nil,
		`domain: {devices: {disks: [{name: a, disk: {bus: virtio}}]}}`:                                                          {"spec.domain.devices.disks[0].disk.bus"},
		`volumes: [` + a + `]`: {"spec.volumes"},
		`hostname: web`:        {"spec.hostname"},
	} {
		merged := object.Merge(stored, withVMIDefaults(vmi(given), stored))
		assert.Equal(t, want, differingPaths("spec", stored["spec"], merged["spec"]), given)
	}
}
