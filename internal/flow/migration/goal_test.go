package migration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestObstacle(t *testing.T) {
	t.Parallel()
	assert.ErrorIs(t, Obstacle(nil), ErrNotRunning)
	for vmi, want := range map[string]string{
		`status: {phase: Running, nodeName: a}`:                                                                                            "",
		`{spec: {nodeSelector: {kubernetes.io/hostname: b}}, status: {phase: Running, nodeName: a}}`:                                       "",
		`{spec: {nodeSelector: {kubernetes.io/hostname: a}}, status: {phase: Running, nodeName: a}}`:                                       "ties it to the node a",
		`status: {phase: Succeeded, nodeName: a}`:                                                                                          "not running",
		`status: {phase: Scheduling}`:                                                                                                      "not running yet: the VMI is Scheduling",
		`{metadata: {deletionTimestamp: now}, status: {phase: Running, nodeName: a}}`:                                                      "shutting down",
		`status: {phase: Running, nodeName: a, conditions: [{type: LiveMigratable, status: "False", reason: Disks, message: not shared}]}`: "(Disks: not shared)",
	} {
		if err := Obstacle(objecttest.Parse(t, vmi)); want == "" {
			assert.NoError(t, err, vmi)
		} else {
			assert.ErrorContains(t, err, want, vmi)
		}
	}
}

func TestWhichMigrationsServeAGoal(t *testing.T) {
	t.Parallel()
	vmi := objecttest.Parse(t, `status: {phase: Running, nodeName: a, migrationState: {migrationUid: placed, targetNode: b}}`)
	const open, placed = `metadata: {uid: open}`, `{metadata: {uid: placed}, status: {migrationState: {sourcePod: p}}}`
	for _, test := range []struct {
		goal      Goal
		migration string
		want      bool
	}{
		{Goal{}, open, true},
		{Goal{}, `metadata: {uid: open, deletionTimestamp: now}`, false},
		{Goal{TargetNode: "b"}, open, false},
		{Goal{TargetNode: "b"}, placed, true},
		{Goal{TargetNode: "a"}, placed, false},
		{Goal{TargetNode: "c"}, `{metadata: {uid: open}, spec: {addedNodeSelector: {kubernetes.io/hostname: c}}}`, true},
		{Goal{SourceNode: "a"}, open, true},
		{Goal{SourceNode: "b"}, open, false},
		{Goal{SourceNode: "b"}, placed, false},
		{Goal{SourceNode: "c"}, placed, true},
	} {
		assert.Equal(t, test.want, test.goal.servedBy(objecttest.Parse(t, test.migration), vmi), "%+v", test)
	}
}
