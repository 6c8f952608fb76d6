package ansible

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"virtgo.kubevirt/internal/guard"
)

type reasonError struct{}

func (reasonError) Error() string { return "it is stuck" }

func (reasonError) ResultKeys() dict { return dict{"reason": "Stuck"} }

type talkative struct {
	echo
	Msg string `json:"msg,omitempty"`
}

func TestResults(t *testing.T) {
	t.Parallel()
	tests := map[string]struct {
		args string
		work func(*Runner, *talkative) error
		want dict
	}{
		"a success with a message": {
			work: func(runner *Runner, result *talkative) error {
				runner.MaskInMessages("s3cret")
				report(runner, Report{Diffs: []Diff{{After: "only in diff mode"}}})
				result.Value, result.Msg = "line\u0085end\u2028", "saw s3cret"
				return nil
			},
			want: dict{"changed": false, "msg": "saw ********", "value": "line\u0085end\u2028"},
		},
		"a failure keeps what was set": {
			work: func(runner *Runner, result *talkative) error {
				report(runner, Report{Changed: true})
				result.Value, result.Msg = "last seen", "fine so far"
				return fmt.Errorf("waiting: %w", reasonError{})
			},
			want: dict{"changed": true, "failed": true, "msg": "waiting: it is stuck", "reason": "Stuck", "value": "last seen"},
		},
		"one diff is a dict": {
			args: `"_ansible_diff": true`,
			work: func(runner *Runner, _ *talkative) error {
				report(runner, Report{Diffs: []Diff{{"vm", dict{}, dict{"a": "b"}}}})
				return nil
			},
			want: dict{"changed": false, "value": nil, "diff": dict{
				"before_header": "vm", "after_header": "vm", "before": dict{}, "after": dict{"a": "b"},
			}},
		},
		"several diffs are a list, and warnings come once": {
			args: `"_ansible_diff": true`,
			work: func(runner *Runner, _ *talkative) error {
				var group sync.WaitGroup
				for range 2 {
					group.Go(func() { report(runner, Report{Diffs: []Diff{{Before: "a", After: "b"}}}); runner.Warn("careful") })
				}
				group.Wait()
				return nil
			},
			want: dict{"changed": false, "value": nil, "warnings": list{"careful"}, "diff": list{
				dict{"before": "a", "after": "b"}, dict{"before": "a", "after": "b"},
			}},
		},
		"a result that cannot be encoded": {
			work: func(runner *Runner, result *talkative) error {
				report(runner, Report{Changed: true})
				result.Value = math.NaN()
				return nil
			},
			want: dict{"changed": true, "failed": true, "msg": "cannot encode the result: json: unsupported value: NaN"},
		},
		"a failure whose result cannot be encoded": {
			work: func(_ *Runner, result *talkative) error { result.Value = math.NaN(); return errors.New("the cause") },
			want: dict{"changed": false, "failed": true, "msg": "the cause; cannot encode the result: json: unsupported value: NaN"},
		},
		"a goroutine that just ends": {
			work: func(*Runner, *talkative) error { runtime.Goexit(); return nil },
			want: dict{"changed": false, "failed": true, "msg": "the module ended without a result", "value": nil},
		},
		"a garbled check mode": {
			args: `"_ansible_check_mode": "perhaps"`,
			want: dict{"changed": false, "failed": true, "msg": "cannot read the module's arguments: " +
				"_ansible_check_mode: it is not a valid boolean: write true or false"},
		},
	}
	for name, test := range tests {
		got := run(t, "{"+test.args+"}", func(runner *Runner, _ *nothing, result *talkative) error { return test.work(runner, result) })
		assert.Equal(t, test.want, got, name)
	}
}

func TestAPanicBecomesAFailure(t *testing.T) {
	t.Parallel()
	crash := func() error { panic("boom") }
	for _, work := range []func() error{crash, func() error {
		done := make(chan error)
		go func() { done <- guard.Panics(crash)() }()
		return <-done
	}} {
		result := run(t, `{}`, func(runner *Runner, _, _ *nothing) error { report(runner, Report{Changed: true}); return work() })
		assert.Equal(t, "the module crashed, which is a bug in it: boom", result["msg"])
		assert.Equal(t, true, result["changed"])
		assert.Contains(t, result["exception"], "result_test.go")
	}
}

func TestAnInterruptedModuleThatHangsIsLeftBehind(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancelCause(t.Context())
		module := Define(Spec{Name: "demo"}, func(_ context.Context, runner *Runner, _ *nothing, result *echo) error {
			report(runner, Report{Changed: true})
			result.Value = "half written"
			cancel(errors.New("by a signal"))
			time.Sleep(time.Minute)
			return nil
		})
		assert.Equal(t, dict{
			"changed": true, "failed": true, "msg": "the module was interrupted (by a signal): its work may be unfinished",
		}, resultOf(ctx, t, callOf(`{}`, module)))
		time.Sleep(time.Minute)
	})
}

func TestPickingTheModule(t *testing.T) {
	t.Parallel()
	modules := []Module{{Spec: Spec{Name: "one"}}, {Spec: Spec{Name: "two", Aliases: []string{"second"}}}}
	for _, test := range []struct{ requested, executable, want string }{
		{"two", "/bin/one", "two"},
		{"virtgo.kubevirt.second", "", "two"},
		{"", "/library/two/one", "one"},
		{"", "/tmp/AnsiballZ_second", "two"},
		{"", "one.exe", "one"},
	} {
		module, err := pick(modules, test.requested, test.executable)
		require.NoError(t, err)
		assert.Equal(t, test.want, module.Name, test)
	}
	_, err := pick(modules, "three", "one")
	assert.EqualError(t, err, `there is no module "three": set _virtgo_module to, or name the executable after, one of: one, second, two`)
}

func TestOnlyTheChosenModuleIsExamined(t *testing.T) {
	t.Parallel()
	sound := Define(Spec{Name: "sound"}, func(context.Context, *Runner, *nothing, *nothing) error { return nil })
	faulty := Define(Spec{Name: "faulty"}, func(context.Context, *Runner, *loop, *nothing) error { return nil })
	assert.Equal(t, dict{"changed": false}, resultOf(t.Context(), t, callOf(`{"_virtgo_module": "sound"}`, faulty, sound)))
	assert.Contains(t, resultOf(t.Context(), t, callOf(`{}`, faulty, sound))["msg"], "the options of faulty are declared wrongly")
}

func TestMembersAgreesWithTheDecoder(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		data, err := encode(rapid.MapOf(rapid.StringMatching(`[a-z_]+`), rapid.OneOf(anyText().AsAny(), anyDict(1).AsAny())).Draw(t, "object"))
		require.NoError(t, err)
		var want map[string]json.RawMessage
		require.NoError(t, json.Unmarshal(data, &want))
		got := members(data)
		require.Len(t, got, len(want))
		for key, value := range want {
			require.Equal(t, string(value), string(got[key]))
		}
	})
}
