package summary

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestSizeOfAStoppedVM(t *testing.T) {
	t.Parallel()
	related := Index{}
	for _, text := range []string{
		`{kind: VirtualMachineClusterInstancetype, metadata: {name: big}, spec: {cpu: {guest: 8}, memory: {guest: 32Gi}}}`,
		`{kind: VirtualMachineInstancetype, metadata: {name: big}, spec: {cpu: {guest: 6}, memory: {guest: 6Gi}}}`,
		`{kind: ControllerRevision, metadata: {name: pinned}, data: {spec: {cpu: {guest: 4}, memory: {guest: 16Gi}}}}`,
	} {
		o := objecttest.Parse(t, text)
		related.Add(o.Kind(), []object.Object{o})
	}
	for spec, want := range map[string][2]any{
		`template: {spec: {domain: {cpu: {sockets: 2, cores: 3}, memory: {guest: 2048Mi}}}}`:      {int64(6), "2Gi"},
		`template: {spec: {domain: {resources: {requests: {cpu: 1500m, memory: "1073741824"}}}}}`: {int64(2), "1Gi"},
		`instancetype: {name: big}`:                                   {int64(8), "32Gi"},
		`instancetype: {name: big, kind: virtualmachineinstancetype}`: {int64(6), "6Gi"},
		`instancetype: {name: big, revisionName: pinned}`:             {int64(4), "16Gi"},
		`instancetype: {name: gone}`:                                  {int64(0), ""},
	} {
		line := Of(objecttest.Parse(t, "spec: {"+spec+"}"), related)
		assert.Equal(t, want, [2]any{line.VCPUs, line.GuestMemory}, spec)
	}
}
