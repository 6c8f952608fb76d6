package disks

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
)

func TestDeparture(t *testing.T) {
	t.Parallel()
	const held = `{metadata: {name: disk, uid: pvc}}`
	holder := func(metadata string) string {
		return `{kind: Pod, metadata: {name: reader, ` + metadata + `}, spec: {nodeName: node1, volumes: [{persistentVolumeClaim: {claimName: disk}}]}}`
	}
	for name, test := range map[string]struct {
		dataVolume, pvc, pod string
		state                verdict.State
		says                 string
	}{
		"gone":                   {state: verdict.Done},
		"somebody else's now":    {pvc: `{metadata: {uid: next}}`, state: verdict.Done},
		"made once more by CDI":  {pvc: `{metadata: {uid: next, ownerReferences: [{kind: DataVolume, uid: dv}]}}`, state: verdict.Pending},
		"the DataVolume lingers": {dataVolume: `{metadata: {uid: dv, finalizers: [a]}}`, state: verdict.Pending, says: "finalizers a"},
		"held by a pod":          {pvc: held, pod: holder(`uid: p`), state: verdict.Stuck, says: "Pod reader"},
		"held by an ending pod":  {pvc: held, pod: holder(`deletionTimestamp: now`), state: verdict.Pending, says: "Pod reader"},
		"held after a migration": {
			pvc: held, pod: strings.Replace(holder(`ownerReferences: [{kind: VirtualMachineInstance}]`), "spec:", "status: {phase: Succeeded}, spec:", 1),
			state: verdict.Stuck, says: "can be deleted",
		},
		"held by a stopping guest": {pvc: held, pod: holder(`ownerReferences: [{kind: VirtualMachineInstance}]`), state: verdict.Pending, says: "Pod reader"},
	} {
		volume := Volume{objecttest.Parse(t, test.dataVolume), objecttest.Parse(t, test.pvc)}
		verdict := Departure{"dv", "pvc"}.Judge(volume, []object.Object{objecttest.Parse(t, test.pod)})
		assert.Equal(t, test.state, verdict.State, name)
		assert.Contains(t, verdict.Summary, test.says, name)
	}
}
