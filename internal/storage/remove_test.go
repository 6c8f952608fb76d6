package storage

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/object/objecttest"
	"virtgo.kubevirt/internal/wait"
)

func TestUses(t *testing.T) {
	t.Parallel()
	const (
		idle     = `{kind: VM, metadata: {name: web, uid: vm}}`
		ownedBy  = `ownerReferences: [{kind: VirtualMachine, uid: vm}]`
		attached = `spec: {volumes: [{dataVolume: {name: disk}}]}`
	)
	with := func(volume string) string {
		return `{kind: VM, metadata: {name: web, uid: vm}, spec: {template: {spec: {volumes: [` + volume + `]}}}}`
	}
	for name, test := range map[string]struct {
		dataVolume, vm, instance string
		want                     []string
	}{
		"another disk":         {vm: with(`{dataVolume: {name: other}}`)},
		"a claim":              {vm: with(`{persistentVolumeClaim: {claimName: disk}}`), want: []string{"VM web uses it"}},
		"a backing claim":      {vm: with(`{ephemeral: {persistentVolumeClaim: {claimName: disk}}}`), want: []string{"VM web uses it"}},
		"a template":           {dataVolume: `{metadata: {` + ownedBy + `}}`, vm: idle, want: []string{"VM web owns it"}},
		"the owner is gone":    {dataVolume: `{metadata: {` + ownedBy + `}}`, instance: `{metadata: {` + ownedBy + `}, ` + attached + `}`},
		"the VM is going":      {dataVolume: `{metadata: {` + ownedBy + `}}`, vm: `{metadata: {uid: vm, deletionTimestamp: now}}`},
		"only in the instance": {vm: idle, instance: `{metadata: {` + ownedBy + `}, ` + attached + `}`, want: []string{"VM web uses it"}},
		"a bare instance":      {instance: `{kind: VMI, metadata: {name: job}, ` + attached + `}`, want: []string{"VMI job uses it"}},
		"a finished instance":  {instance: `{status: {phase: Succeeded}, ` + attached + `}`},
	} {
		list := func(text string) []object.Object {
			if text == "" {
				return nil
			}
			return []object.Object{objecttest.Parse(t, text)}
		}
		volume := Volume{DataVolume: objecttest.Parse(t, test.dataVolume)}
		assert.Equal(t, test.want, volume.uses("disk", list(test.vm), list(test.instance)), name)
	}
}

func TestDeparture(t *testing.T) {
	t.Parallel()
	const held = `{metadata: {name: disk, uid: pvc}}`
	holder := func(metadata string) string {
		return `{kind: Pod, metadata: {name: reader, ` + metadata + `}, spec: {nodeName: node1, volumes: [{persistentVolumeClaim: {claimName: disk}}]}}`
	}
	for name, test := range map[string]struct {
		dataVolume, claim, pod string
		state                  wait.State
		says                   string
	}{
		"gone":                     {state: wait.Done},
		"somebody else's now":      {claim: `{metadata: {uid: next}}`, state: wait.Done},
		"made once more by CDI":    {claim: `{metadata: {uid: next, ownerReferences: [{kind: DataVolume, uid: dv}]}}`, state: wait.Pending},
		"the DataVolume lingers":   {dataVolume: `{metadata: {uid: dv, finalizers: [a]}}`, state: wait.Pending, says: "finalizers a"},
		"held by a pod":            {claim: held, pod: holder(`uid: p`), state: wait.Stuck, says: "Pod reader"},
		"held by an ending pod":    {claim: held, pod: holder(`deletionTimestamp: now`), state: wait.Pending, says: "Pod reader"},
		"held by a stopping guest": {claim: held, pod: holder(`ownerReferences: [{kind: VirtualMachineInstance}]`), state: wait.Pending, says: "Pod reader"},
	} {
		volume := Volume{objecttest.Parse(t, test.dataVolume), objecttest.Parse(t, test.claim)}
		verdict := departure{"dv", "pvc"}.judge(volume, []object.Object{objecttest.Parse(t, test.pod)})
		assert.Equal(t, test.state, verdict.State, name)
		assert.Contains(t, verdict.Summary, test.says, name)
	}
}
