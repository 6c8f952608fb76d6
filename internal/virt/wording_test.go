package virt

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/wordingtest"
)

func TestEveryPhraseIsInARecordedAnswer(t *testing.T) {
	wordingtest.Recorded(t, "wording_kubevirt.go", "testdata/kubevirt.txt")
	wordingtest.Recorded(t, "wording_cdi.go", "testdata/cdi.txt")
}

func TestMissingGate(t *testing.T) {
	for refusal, gate := range map[string]string{
		"Snapshot/Restore feature gate not enabled":                                        "Snapshot",
		"Enable DeclarativeHotplugVolumes or HotplugVolumes feature gate to use this API.": "DeclarativeHotplugVolumes",
		"Unable to Add Volume because HotplugVolumes feature gate is not enabled.":         "HotplugVolumes",
		"HostDisk feature gate is not enabled":                                             "",
		"the snapshot is in progress":                                                      "",
	} {
		assert.Equal(t, gate, MissingGate(refusal), refusal)
	}
}
