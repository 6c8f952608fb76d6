package ansible

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"reflect"
	"syscall"
	"time"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/jsonvalue"
)

// gracePeriod is how long an interrupted module has to return.
const gracePeriod = 2 * time.Second

// Call is one call of the executable.
type Call struct {
	Modules []Module
	// Executable picks the module when the arguments name none.
	Executable string
	// Args opens the JSON arguments.
	Args func() (io.ReadCloser, error)
	// Stderr takes the progress lines.
	Stderr io.Writer
}

// Main runs the module that the args file asks for ("-" is standard input),
// prints its result and returns the exit status. It takes over the process's
// standard output and signals.
func Main(modules []Module, executable, argsPath string) int {
	stdout := os.Stdout
	os.Stdout = os.Stderr // A library that prints must not spoil the result.

	// These stay caught until the process ends, so that a late signal cannot cut the result short.
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	output, failed := Call{
		Modules:    modules,
		Executable: executable,
		Stderr:     os.Stderr,
		Args: func() (io.ReadCloser, error) {
			if argsPath == "-" {
				return io.NopCloser(os.Stdin), nil
			}
			return os.Open(argsPath)
		},
	}.Run(ctx)
	if _, err := stdout.Write(output); err != nil || failed {
		return 1
	}
	return 0
}

// Run returns one JSON result, whatever happens. When ctx ends, the module has a moment to return.
func (c Call) Run(ctx context.Context) (output []byte, failed bool) {
	runner := &Runner{}
	done := make(chan outcome, 1)
	go func() {
		// This error stands if the goroutine ends without returning, as runtime.Goexit makes it.
		ended := outcome{err: errors.New("the module ended without a result")}
		defer func() { done <- ended }()
		ended.err = guard.Panics(func() error { return c.execute(ctx, runner, &ended) })()
	}()
	ended := await(ctx, done)
	if progress := runner.progressPrinter(); progress != nil {
		progress.stop()
	}
	return ended.report(runner)
}

func await(ctx context.Context, done <-chan outcome) (ended outcome) {
	select {
	case ended = <-done:
	case <-ctx.Done():
		select {
		case ended = <-done:
		case <-time.After(gracePeriod):
			ended.err = errors.New("its work may be unfinished")
		}
	}
	if ended.err != nil && ctx.Err() != nil {
		ended.err = fmt.Errorf("the module was interrupted (%w): %w", context.Cause(ctx), ended.err)
	}
	return ended
}

// execute fills in the outcome as it goes, so that a panic keeps what is known by then.
func (c Call) execute(ctx context.Context, runner *Runner, ended *outcome) error {
	args, settings, err := c.readArgs()
	if err != nil {
		return fmt.Errorf("cannot read the module's arguments: %w", err)
	}
	// The action plugin starts this process before it knows the playbook's folder, which relative paths start from.
	if settings.directory != "" {
		if err := os.Chdir(settings.directory); err != nil {
			return fmt.Errorf("cannot enter the playbook's folder: %w", err)
		}
	}
	module, err := pick(c.Modules, settings.module, c.Executable)
	if err != nil {
		return err
	}
	runner.CheckMode, runner.DiffMode, runner.ReadOnly = settings.checkMode, settings.diffMode, module.ReadOnly
	runner.Playbook = settings.playbook
	runner.module, runner.ignoreUnknown = cmp.Or(settings.calledAs, module.Name), settings.ignoreUnknown
	if settings.progress && !settings.noLog && c.Stderr != nil {
		runner.mu.Lock()
		runner.progress = newProgress(c.Stderr, runner.Scrub)
		runner.mu.Unlock()
	}

	opts, err := module.Decode(runner, args)
	if opts != nil && settings.verbosity >= invocationVerbosity && !settings.noLog {
		ended.invocation = &invocation{declaration: runner.declaration, values: jsonvalue.Copy(runner.options).(map[string]any)}
	}
	if err != nil {
		return err
	}

	ended.result = reflect.New(module.ResultType).Interface()
	err = runner.unlessExcused(module.run(ctx, runner, opts, ended.result))
	ended.returned = true
	return err
}

func (c Call) readArgs() (map[string]any, settings, error) {
	file, err := c.Args()
	if err != nil {
		return nil, settings{}, err
	}
	defer func() { _ = file.Close() }()
	args, err := ReadArgs(file)
	if err != nil {
		return nil, settings{}, err
	}
	found, err := takeSettings(args)
	return args, found, err
}
