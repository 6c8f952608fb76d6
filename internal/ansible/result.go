package ansible

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/guard"
)

// KeyedError is an error that adds keys, such as reason, to the failed result.
// It is found through wrapping. Its values get the masks of [Runner.Mask] only.
type KeyedError interface {
	error
	ResultKeys() map[string]any
}

// IsReservedKey tells whether a result key belongs to the runner or has a meaning of its own to Ansible.
func IsReservedKey(key string) bool {
	switch key {
	case "changed", "failed", "skipped", "warnings", "deprecations", "diff", "invocation", "exception",
		"rc", "results", "add_host", "add_group":
		return true
	}
	return false
}

// outcome is how a run ended.
type outcome struct {
	err error
	// result is nil if the module never ran, or may still be writing to it.
	result any
	// invocation is nil if it is not to be shown.
	invocation *invocation
	// returned tells that the module ran to its end, with or without an error.
	returned bool
}

// report encodes and masks the one result of a run. A part that cannot be
// encoded fails the task, and the other parts are still returned.
func (o outcome) report(runner *Runner) (output []byte, failed bool) {
	fields, done := map[string][]byte{}, runner.finalReport()
	var failures []string
	if o.err != nil {
		failures = append(failures, fmt.Sprint(o.err)) // Unlike a call of Error, this survives a panic in it.
	}
	addPart := func(add func() error) {
		if err := guard.Panics(add)(); err != nil {
			failures = append(failures, "cannot encode the result: "+err.Error())
		}
	}
	addPart(func() error { return o.addResult(fields) })
	addPart(func() error { return o.addErrorKeys(fields) })
	addPart(func() error { return addDiffs(fields, done.Diffs) })
	addPart(func() error { return o.addInvocation(fields, runner) })
	if done.Warnings != nil {
		addPart(func() error { return put(fields, "warnings", done.Warnings) })
	}
	fields["changed"] = fmt.Append(nil, done.Changed)
	if failed = failures != nil; failed {
		fields["failed"], fields["msg"] = []byte("true"), encodeString(strings.Join(failures, "; "))
	}
	return assemble(fields, runner), failed
}

func put(fields map[string][]byte, key string, value any) error {
	encoded, err := encode(value)
	if err == nil {
		fields[key] = encoded
	}
	return err
}

func (o outcome) addResult(fields map[string][]byte) error {
	if o.result == nil {
		return nil
	}
	encoded, err := encode(o.result)
	if err != nil {
		return err
	}
	if encoded[0] != '{' {
		return fmt.Errorf("%T is no JSON object", o.result)
	}
	maps.Copy(fields, members(encoded))
	return nil
}

func (o outcome) addErrorKeys(fields map[string][]byte) error {
	keyed, ok := errors.AsType[KeyedError](o.err)
	if !ok {
		return nil
	}
	for key, value := range keyed.ResultKeys() {
		if err := put(fields, key, value); err != nil {
			return err
		}
	}
	return nil
}

func addDiffs(fields map[string][]byte, diffs []Diff) error {
	var shown []map[string]any
	for _, diff := range diffs {
		entry := map[string]any{"before": diff.Before, "after": diff.After}
		if diff.Header != "" {
			entry["before_header"], entry["after_header"] = diff.Header, diff.Header
		}
		shown = append(shown, entry)
	}
	switch len(shown) {
	case 0:
		return nil
	case 1:
		return put(fields, "diff", shown[0])
	default:
		return put(fields, "diff", shown)
	}
}

func (o outcome) addInvocation(fields map[string][]byte, runner *Runner) error {
	if o.invocation == nil {
		return nil
	}
	return put(fields, "invocation", map[string]any{"module_args": o.invocation.args(runner, o.returned)})
}

// assemble masks the encoded fields and joins them into one line.
func assemble(fields map[string][]byte, runner *Runner) []byte {
	for _, key := range []string{"msg", "warnings"} {
		var said any
		if json.Unmarshal(fields[key], &said) == nil {
			runner.lookForSecrets(said)
		}
	}
	everywhere, inMessages := runner.masks()
	var parts [][]byte
	opener := []byte("{")
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		list := everywhere
		if key == "msg" || key == "warnings" || key == "invocation" {
			list = inMessages
		}
		parts = append(parts, opener, encodeString(key), []byte(":"), hideInJSON(fields[key], list))
		opener = []byte(",")
	}
	output := bytes.Join(append(parts, []byte("}\n")), nil)
	// Ansible splits the output into lines, and Python takes this character for a line's end.
	if nextLine := []byte("\u0085"); bytes.Contains(output, nextLine) {
		output = bytes.ReplaceAll(output, nextLine, []byte(`\u0085`))
	}
	return output
}
