package harness

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Alone is a harness on a sandbox that no other test uses.
type Alone struct {
	*Harness
	command, dir string
}

// NewAlone starts a sandbox that ends with the test. That costs seconds, so it is only for tests that disturb the servers.
func NewAlone(t testing.TB) *Alone {
	t.Helper()
	alone := &Alone{command: sandboxCommand.must(t), dir: t.TempDir()}
	t.Cleanup(func() { alone.run(t, "down") })
	alone.run(t, "up")
	s, err := connectTo(filepath.Join(alone.dir, "kubeconfig"))
	require.NoError(t, err)
	alone.Harness = s.newHarness(t, Args{})
	return alone
}

// RestartAPIServer kills the API server, and returns once a new one serves on its port.
func (a *Alone) RestartAPIServer() {
	a.t.Helper()
	a.run(a.t, "restart-apiserver")
}

func (a *Alone) run(t testing.TB, command string) {
	t.Helper()
	output, err := exec.Command(a.command, command, "--dir", a.dir).CombinedOutput()
	require.NoError(t, err, "sandbox %s: %s", command, output)
}
