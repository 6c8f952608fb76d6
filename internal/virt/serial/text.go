// Package serial knows a guest's serial console: where its log is, and how to make what it prints fit for a result.
package serial

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

var escapes = sync.OnceValue(func() *regexp.Regexp {
	const (
		controlSequence = `\[[0-?]*[ -/]*(?:[@-~]|\z)`
		controlString   = `[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)?`
		other           = `[ -/]*[0-~]`
	)
	return regexp.MustCompile(`\x1b(?:` + controlSequence + `|` + controlString + `|` + other + `)`)
})

// Clean drops escape sequences, bytes that are not UTF-8, and every control character but newline and tab.
func Clean(raw string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			return r
		}
		return -1
	}, escapes().ReplaceAllString(strings.ToValidUTF8(raw, ""), ""))
}

// Tail returns the last lines of text, without the last newline.
func Tail(text string, lines int) string {
	all := strings.Split(strings.TrimRight(text, "\n"), "\n")
	return strings.Join(all[max(0, len(all)-lines):], "\n")
}

// TailBytes returns at most so many bytes from the end of text.
func TailBytes(text string, most int) string {
	return strings.ToValidUTF8(text[max(0, len(text)-most):], "")
}
