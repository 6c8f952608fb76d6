package apply

import (
	"fmt"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/wording"
)

// FieldValidation says what a field that the cluster does not know leads to.
// The zero value warns.
type FieldValidation string

// The choices of field_validation.
const (
	Warn   FieldValidation = "warn"
	Strict FieldValidation = "strict"
	Ignore FieldValidation = "ignore"
)

// ValidationOptions are the options of modules that send users' own objects.
type ValidationOptions struct {
	// What to do about a field that the cluster does not know, and so drops:
	// warn with the nearest known name, fail before anything is written, or say nothing.
	FieldValidation FieldValidation `option:"field_validation" default:"warn" choices:"warn,strict,ignore"`
}

// UnknownFieldsError is a failed write with fields that the cluster does not know.
type UnknownFieldsError struct {
	Paths []string
	error
}

func (e *UnknownFieldsError) Unwrap() error { return e.error }

// reportWarnings passes on the server's warnings about a write. It returns the
// write's error, or the one that strict validation makes of unknown fields.
func (w *Writer) reportWarnings(goal Goal, warnings []string, writeErr error) error {
	var paths, unknown []string
	for _, warning := range warnings {
		quoted, isUnknown := strings.CutPrefix(warning, string(wording.UnknownField))
		path, err := strconv.Unquote(quoted)
		if !isUnknown || err != nil {
			if goal.Unmuted || w.Mute == nil || !w.Mute(warning) {
				w.Warn(warning)
			}
			continue
		}
		text := "the cluster does not know the field " + path
		if goal.Hint != nil {
			if hint := goal.Hint(path); hint != "" {
				text += " (" + hint + ")"
			}
		}
		paths, unknown = append(paths, path), append(unknown, text)
	}

	switch {
	case len(unknown) == 0:
	case writeErr != nil:
		// A dropped field is often why the rest was refused.
		return &UnknownFieldsError{paths, fmt.Errorf("%w; also, %s", writeErr, strings.Join(unknown, "; "))}
	case w.FieldValidation == Strict:
		return &UnknownFieldsError{paths, fmt.Errorf("cannot write %s with field_validation: strict: %s", goal.Ref, strings.Join(unknown, "; "))}
	case w.FieldValidation != Ignore:
		for _, text := range unknown {
			w.Warn(fmt.Sprintf("%s: %s, so it was dropped", goal.Ref, text))
		}
	}
	return writeErr
}
