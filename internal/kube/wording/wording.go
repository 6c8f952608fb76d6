// Package wording holds the phrases of Kubernetes' messages that have no status code or reason to go by.
package wording

import "strings"

// Phrase is part of a message, as some component of the cluster words it.
type Phrase string

// In reports whether a message has the phrase.
func (p Phrase) In(message string) bool { return strings.Contains(message, string(p)) }

// About fills in the name that a phrase leaves open as NAME.
func (p Phrase) About(name string) Phrase { return Phrase(strings.Replace(string(p), "NAME", name, 1)) }
