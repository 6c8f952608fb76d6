package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

const (
	ours = "virtgo.kubevirt."
	peer = "kubevirt.core."

	longest = 15 * time.Minute
)

type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

// span is one task of a playbook, in seconds of the Unix clock.
type span struct {
	Name       string
	Start, End float64
}

type spans []span

func (all spans) named(name string) spans {
	return slices.DeleteFunc(slices.Clone(all), func(s span) bool { return s.Name != name })
}

// seconds returns the median length of the tasks of that name.
func (all spans) seconds(name string) float64 {
	var lengths samples
	for _, s := range all.named(name) {
		lengths = append(lengths, s.End-s.Start)
	}
	return lengths.median()
}

// task makes a playbook task that fails unless `changed` is as expected.
func task(name, module string, changes bool, args harness.Args) harness.Args {
	wrong := "outcome.changed"
	if changes {
		wrong = "not outcome.changed"
	}
	return harness.Args{"name": name, module: args, "register": "outcome", "failed_when": "outcome.failed or " + wrong}
}

// finds makes an info task that fails unless it returns that many objects.
func finds(name, module string, count int, args harness.Args) harness.Args {
	return with(task(name, module, false, args), harness.Args{"failed_when": fmt.Sprintf("outcome.resources | length != %d", count)})
}

// play runs tasks in one ansible-playbook that has both collections, and times them.
func play(b *testing.B, h *harness.Harness, tasks []harness.Args, options ...harness.Option) spans {
	b.Helper()
	playbook, err := json.Marshal([]harness.Args{{"hosts": "localhost", "gather_facts": false, "tasks": tasks}})
	require.NoError(b, err)
	times := filepath.Join(h.Dir, "times.json")
	h.Playbook(h.WriteFile("playbook.json", string(playbook)), append(options,
		harness.On(harness.Peer), harness.Timeout(longest), harness.Env("TASK_TIMES", times),
		harness.Env("ANSIBLE_CALLBACK_PLUGINS", harness.Repository(b, "tests", "bench", "callback_plugins")),
		// The peer's best case: no copying of its module.
		harness.Env("ANSIBLE_PIPELINING", "true"),
	)...).OK()

	recorded, err := os.ReadFile(times)
	require.NoError(b, err)
	var all spans
	require.NoError(b, json.Unmarshal(recorded, &all))
	return all
}

// usage is what one process took.
type usage struct {
	Seconds   float64
	Megabytes float64
}

// A child of this large process would inherit its peak memory, so a small one stands between.
const meter = `
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - start
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
json.dump({"seconds": seconds, "megabytes": peak / 1e6}, open(sys.argv[1], "w"))
sys.exit(status)`

// measure returns the median usage of the process that run starts with the options it is given.
func measure(b *testing.B, h *harness.Harness, times int, run func(options ...harness.Option)) usage {
	b.Helper()
	report := filepath.Join(h.Dir, "usage.json")
	var seconds, megabytes samples
	for range times {
		run(harness.Timeout(longest), harness.Under(filepath.Join(harness.Newest.Bin(b), "python"), "-S", "-c", meter, report))
		recorded, err := os.ReadFile(report)
		require.NoError(b, err)
		var one usage
		require.NoError(b, json.Unmarshal(recorded, &one))
		seconds, megabytes = append(seconds, one.Seconds), append(megabytes, one.Megabytes)
	}
	return usage{seconds.median(), megabytes.median()}
}
