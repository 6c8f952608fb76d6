package harness

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
)

// Result is a module's result. Its assertions return it, so that they chain.
type Result struct {
	Object
	Output *Output
}

// Msg returns the result's message.
func (r *Result) Msg() string { return r.Text("msg") }

// Warnings returns the result's warnings.
func (r *Result) Warnings() []string { return r.Texts("warnings") }

// OK asserts that the module did not fail.
func (r *Result) OK() *Result {
	r.Output.t.Helper()
	r.Output.expect(!r.Bool("failed") && r.Output.ExitCode == 0, "success")
	return r
}

// Changed asserts a success that changed something.
func (r *Result) Changed() *Result {
	r.Output.t.Helper()
	r.OK().Output.expect(r.Get("changed") == true, "changed to be true")
	return r
}

// Unchanged asserts a success that changed nothing.
func (r *Result) Unchanged() *Result {
	r.Output.t.Helper()
	r.OK().Output.expect(r.Get("changed") == false, "changed to be false")
	return r
}

// Failed asserts a failure whose message holds each text. Follow it with Equal("changed", ...) where that matters.
func (r *Result) Failed(texts ...string) *Result {
	r.Output.t.Helper()
	r.Output.expect(r.Bool("failed") && r.Msg() != "", "a failure with a message")
	for _, text := range texts {
		r.Output.expect(strings.Contains(r.Msg(), text), "the message to hold %q", text)
	}
	return r
}

// Warned asserts that one warning holds all the texts.
func (r *Result) Warned(texts ...string) *Result {
	r.Output.t.Helper()
	holdsAll := func(warning string) bool {
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(warning, text) })
	}
	r.Output.expect(slices.ContainsFunc(r.Warnings(), holdsAll), "a warning with %q", texts)
	return r
}

// NoWarnings asserts that there is no warning.
func (r *Result) NoWarnings() *Result {
	r.Output.t.Helper()
	r.Output.expect(len(r.Warnings()) == 0, "no warnings")
	return r
}

// Equal asserts the value at a path. want is compared as JSON, so []string{"a"} equals a decoded list,
// and nil stands for no value.
func (r *Result) Equal(path string, want any) *Result {
	t := r.Output.t
	t.Helper()
	require.Equal(t, plain(t, want), r.Get(path), "at %s, in %s", path, r.Output)
	return r
}

// Hides asserts that none of the texts is anywhere in the output, as it is or escaped.
func (r *Result) Hides(texts ...string) *Result {
	r.Output.t.Helper()
	r.Output.Hides(texts...)
	for _, text := range texts {
		r.Output.expect(!holdsText(map[string]any(r.Object), text), "the result not to hold %q", text)
	}
	return r
}

func holdsText(value any, text string) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(value, text)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return holdsText(item, text) })
	case map[string]any:
		for _, item := range value {
			if holdsText(item, text) {
				return true
			}
		}
	}
	return false
}
