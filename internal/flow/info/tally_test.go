package info

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
)

func TestVerdictOnASet(t *testing.T) {
	const done, pending, stuck, failed = verdict.Done, verdict.Pending, verdict.Stuck, verdict.Failed
	type states = []verdict.State
	for name, c := range map[string]struct {
		matches states
		count   *int
		want    verdict.State
		summary string
	}{
		"no match":                 {nil, nil, pending, "nothing matches"},
		"all ready":                {states{done, done}, nil, done, "2 of 2 are ready"},
		"one match speaks itself":  {states{stuck}, nil, stuck, "stuck"},
		"the worst decides":        {states{done, pending, failed}, nil, failed, "1 of the 3 needed are ready, among 3 matching; Pod ns/2: failed; Pod ns/1: pending"},
		"enough, despite a broken": {states{done, stuck, done}, new(2), done, "2 of 3 are ready"},
		"enough may yet come":      {states{done, stuck, pending}, new(2), pending, "1 of the 2 needed are ready, among 3 matching; Pod ns/1: stuck; Pod ns/2: pending"},
		"too few exist":            {states{done}, new(2), pending, "1 of the 2 needed are ready, among 1 matching"},
		"too many are broken":      {states{done, failed}, new(2), stuck, "1 of the 2 needed are ready, among 2 matching; Pod ns/1: failed"},
	} {
		t.Run(name, func(t *testing.T) {
			var matches []object.Object
			stateOf := map[string]verdict.State{}
			for i, state := range c.matches {
				matches = append(matches, object.Pods.Named("ns", strconv.Itoa(i)).Stub())
				stateOf[strconv.Itoa(i)] = state
			}

			verdict := tallyOf(matches, func(match object.Object) verdict.Verdict {
				return verdict.Of(stateOf[match.Name()], "%s", stateOf[match.Name()])
			}).verdict(c.count)

			assert.Equal(t, c.want, verdict.State)
			assert.Equal(t, c.summary, verdict.Summary)
		})
	}
}
