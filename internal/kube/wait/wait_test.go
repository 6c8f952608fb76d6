package wait

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/verdict"
)

// These run on synctest's clock, so the times are exact and nothing really waits.
func TestWhenAndHowAWaitEnds(t *testing.T) {
	stuck, starting := verdict.Stuckf("bad image"), verdict.Pendingf("starting").At("Starting")
	for name, c := range map[string]struct {
		options Options
		verdict func(second int) verdict.Verdict
		after   int
		err     string
	}{
		"done": {Options{WaitTimeout: 120}, func(s int) verdict.Verdict { return pick(s < 7, starting, verdict.Verdict{State: verdict.Done}) }, 7, ""},
		"timeout": {
			Options{WaitTimeout: 120}, func(int) verdict.Verdict { return starting },
			120, "timed out after 120 s waiting for X to be ready: starting; a clue",
		},
		"failed": {
			Options{WaitTimeout: 120}, func(int) verdict.Verdict { return verdict.Failedf("deleted") },
			0, "gave up waiting for X to be ready: deleted; a clue",
		},
		"stuck": {
			Options{WaitTimeout: 120}, func(int) verdict.Verdict { return stuck },
			60, "gave up waiting for X to be ready, stuck for 60 s (stuck_timeout): bad image; a clue",
		},
		"a long wait is more patient": {Options{WaitTimeout: 600}, func(int) verdict.Verdict { return stuck }, 150, "stuck for 150 s"},
		"early failure off":           {Options{WaitTimeout: 120, StuckTimeout: new(0)}, func(int) verdict.Verdict { return stuck }, 120, "timed out"},
		"a retry is no progress": {
			Options{WaitTimeout: 120}, func(s int) verdict.Verdict { return pick(s%10 == 0, starting, stuck) }, 61, "stuck for 60 s",
		},
		"a new milestone is": {
			Options{WaitTimeout: 200}, func(s int) verdict.Verdict { return pick(s == 50, starting, stuck) }, 111, "stuck for 60 s",
		},
		"a fault that went away is only mentioned": {
			Options{WaitTimeout: 120}, func(s int) verdict.Verdict { return pick(s < 5, stuck, verdict.Pendingf("no node fits")) },
			120, "no node fits; earlier: bad image",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				waiter := Start(c.options, nil)
				_, err := waiter.Until(t.Context(), Goal{
					Subject: "X", Aim: "be ready",
					Judge:    func() verdict.Verdict { return c.verdict(waiter.Seconds()) },
					Evidence: func(context.Context) []string { return []string{"a clue"} },
				})
				assert.Equal(t, c.after, waiter.Seconds())
				if c.err == "" {
					assert.NoError(t, err)
				} else {
					assert.ErrorContains(t, err, c.err)
				}
			})
		})
	}
}

func pick(first bool, a, b verdict.Verdict) verdict.Verdict {
	if first {
		return a
	}
	return b
}

func TestAnInterruptedWaitSaysWhereItStood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
		defer cancel()
		goal := Goal{Subject: "X", Aim: "be ready", Judge: func() verdict.Verdict { return verdict.Pendingf("starting") }}
		_, err := Start(Options{WaitTimeout: 99999999999999}, nil).Until(ctx, goal)
		assert.EqualError(t, err, "interrupted while waiting for X to be ready: starting")
	})
}

func TestOptionsThatImplyAWait(t *testing.T) {
	var options Options
	require.NoError(t, options.Settle(func(name string) bool { return name == "wait_for" }, "wait_for"))
	assert.True(t, options.Wait)

	assert.ErrorContains(t, (&Options{}).Settle(func(string) bool { return true }, "wait_for"), "wait_for only makes sense with a wait")
	assert.ErrorContains(t, (&Options{WaitTimeout: -1}).Settle(nil), "wait_timeout must be 0 or more")
}
