// Package model runs seeded, random sequences of tasks through the executable, and requires after each that no data is lost.
//
// A step is chosen from what the cluster holds, and runs in check mode and then for real. Some are killed after a write.
// Once the cluster is at rest, the rules compare its objects with those from before the step.
//
// A failure prints its seed and its steps. VIRTGO_MODEL_SEEDS runs other seeds than the usual few:
//
//	VIRTGO_MODEL_SEEDS=17 make e2e RUN=TestModel TESTFLAGS=-v
//	VIRTGO_MODEL_SEEDS=1-300,512 make e2e RUN=TestModel TESTFLAGS=-v
package model

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	seedsVariable = "VIRTGO_MODEL_SEEDS"
	usualSeeds    = "1-3,8"
	// A seed goes on until so many of its tasks have changed something or were killed.
	effectsPerSeed = 8
	mostSteps      = 60
)

func TestModel(t *testing.T) {
	counts := &tally{}
	t.Cleanup(func() { t.Log(counts) })
	for _, seed := range parseSeeds(t, cmp.Or(os.Getenv(seedsVariable), usualSeeds)) {
		t.Run("seed="+strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			s := newSequence(t, seed)
			for effects := 0; effects < effectsPerSeed; {
				require.Less(t, len(s.events), mostSteps, "too few steps take effect, and tasks that refuse everything break no rule")
				e := s.advance()
				if counts.add(e); e.ending() == changed || e.ending() == killed {
					effects++
				}
			}
		})
	}
}

// parseSeeds reads numbers and ranges, joined by commas.
func parseSeeds(t *testing.T, text string) (seeds []int) {
	number := func(digits string) int {
		seed, err := strconv.Atoi(strings.TrimSpace(digits))
		require.NoError(t, err, "%s must be like 17 or 1-300,512", seedsVariable)
		return seed
	}
	for part := range strings.SplitSeq(text, ",") {
		first, last, _ := strings.Cut(part, "-")
		for seed := number(first); seed <= number(cmp.Or(last, first)); seed++ {
			seeds = append(seeds, seed)
		}
	}
	require.NotEmpty(t, seeds, "%s names no seed", seedsVariable)
	return seeds
}
