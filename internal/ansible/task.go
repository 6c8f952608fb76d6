package ansible

import (
	"slices"
	"strings"
	"sync"
)

// Task is one run of a module: how it was called and what it has to report.
// Its methods are safe for concurrent use, and the zero value works in tests.
type Task struct {
	CheckMode, DiffMode bool
	// Verbosity counts the v's of -v.
	Verbosity int

	// These are set before the module runs.
	module        string
	ignoreUnknown bool
	given         Given

	mu       sync.Mutex
	progress *progress
	changed  bool
	warnings []string
	warned   map[string]bool
	diffs    []Diff
	edits    []func(args map[string]any)
	// secrets are hidden everywhere. messageSecrets holds them too, and every quoted form.
	secrets, messageSecrets masks
}

// Diff is one change, for diff mode. Before and After are maps or strings, or nil for nothing.
type Diff struct {
	Header        string
	Before, After any
}

// Given tells whether the user or a variable set an option, rather than a default.
// It takes the option's own name, or a suboption's path as in [Given].
func (t *Task) Given(option string) bool {
	return t.given[option]
}

// MarkChanged records that something changed, or would in check mode. A later failure keeps it.
func (t *Task) MarkChanged() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.changed = true
}

// Changed tells whether MarkChanged was called.
func (t *Task) Changed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.changed
}

// Warn adds a warning to the result, unless it is there already.
func (t *Task) Warn(message string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.warned[message] {
		return
	}
	if t.warned == nil {
		t.warned = map[string]bool{}
	}
	t.warned[message] = true
	t.warnings = append(t.warnings, message)
}

// Warnings returns the warnings so far, unmasked.
func (t *Task) Warnings() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.warnings)
}

// AddDiff adds a diff to the result in diff mode, and does nothing otherwise.
// The diff's maps must not be modified afterwards.
func (t *Task) AddDiff(diff Diff) {
	if !t.DiffMode {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.diffs = append(t.diffs, diff)
}

// Diffs returns the diffs so far, unmasked.
func (t *Task) Diffs() []Diff {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.diffs)
}

// Mask hides secrets in the whole result and in progress lines, like the value of a no_log option.
func (t *Task) Mask(secrets ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, secret := range secrets {
		// A token read from a file ends in a newline, which is gone by the time it is quoted.
		for _, form := range []string{secret, strings.TrimSpace(secret)} {
			t.secrets.add(mask{text: form})
			t.messageSecrets.addQuoted(form, false)
		}
	}
}

// MaskInMessages hides secrets in msg, warnings, progress and invocation only, also
// where they are escaped for JSON or Go, once or twice. A secret of under six
// bytes is hidden only where it stands as a word of its own.
func (t *Task) MaskInMessages(secrets ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, secret := range secrets {
		if trimmed := strings.TrimSpace(secret); trimmed != "" {
			t.messageSecrets.addQuoted(secret, len(trimmed) < shortSecret)
			t.messageSecrets.addQuoted(trimmed, len(trimmed) < shortSecret)
		}
	}
}

// Scrub applies all masks to a message, for modules that put messages in their result.
func (t *Task) Scrub(message string) string {
	_, inMessages := t.masks()
	return hide(message, inMessages)
}

// masks returns lists that are only ever appended to, so they can be read without the lock.
func (t *Task) masks() (everywhere, inMessages []mask) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.secrets.list, t.messageSecrets.list
}

// EditInvocation lets a module mask parts of its options in the result's invocation.
// If that is shown, edit gets a copy of the coerced options, under their own names.
func (t *Task) EditInvocation(edit func(args map[string]any)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.edits = append(t.edits, edit)
}

// Progress says what long work is doing now. Call it as often as you like: lines
// start after 5 s and come at most every 5 s, always the latest, never the same
// twice running. Nothing is printed unless the action plugin asked, nor under no_log.
func (t *Task) Progress(line string) {
	if progress := t.progressPrinter(); progress != nil {
		progress.report(line)
	}
}

func (t *Task) progressPrinter() *progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.progress
}
