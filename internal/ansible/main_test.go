package ansible

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestMain turns the test binary into a module when it is started under that module's name.
func TestMain(m *testing.M) {
	if os.Args[0] != "AnsiballZ_demo" {
		// The property tests try the same cases in every run, unless -rapid.seed picks others.
		if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
			panic(err)
		}
		os.Exit(m.Run())
	}
	module := Define(Spec{Name: "demo"}, func(ctx context.Context, runner *Runner, opts *waiting, result *echo) error {
		report(runner, Report{Changed: true})
		result.Value = "so far"
		fmt.Println("a library prints")
		if opts.Wait {
			<-ctx.Done()
		}
		return ctx.Err()
	})
	os.Exit(Main([]Module{module}, os.Args[0], os.Args[1]))
}

func moduleProcess(t *testing.T, argsPath, stdin string) (*exec.Cmd, *strings.Builder) {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	process, stdout := exec.CommandContext(t.Context(), self, argsPath), &strings.Builder{}
	process.Args[0], process.Stdin, process.Stdout = "AnsiballZ_demo", strings.NewReader(stdin), stdout
	return process, stdout
}

func TestTheProcessPrintsOnlyItsResult(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "args")
	require.NoError(t, os.WriteFile(file, []byte(`{}`), 0o600))
	for argsPath, stdin := range map[string]string{file: "ignored", "-": `{}`} {
		process, stdout := moduleProcess(t, argsPath, stdin)
		require.NoError(t, process.Run())
		assert.JSONEq(t, `{"changed": true, "value": "so far"}`, stdout.String())
	}

	process, stdout := moduleProcess(t, file+".missing", "")
	assert.EqualError(t, process.Run(), "exit status 1")
	assert.JSONEq(t, fmt.Sprintf(`{"changed": false, "failed": true,
		"msg": "cannot read the module's arguments: open %s.missing: no such file or directory"}`, file), stdout.String())
}

func TestASignalStillGivesAResult(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP} {
		process, stdout := moduleProcess(t, "-", `{"wait": true}`)
		stderr, err := process.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, process.Start())
		_, err = bufio.NewReader(stderr).ReadString('\n') // The module is running.
		require.NoError(t, err)
		require.NoError(t, process.Process.Signal(signal))

		assert.EqualError(t, process.Wait(), "exit status 1")
		assert.JSONEq(t, fmt.Sprintf(`{"changed": true, "failed": true, "value": "so far",
			"msg": "the module was interrupted (%s signal received): context canceled"}`, signal), stdout.String())
	}
}

var reporting sync.Mutex

// report adds to what a module has reported so far.
func report(runner *Runner, more Report) {
	reporting.Lock()
	defer reporting.Unlock()
	if runner.report != nil {
		earlier := runner.report()
		more = Report{Changed: earlier.Changed || more.Changed, Diffs: append(earlier.Diffs, more.Diffs...)}
	}
	runner.ReportFrom(func() Report { return more })
}
