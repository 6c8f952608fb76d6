package bench

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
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

// repeated is how many samples to take: the usual number, or fewer if BENCH_ROUNDS asks for a quick look.
func repeated(usual int) int {
	if most, err := strconv.Atoi(os.Getenv("BENCH_ROUNDS")); err == nil && most > 0 {
		return min(usual, most)
	}
	return usual
}

type samples []float64

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[len(s)/2] + sorted[(len(s)-1)/2]) / 2
}

// span is one task of a playbook, in seconds of the Unix clock.
type span struct {
	Name       string
	Start, End float64
	outcome
}

type outcome struct {
	Changed bool
	// Found counts the objects that an info module returned.
	Found int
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

// step is a bare playbook task, and what it must turn out to have done.
type step struct {
	task harness.Args
	want outcome
}

func task(name, module string, changes bool, args harness.Args) step {
	return step{harness.Args{"name": name, module: args}, outcome{Changed: changes}}
}

func finds(name, module string, count int, args harness.Args) step {
	return step{harness.Args{"name": name, module: args}, outcome{Found: count}}
}

// play runs tasks in one ansible-playbook that has both collections, and times them.
func play(b *testing.B, h *harness.Harness, steps []step, options ...harness.Option) spans {
	b.Helper()
	var tasks []harness.Args
	for _, each := range steps {
		tasks = append(tasks, each.task)
	}
	playbook, err := json.Marshal([]harness.Args{{"hosts": "localhost", "gather_facts": false, "tasks": tasks}})
	require.NoError(b, err)
	times := filepath.Join(h.Dir, "times.json")
	h.Playbook(h.WriteFile("playbook.json", string(playbook)), append(options,
		harness.On(harness.Peer), harness.Timeout(longest), harness.Env("TASK_TIMES", times), harness.Env("ANSIBLE_STDOUT_CALLBACK", "task_times"),
		harness.Env("ANSIBLE_CALLBACK_PLUGINS", harness.Repository(b, "tests", "bench", "callback_plugins")),
	)...).OK()

	recorded, err := os.ReadFile(times)
	require.NoError(b, err)
	var all spans
	require.NoError(b, json.Unmarshal(recorded, &all))
	require.Len(b, all, len(steps))
	for i, each := range steps {
		require.Equal(b, each.want, all[i].outcome, all[i].Name)
	}
	return all
}

// usage is what one process took.
type usage struct {
	Seconds    float64
	CPUSeconds float64
	Megabytes  float64
}

// A child of this large process would inherit its peak memory, so a small one stands between.
const meter = `
import json, resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - start
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
json.dump({"seconds": seconds, "cpuSeconds": used.ru_utime + used.ru_stime, "megabytes": peak / 1e6}, open(sys.argv[1], "w"))
sys.exit(status)`

// measure returns the usage of the process that run starts with the options it is given.
func measure(b *testing.B, h *harness.Harness, run func(options ...harness.Option)) (used usage) {
	b.Helper()
	report := filepath.Join(h.Dir, "usage.json")
	run(harness.Timeout(longest), harness.Under(filepath.Join(harness.Newest.Bin(b), "python"), "-S", "-c", meter, report))
	recorded, err := os.ReadFile(report)
	require.NoError(b, err)
	require.NoError(b, json.Unmarshal(recorded, &used))
	return used
}

func medianUsage(rounds int, once func(round int) usage) usage {
	var seconds, cpu, megabytes samples
	for round := range rounds {
		used := once(round)
		seconds, cpu, megabytes = append(seconds, used.Seconds), append(cpu, used.CPUSeconds), append(megabytes, used.Megabytes)
	}
	return usage{seconds.median(), cpu.median(), megabytes.median()}
}
