package migration

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

func TestTrackerTellsLagFromDeletion(t *testing.T) {
	t.Parallel()
	made := objecttest.Parse(t, `metadata: {uid: a}`)
	running := objecttest.Parse(t, `{metadata: {uid: a}, status: {phase: Running}}`)
	sameName := objecttest.Parse(t, `{metadata: {uid: b}, status: {phase: Succeeded}}`)
	for name, test := range map[string]struct {
		mirrored     []object.Object
		after        time.Duration
		stored, want object.Object
		readErr      error
	}{
		"not there yet":     {mirrored: []object.Object{nil}, want: made},
		"an older namesake": {mirrored: []object.Object{sameName}, want: made},
		"caught up":         {mirrored: []object.Object{nil, running}, want: running},
		"seen, then gone":   {mirrored: []object.Object{running, nil}, stored: running},
		"far behind":        {mirrored: []object.Object{nil}, after: longestLag, stored: running, want: running},
		"gone unseen":       {mirrored: []object.Object{nil, nil}, after: longestLag},
		"unreadable":        {mirrored: []object.Object{nil}, after: longestLag, readErr: errors.New("down"), want: made},
	} {
		tracked := tracker{last: made}
		var got object.Object
		for _, mirrored := range test.mirrored {
			got = tracked.current(mirrored, time.Time{}.Add(test.after), func() (object.Object, error) { return test.stored, test.readErr })
		}
		assert.Equal(t, test.want, got, name)
	}
}
