package ansible

import (
	"slices"
	"strings"
	"sync"
)

// Runner is Ansible's side of one task: how the module was called, and what its output must hide.
// Its methods are safe for concurrent use, and the zero value works in tests.
type Runner struct {
	CheckMode, DiffMode bool
	// ReadOnly is that of the module's Spec.
	ReadOnly bool
	Playbook Playbook

	// These are set before the module runs.
	module        string
	ignoreUnknown bool
	given         Given
	declaration   *Declaration
	// args are as they were typed, and options as they were understood.
	args, options map[string]any

	mu       sync.Mutex
	progress *progress
	report   func() Report
	excuse   func(error) bool
	warnings []string
	edits    []func(args map[string]any)
	find     func(value any) []string
	// secrets are hidden everywhere. messageSecrets holds them too, and every quoted form.
	secrets, messageSecrets masks
}

// Diff is one change, for diff mode. Before and After are maps or strings, or nil for nothing.
type Diff struct {
	Header        string
	Before, After any
}

// Given tells whether the user set an option, rather than a default.
// It takes the option's own name, or a suboption's path as in [Given].
func (r *Runner) Given(option string) bool {
	return r.given[option]
}

// LeftBlank tells whether the task has an option, under that very name, that is not given because it is blank.
func (r *Runner) LeftBlank(option string) bool { return IsBlank(r.args[option]) }

// Option returns the coerced value of an option, or nil. Do not modify it.
func (r *Runner) Option(name string) any { return r.options[name] }

// Declares tells whether the module has an option of that name.
func (r *Runner) Declares(name string) bool {
	return r.declaration != nil && r.declaration.option(name) != nil
}

// Report is what a module has done so far, or would have in check mode.
type Report struct {
	Changed  bool
	Diffs    []Diff
	Warnings []string
}

// ReportFrom names the source of the result's changed, diff and warnings.
// It is asked at the end, also after a failure, a panic or an interruption.
func (r *Runner) ReportFrom(source func() Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.report = source
}

// ExcuseWith names a function that may take the error with which the module ends for a success.
func (r *Runner) ExcuseWith(excuse func(error) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.excuse = excuse
}

func (r *Runner) unlessExcused(err error) error {
	r.mu.Lock()
	excuse := r.excuse
	r.mu.Unlock()
	if err != nil && excuse != nil && excuse(err) {
		return nil
	}
	return err
}

// finalReport puts the warnings about the options before the module's own.
func (r *Runner) finalReport() (report Report) {
	r.mu.Lock()
	source := r.report
	r.mu.Unlock()
	if source != nil {
		report = source()
	}
	report.Warnings = append(r.Warnings(), report.Warnings...)
	if !r.DiffMode {
		report.Diffs = nil
	}
	return report
}

// Warn adds a warning about the options to the result, unless it is there already.
func (r *Runner) Warn(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.warnings, message) {
		r.warnings = append(r.warnings, message)
	}
}

// Warnings returns the warnings so far, unmasked.
func (r *Runner) Warnings() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.warnings)
}

// Mask hides secrets in the whole result and in progress lines, like the value of a no_log option.
func (r *Runner) Mask(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		// A token read from a file ends in a newline, which is gone by the time it is quoted.
		for _, form := range []string{secret, strings.TrimSpace(secret)} {
			r.secrets.add(mask{text: form})
			r.messageSecrets.addQuoted(form, false)
		}
	}
}

// MaskInMessages hides secrets in msg, warnings, progress and invocation only, also
// where they are escaped for JSON or Go, once or twice. A secret of under six
// bytes is hidden only where it stands as a word of its own.
func (r *Runner) MaskInMessages(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		if trimmed := strings.TrimSpace(secret); trimmed != "" {
			r.messageSecrets.addQuoted(secret, len(trimmed) < shortSecret)
			r.messageSecrets.addQuoted(trimmed, len(trimmed) < shortSecret)
		}
	}
}

// FindSecretsWith names a function that knows secrets by their looks. What it finds in
// the task's options, or in a message, is masked as by [Runner.MaskInMessages].
func (r *Runner) FindSecretsWith(find func(value any) []string) {
	r.mu.Lock()
	first := r.find == nil
	r.find = find
	r.mu.Unlock()
	if first {
		r.lookForSecrets(r.options)
	}
}

func (r *Runner) lookForSecrets(value any) {
	r.mu.Lock()
	find := r.find
	r.mu.Unlock()
	if find != nil {
		r.MaskInMessages(find(value)...)
	}
}

// Scrub applies all masks to a message, for modules that put messages in their result.
func (r *Runner) Scrub(message string) string {
	r.lookForSecrets(message)
	_, inMessages := r.masks()
	return hide(message, inMessages)
}

// masks returns lists that are only ever appended to, so they can be read without the lock.
func (r *Runner) masks() (everywhere, inMessages []mask) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.secrets.list, r.messageSecrets.list
}

// EditInvocation lets a module mask parts of its options in the result's invocation.
// If that is shown, edit gets a copy of the coerced options, under their own names.
func (r *Runner) EditInvocation(edit func(args map[string]any)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.edits = append(r.edits, edit)
}

// Progress says what long work is doing now. Call it as often as you like: lines
// start after 5 s and come at most every 5 s, always the latest, never the same
// twice running. Nothing is printed unless the action plugin asked, nor under no_log.
func (r *Runner) Progress(line string) {
	if progress := r.progressPrinter(); progress != nil {
		progress.report(line)
	}
}

func (r *Runner) progressPrinter() *progress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.progress
}
