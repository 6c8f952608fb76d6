// Package phrase words the parts that messages have in common.
package phrase

import (
	"fmt"
	"strings"
)

// InBrackets returns a detail as it is appended to a sentence, or "" if there is none.
func InBrackets(detail string) string {
	if detail == "" {
		return ""
	}
	return " (" + detail + ")"
}

// SomeOf lists the first few names and counts the rest, which keeps a message short on a large cluster.
func SomeOf(names []string) string {
	const mostNamed = 10
	switch more := len(names) - mostNamed; {
	case len(names) == 0:
		return "none"
	case more > 0:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed], ", "), more)
	default:
		return strings.Join(names, ", ")
	}
}
