package info

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/status"
)

func TestANewObjectIsGivenTimeForItsFirstStatus(t *testing.T) {
	t.Parallel()
	widget := objecttest.Parse(t, `{apiVersion: example.org/v1, kind: Widget, metadata: {creationTimestamp: "2030-01-01T00:00:00Z"}}`)
	created := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for age, want := range map[time.Duration]verdict.State{
		time.Second: verdict.Pending, -time.Second: verdict.Pending, firstStatusWithin: verdict.Done, -time.Hour: verdict.Done,
	} {
		rule := status.Rule{TooNew: func(o object.Object) bool { return createdWithin(o, firstStatusWithin, created.Add(age)) }}
		assert.Equal(t, want, rule.Judge(widget).State, age)
	}
}
