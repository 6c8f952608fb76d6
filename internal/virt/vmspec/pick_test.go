package vmspec

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestPickPersistent(t *testing.T) {
	t.Parallel()
	const (
		root   = "{name: root, dataVolume: {name: a}},"
		data   = "{name: data, persistentVolumeClaim: {claimName: b}},"
		others = "{name: dump, memoryDump: {claimName: c}}, {name: boot, containerDisk: {image: d}}"
	)
	for _, c := range []struct{ volumes, name, want, fault string }{
		{root + others, "", "a", ""},
		{root + data, "data", "b", ""},
		{root + data, "", "", "give one of them as volume: root"},
		{root + others, "dump", "", "no persistent volume dump, only root"},
		{others, "boot", "", "has no persistent disk"},
	} {
		volume, err := PickPersistent(objecttest.Parse(t, "spec: {template: {spec: {volumes: ["+c.volumes+"]}}}"), c.name)
		if assert.Equal(t, c.want, PVCOf(volume)); c.fault != "" {
			assert.ErrorContains(t, err, c.fault)
		}
	}
}
