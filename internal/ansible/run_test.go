package ansible

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type dict = map[string]any

type nothing struct{}

func callOf(args string, modules ...Module) Call {
	return Call{
		Modules:    modules,
		Executable: "/tmp/AnsiballZ_" + modules[0].Name,
		Args:       func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(args)), nil },
	}
}

// resultOf runs a call and checks what holds for every result.
func resultOf(ctx context.Context, t *testing.T, call Call) dict {
	t.Helper()
	output, failed := call.Run(ctx)
	require.Equal(t, len(output)-1, strings.IndexAny(string(output), "\n\u0085\u2028"), "the result is one line")
	var result dict
	require.NoError(t, json.Unmarshal(output, &result), "%s", output)
	require.Equal(t, failed, result["failed"] == true)
	require.Contains(t, result, "changed")
	return result
}

func run[O, R any](t *testing.T, args string, work func(*Runner, *O, *R) error) dict {
	t.Helper()
	module := Define(Spec{Name: "demo"}, func(_ context.Context, runner *Runner, opts *O, result *R) error {
		return work(runner, opts, result)
	})
	return resultOf(t.Context(), t, callOf(args, module))
}

type waiting struct {
	Wait    bool `option:"wait" default:"false"`
	Timeout int  `option:"wait_timeout" default:"600"`
}

type login struct {
	Host  string `option:"host"`
	Token string `option:"api_key,no_log"`
}

func TestAModuleRuns(t *testing.T) {
	t.Parallel()
	type options struct {
		waiting
		Login login  `option:",group"`
		Name  string `option:"name,required" aliases:"vm"`
		Spec  dict   `option:"spec"`
	}
	type result struct {
		Echo string `json:"echo"`
	}
	var seen options
	spec := Spec{Name: "demo", Defaults: dict{"wait_timeout": 120}}
	module := Define(spec, func(_ context.Context, runner *Runner, opts *options, result *result) error {
		seen = *opts
		assert.True(t, runner.CheckMode && runner.DiffMode && runner.Given("name") && runner.Given("wait"))
		assert.False(t, runner.Given("wait_timeout"))
		report(runner, Report{Changed: true})
		result.Echo = "Bearer " + opts.Login.Token
		return nil
	})
	got := resultOf(t.Context(), t, callOf(`{"vm": 7, "wait": "yes", "api_key": "s3cret", "spec": {"a": 1, "b": 1.0, "c": null},
		"_ansible_check_mode": true, "_ansible_diff": true, "_ansible_from_the_future": [], "_ansible_tmpdir": null}`, module))

	assert.Equal(t, dict{"changed": true, "echo": "Bearer ********"}, got)
	assert.Equal(t, options{
		waiting: waiting{Wait: true, Timeout: 120},
		Login:   login{Token: "s3cret"},
		Name:    "7",
		Spec:    dict{"a": int64(1), "b": 1.0, "c": nil},
	}, seen)
}
