package ansible

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type echo struct {
	Value any `json:"value"`
}

func TestNoLogValuesAreHiddenInTheWholeResult(t *testing.T) {
	t.Parallel()
	type options struct {
		Secret any `option:"secret,no_log"`
	}
	args := `{"secret": {"a": ["p<ss\"", 4711, true, ""]}, "_ansible_diff": true}`
	result := run(t, args, func(runner *Runner, _ *options, result *echo) error {
		result.Value = dict{`p<ss"`: list{`p<ss"`, `is p<ss"!`, 4711, 147110, 47, true, nil, "", json.RawMessage(`"p\u003css\""`)}}
		report(runner, Report{Diffs: []Diff{{After: "pin 4711"}}})
		return fmt.Errorf("refused %q", `p<ss"`)
	})
	assert.Equal(t, dict{
		"changed": false, "failed": true, "msg": `refused "********"`,
		"diff":  dict{"before": nil, "after": "pin ********"},
		"value": dict{`p<ss"`: list{MaskedValue, "is ********!", MaskedValue, MaskedValue, 47.0, true, nil, "", MaskedValue}},
	}, result)
}

func TestMessageMasksLeaveDataAlone(t *testing.T) {
	t.Parallel()
	const userData = "#cloud-config\npassword: \"a<b\"\n"
	args := fmt.Sprintf(`{"name": "a", "spec": {"data": %q}, "_ansible_verbosity": 3}`, userData)
	result := run(t, args, func(runner *Runner, _ *vm, result *echo) error {
		runner.Warn("got " + userData)
		runner.MaskInMessages(userData)
		result.Value = userData
		quoted, _ := json.Marshal(userData)
		return fmt.Errorf("%s %q %q", quoted, quoted, userData)
	})
	assert.Equal(t, userData, result["value"])
	assert.Equal(t, `"********" "\"********\"" "********"`, result["msg"])
	assert.Equal(t, list{"got ********"}, result["warnings"])
	assert.Equal(t, dict{"data": MaskedValue}, moduleArgs(result)["spec"])
}

func TestScrub(t *testing.T) {
	t.Parallel()
	runner := &Runner{}
	runner.MaskInMessages("abcdef", "defghi", "a", "", " ")
	runner.Mask("token\n", "")
	for message, want := range map[string]string{
		"(abcdefghi)":             "(********)",
		`bad value "a" for label`: `bad value "********" for label`,
		"Bearer token.":           "Bearer ********.",
		"nothing here":            "nothing here",
	} {
		assert.Equal(t, want, runner.Scrub(message))
	}
}

// The secrets have digits at both ends, so that no escape, mask or other text holds one by chance.
func anySecret(t *rapid.T) string {
	return "7391" + anyText().Draw(t, "secret") + "8264"
}

func TestNoQuotingRevealsASecret(t *testing.T) {
	t.Parallel()
	quoters := rapid.SampledFrom([]func(string) string{
		func(text string) string { return text },
		func(text string) string { return fmt.Sprintf("%q", text) },
		func(text string) string { return string(encodeString(text)) },
		func(text string) string { quoted, _ := json.Marshal(text); return string(quoted) },
	})
	rapid.Check(t, func(t *rapid.T) {
		runner, secret := &Runner{}, anySecret(t)
		runner.MaskInMessages(secret)
		inner, outer := quoters.Draw(t, "inner"), quoters.Draw(t, "outer")
		require.Equal(t, outer("in "+inner("is "+MaskedText)), runner.Scrub(outer("in "+inner("is "+secret))))
	})
}

func TestMaskingChangesNothingButTheSecret(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		secret, others := anySecret(t), anyDict(2).Draw(t, "others")
		data, err := encode(list{others, "is " + secret, others, secret})
		require.NoError(t, err)
		want, err := encode(list{others, "is " + MaskedText, others, MaskedValue})
		require.NoError(t, err)
		require.Equal(t, string(want), string(hideInJSON(data, []mask{{text: secret}})))
	})
}

func moduleArgs(result dict) dict {
	return result["invocation"].(dict)["module_args"].(dict)
}

func TestInvocation(t *testing.T) {
	t.Parallel()
	type options struct {
		login
		Spec   dict    `option:"spec" aliases:"body"`
		Source *source `option:"source"`
		Count  *int    `option:"count"`
	}
	work := func(runner *Runner, opts *options, _ *nothing) error {
		opts.Spec["kept"].(dict)["a"] = "modified by the module"
		runner.EditInvocation(func(args dict) { args["spec"].(dict)["data"] = "edited" })
		return errors.New("failed")
	}
	const args = `{"api_key": "s3cret", "body": {"data": "x", "kept": {"a": 1}}, "source": {"blank": "yes"}, %s}`
	assert.Equal(t, dict{
		"host": nil, "api_key": MaskedValue, "count": nil, "spec": dict{"data": "edited", "kept": dict{"a": 1.0}},
		"source": dict{"host": nil, "api_key": nil, "url": nil, "blank": true},
	}, moduleArgs(run(t, fmt.Sprintf(args, `"_ansible_verbosity": 3`), work)))
	for _, quiet := range []string{`"_ansible_verbosity": 2`, `"_ansible_verbosity": 4, "_ansible_no_log": true`} {
		assert.NotContains(t, run(t, fmt.Sprintf(args, quiet), work), "invocation")
	}
}

type proxied struct {
	Proxy string `option:"proxy"`
}

func (p proxied) Secrets() []string {
	password, _, _ := strings.Cut(p.Proxy, "@")
	return []string{password}
}

func TestSecretsIsAskedAtEveryLevel(t *testing.T) {
	t.Parallel()
	type options struct {
		Group  proxied   `option:",group"`
		One    *proxied  `option:"one"`
		Absent *proxied  `option:"absent"`
		Many   []proxied `option:"many"`
	}
	runner := &Runner{}
	_, _, err := decodeText[options](t, runner, "", `{"proxy": "p1@h", "one": {"proxy": "p2@h"}, "many": [{}, {"proxy": "p3@h"}]}`)
	require.NoError(t, err)
	assert.Equal(t, "******** ******** ******** h", runner.Scrub("p1 p2 p3 h"))
}

func TestAnEarlyFailureShowsNoSecret(t *testing.T) {
	t.Parallel()
	type options struct {
		vm
		proxied
		Raw any `option:"raw"`
	}
	for _, fault := range []string{
		`"node": "the module panics"`, `"wait": "x"`, `"apikey": "MARKED"`, `"disks": "{'MARKED"`, `"disks": {"a": "MARKED"}`,
		`"password": "MARKED-overridden"`, `"state": "MARKED-1"`, `"modes": [{"userData": "MARKED"}]`, `"zone": {"userData": "MARKED"}`,
	} {
		result := run(t, `{"name": "a", "user": "u", "pass": "MARKED-1", "proxy": "MARKED-2@host", "spec": {"userData": "MARKED"},
			"raw": "MARKED", "_ansible_verbosity": 4, `+fault+`}`, func(*Runner, *options, *nothing) error { panic("MARKED-1") })
		assert.Equal(t, true, result["failed"], fault)
		assert.Equal(t, "a", moduleArgs(result)["name"], fault)
		assert.NotContains(t, fmt.Sprint(result), "MARKED", fault)
	}
}

func BenchmarkReport(b *testing.B) {
	objects := make([]dict, 20_000)
	for i := range objects {
		objects[i] = dict{"metadata": dict{"name": fmt.Sprint("vm-", i)}, "status": dict{"note": strings.Repeat("text ", 200)}}
	}
	for name, secret := range map[string]string{"secret absent": "s3cret", "secret present": "vm-19999"} {
		b.Run(name, func(b *testing.B) {
			runner := &Runner{}
			runner.Mask(secret)
			for b.Loop() {
				output, _ := outcome{result: echo{objects}}.report(runner)
				b.SetBytes(int64(len(output)))
			}
		})
	}
}

func TestSecretsAreFoundByTheirLooks(t *testing.T) {
	runner := &Runner{options: map[string]any{"pin": "1234567"}}
	runner.FindSecretsWith(func(value any) []string {
		if text, isMessage := value.(string); isMessage {
			return slices.DeleteFunc(strings.Fields(text), func(word string) bool { return !strings.HasPrefix(word, "key=") })
		}
		return leaves(value)
	})
	assert.Equal(t, "sent ******** and ********", runner.Scrub("sent key=abc and 1234567"))
}
