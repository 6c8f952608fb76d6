package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// PlaybookRun stands in for one run of ansible-playbook: its private folder and its process.
type PlaybookRun struct {
	Folder  string
	process *exec.Cmd
}

// InOneRun returns a view whose modules are the tasks of one playbook run, which ends with the test.
// They share a connection keeper, and what check mode predicts.
func (h *Harness) InOneRun() *Harness {
	h.t.Helper()
	run := &PlaybookRun{Folder: filepath.Join(h.Dir, uniqueName("run")), process: exec.CommandContext(h.t.Context(), "sleep", "3600")}
	require.NoError(h.t, os.Mkdir(run.Folder, 0o700))
	require.NoError(h.t, run.process.Start())
	h.t.Cleanup(func() { _ = run.process.Wait() })
	joined := *h
	joined.Play = run
	return &joined
}

// EachWay runs a parallel subtest whose tasks connect directly, and one whose tasks have a keeper. way makes a harness so.
func EachWay(t *testing.T, test func(t *testing.T, way func(*Harness) *Harness)) {
	t.Helper()
	for name, way := range map[string]func(*Harness) *Harness{"direct": func(h *Harness) *Harness { return h }, "kept": (*Harness).InOneRun} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, way)
		})
	}
}

// Kill ends the run as kill -9 does, and leaves its process a zombie.
func (r *PlaybookRun) Kill() { _ = r.process.Process.Kill() }

// args are the private arguments that the action plugin adds.
func (r *PlaybookRun) args() Args {
	if r == nil {
		return nil
	}
	return Args{"_virtgo_run_folder": r.Folder, "_virtgo_run_process": r.process.Process.Pid}
}

// Keepers returns the process ids of the keepers whose sockets are under [Harness.Dir]. Without /proc, it skips the test.
func (h *Harness) Keepers() (pids []int) {
	h.t.Helper()
	processes, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	if processes == nil {
		h.t.Skip("only Linux lists its processes in /proc")
	}
	for _, path := range processes {
		if command, _ := os.ReadFile(path); strings.Contains(string(command), "\x00keeper\x00"+h.Dir+"/") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}
