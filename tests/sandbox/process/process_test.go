package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestKillEndsOnlyTheMarkedProcess(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "600")
	require.NoError(t, child.Start())
	pidFile := filepath.Join(t.TempDir(), "pid")
	record := func(mark string) Process {
		require.NoError(t, os.WriteFile(pidFile, []byte(strconv.Itoa(child.Process.Pid)+"\n"), 0o600))
		return Process{PIDFile: pidFile, Mark: mark}
	}

	require.NoError(t, record("an earlier holder of the id").Kill())
	assert.NoFileExists(t, pidFile)

	ours := record("sleep 600")
	require.Eventually(t, func() bool {
		_, running := ours.PID()
		return running
	}, time.Minute, 10*time.Millisecond)
	exit := make(chan error, 1)
	go func() { exit <- child.Wait() }()
	require.NoError(t, ours.Kill())
	assert.EqualError(t, <-exit, "signal: killed")
	assert.NoError(t, ours.Kill(), "with no pid file there is nothing to do")
}
