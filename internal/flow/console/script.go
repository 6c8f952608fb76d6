package console

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"virtgo.kubevirt/internal/kube/redact"
)

// Step is one exchange with the guest.
type Step struct {
	// The text to wait for, after that of the step before. Colours and other control characters are ignored.
	// Without it, the step sends at once.
	Expect string `option:"expect"`
	// Read `expect` as a regular expression, in Go's syntax.
	Regex bool `option:"regex" default:"false"`
	// What to type, followed by Enter. An empty text only presses Enter. It never appears in the output.
	// Put `yes`, `no` and numbers in quotes, since YAML changes how they are spelt.
	Send any `option:"send,keep_blank"`
	// Set this to `false` to type `send` without Enter, as for a boot menu.
	Enter bool `option:"enter" default:"true"`
}

// input returns what the step types, but for Enter. It is not ok for a value such as yes, of which YAML has kept only the meaning.
func (s Step) input() (text string, ok bool) {
	switch s.Send.(type) {
	case string, int64:
		return fmt.Sprint(s.Send), true
	default:
		return "", false
	}
}

// DialogOptions say what to answer on a guest's console.
type DialogOptions struct {
	GuestOptions
	// The steps, in order. Each needs `expect`, `send` or both. What the guest printed before
	// the task connected is not seen, so start with an empty `send` to have a waiting prompt repeated.
	Dialog []Step `option:"dialog,required"`
}

// Inputs returns all that the dialog types.
func (o *DialogOptions) Inputs() (inputs []string) {
	for _, step := range o.Dialog {
		if text, ok := step.input(); ok {
			inputs = append(inputs, text)
		}
	}
	return inputs
}

// Secrets hides the longer inputs also from a task whose options are refused.
func (o *DialogOptions) Secrets() []string {
	const shortest = 6
	return slices.DeleteFunc(o.Inputs(), func(input string) bool { return len(input) < shortest })
}

// HideInputs masks what the dialog types in a task's options, as Ansible shows them at -vvv. The flag
// no_log would also blot out each "y" and "1" in every message.
func HideInputs(args map[string]any) {
	steps, _ := args["dialog"].([]any)
	for _, step := range steps {
		if fields, _ := step.(map[string]any); fields["send"] != nil {
			fields["send"] = redact.Mask
		}
	}
}

// move is a step that is ready to be played.
type move struct {
	Step
	pattern *regexp.Regexp
	keys    string
}

// Script is a checked dialog.
type Script []move

// Compile finds the faults in a dialog.
func Compile(dialog []Step) (Script, error) {
	if len(dialog) == 0 {
		return nil, errors.New("dialog has no steps")
	}
	script := make(Script, len(dialog))
	for i, step := range dialog {
		script[i].Step = step
		if step.Send != nil {
			text, ok := step.input()
			if !ok {
				return nil, fmt.Errorf("step %d of dialog: YAML has read send as something other than text; put it in quotes", i+1)
			}
			if script[i].keys = text; step.Enter {
				script[i].keys += "\r"
			}
		}
		if step.Expect == "" && script[i].keys == "" {
			return nil, fmt.Errorf("step %d of dialog needs expect, send or both", i+1)
		}
		expression := regexp.QuoteMeta(step.Expect)
		if step.Regex {
			expression = step.Expect
		}
		var err error
		if script[i].pattern, err = regexp.Compile(expression); err != nil {
			return nil, fmt.Errorf("step %d of dialog: expect: %w", i+1, err)
		}
		if step.Expect != "" && script[i].pattern.MatchString("") {
			return nil, fmt.Errorf("step %d of dialog: expect also matches an empty text, so the step would not wait; in a regular expression, a dollar sign is \\$", i+1)
		}
	}
	return script, nil
}
