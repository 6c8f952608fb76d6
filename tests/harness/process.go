package harness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a running process, in a process group of its own. The group is killed when the test ends.
type Process struct {
	t              testing.TB
	command        *exec.Cmd
	stdout, stderr lockedBuffer
	done           chan struct{}
	timedOut       bool
}

// Command runs any program in the clean environment.
func (h *Harness) Command(argv []string, options ...Option) *Output {
	h.t.Helper()
	return h.newInvocation(options).start(nil, argv...).Wait()
}

func (run *invocation) start(stdin []byte, argv ...string) *Process {
	t := run.h.t
	t.Helper()
	argv = slices.Concat(run.wrapper, argv)
	ctx, cancel := context.WithTimeout(t.Context(), run.timeout)
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	p := &Process{t: t, command: command, done: make(chan struct{})}

	command.Dir = run.h.Dir
	for name, value := range run.env {
		command.Env = append(command.Env, name+"="+value)
	}
	command.Stdin, command.Stdout, command.Stderr = bytes.NewReader(stdin), &p.stdout, &p.stderr
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 5 * time.Second
	t.Cleanup(cancel)
	require.NoError(t, command.Start())
	go func() {
		defer close(p.done)
		_ = command.Wait() // The exit code is read from ProcessState.
		p.timedOut = errors.Is(ctx.Err(), context.DeadlineExceeded)
	}()
	t.Cleanup(func() { <-p.done })
	return p
}

// PID returns the id of the process, and of its group.
func (p *Process) PID() int { return p.command.Process.Pid }

// Signal signals the process alone. It does nothing once the process has ended.
func (p *Process) Signal(signal os.Signal) { _ = p.command.Process.Signal(signal) }

// Interrupt signals the whole group, as Ctrl-C does.
func (p *Process) Interrupt() {
	if p.Running() {
		_ = syscall.Kill(-p.PID(), syscall.SIGINT)
	}
}

// Kill sends SIGKILL to the process and returns once it has ended. Any goroutine may call it.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.done
}

// Running tells whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.done:
		return false
	default:
		return true
	}
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has printed to standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Wait returns the output once the process has ended.
func (p *Process) Wait() *Output {
	p.t.Helper()
	<-p.done
	output := &Output{t: p.t, Stdout: p.Stdout(), Stderr: p.Stderr(), ExitCode: p.command.ProcessState.ExitCode()}
	if p.timedOut {
		p.t.Fatalf("%s did not end in time\n%s", p.command.Path, output)
	}
	return output
}

// Output is what a process left.
type Output struct {
	Stdout, Stderr string
	// ExitCode is -1 if a signal ended the process.
	ExitCode int

	t testing.TB
}

func (o *Output) String() string {
	return fmt.Sprintf("exit code %d\nstdout:\n%s\nstderr:\n%s", o.ExitCode, o.Stdout, o.Stderr)
}

// OK asserts that the exit code is 0.
func (o *Output) OK() *Output {
	o.t.Helper()
	o.expect(o.ExitCode == 0, "success")
	return o
}

// Failed asserts that the exit code is not 0, and that each text was printed.
func (o *Output) Failed(texts ...string) *Output {
	o.t.Helper()
	o.expect(o.ExitCode != 0, "a failure")
	return o.Shows(texts...)
}

// Shows asserts that each text was printed, on either stream.
func (o *Output) Shows(texts ...string) *Output {
	o.t.Helper()
	for _, text := range texts {
		o.expect(strings.Contains(o.Stdout+o.Stderr, text), "the output to hold %q", text)
	}
	return o
}

// Hides asserts that none of the texts was printed.
func (o *Output) Hides(texts ...string) *Output {
	o.t.Helper()
	for _, text := range texts {
		o.expect(!strings.Contains(o.Stdout+o.Stderr, text), "the output not to hold %q", text)
	}
	return o
}

// JSON decodes standard output, which must be one JSON object.
func (o *Output) JSON() Object {
	o.t.Helper()
	value, _ := decodeJSON([]byte(o.Stdout))
	object, ok := value.(map[string]any)
	o.expect(ok, "one JSON object on standard output")
	return object
}

func (o *Output) expect(holds bool, format string, args ...any) {
	o.t.Helper()
	if !holds {
		o.t.Fatalf("expected %s, got %s", fmt.Sprintf(format, args...), o)
	}
}

type lockedBuffer struct {
	mutex  sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(data []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.Write(data)
}

func (b *lockedBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.buffer.String()
}
