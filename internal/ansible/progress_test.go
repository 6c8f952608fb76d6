package ansible

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

// timedLines notes when each line was written.
type timedLines struct {
	start time.Time
	lines []string
}

func (w *timedLines) Write(line []byte) (int, error) {
	w.lines = append(w.lines, fmt.Sprintf("%v %s", time.Since(w.start), line))
	return len(line), nil
}

func TestProgress(t *testing.T) {
	t.Parallel()
	module := Define(Spec{Name: "demo"}, func(_ context.Context, runner *Runner, _, _ *nothing) error {
		runner.MaskInMessages("s3cret")
		for _, step := range []struct {
			line    string
			seconds int
		}{
			{"overtaken", 1}, {"held back", 5}, {"gone before its turn", 1}, {"held back", 13},
			{"one\nline\x1b s3cret", 1}, {"soon after", 5}, {"too late", 1},
		} {
			runner.Progress(step.line)
			time.Sleep(time.Duration(step.seconds) * time.Second)
		}
		return nil
	})
	for args, want := range map[string][]string{
		`{"_virtgo_progress": true}`: {
			"5s virtgo-progress: held back\n", "20s virtgo-progress: one line  ********\n", "25s virtgo-progress: soon after\n",
		},
		`{"_virtgo_progress": true, "_ansible_no_log": true}`: nil,
		`{}`: nil,
	} {
		synctest.Test(t, func(t *testing.T) {
			stderr := &timedLines{start: time.Now()}
			call := callOf(args, module)
			call.Stderr = stderr
			assert.Equal(t, dict{"changed": false}, resultOf(t.Context(), t, call))
			time.Sleep(time.Minute)
			assert.Equal(t, want, stderr.lines, args)
		})
	}
}
