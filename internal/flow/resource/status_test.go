package resource

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestConditionsMergeByType(t *testing.T) {
	t.Parallel()
	const (
		other  = `{type: Other, status: "True"}`
		stored = `{phase: old, conditions: [{type: Ready, status: "False", reason: Why, lastTransitionTime: then}, ` + other + `]}`
		now    = `lastTransitionTime: "2030-01-02T03:04:05Z"`
	)
	for given, want := range map[string]string{
		`{conditions: [{type: Ready, status: true}]}`:                        `{phase: old, conditions: [{type: Ready, status: "True", ` + now + `}, ` + other + `]}`,
		`{conditions: [{type: Ready, status: "false", reason: New}]}`:        `{phase: old, conditions: [{type: Ready, status: "False", reason: New, lastTransitionTime: then}, ` + other + `]}`,
		`{conditions: [{type: Ready, status: no, lastTransitionTime: own}]}`: `{phase: old, conditions: [{type: Ready, status: "False", lastTransitionTime: own}, ` + other + `]}`,
		`{conditions: [` + other + `]}`:                                      stored,
		`{phase: null, conditions: []}`:                                      `{conditions: []}`,
	} {
		change, err := newStatusChange(objecttest.Parse(t, given), nil)
		require.NoError(t, err)
		assert.Equal(t, objecttest.Parse(t, want), change.over(objecttest.Parse(t, stored), time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)), given)
	}
}
