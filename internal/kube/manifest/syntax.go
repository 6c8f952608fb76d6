package manifest

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

// excerptBytes bounds the text that is parsed again and again to find the line at fault.
const excerptBytes = 16 << 10

// lineReader hands out a line at a time, so that where the parser stopped is known.
type lineReader struct {
	text string
	read int
}

func (r *lineReader) Read(buffer []byte) (int, error) {
	rest := r.text[r.read:min(r.read+len(buffer), len(r.text))]
	if r.read == len(r.text) {
		return 0, io.EOF
	}
	if end := strings.IndexByte(rest, '\n'); end >= 0 {
		rest = rest[:end+1]
	}
	r.read += len(rest)
	return copy(buffer, rest), nil
}

// parseFailure is the library's error. It names the line where the enclosing block began, or none.
type parseFailure struct {
	reason    string
	blockLine int
	// linesRead is how far the parser had looked: to the line at fault, or a little beyond.
	linesRead int
}

// parseYAML puts a line in front of the text, with which the library always names the enclosing block. See [lineOf].
func parseYAML(text string) ([]*yaml.Node, parseFailure) {
	var roots []*yaml.Node
	reader := &lineReader{text: "\n" + text}
	decoder := yaml.NewDecoder(reader)
	for {
		var parsed yaml.Node
		err := decoder.Decode(&parsed)
		if errors.Is(err, io.EOF) {
			return roots, parseFailure{}
		} else if err == nil {
			roots = append(roots, parsed.Content...)
			continue
		}
		failure := parseFailure{reason: strings.TrimPrefix(err.Error(), "yaml: "), linesRead: max(1, strings.Count(reader.text[:reader.read-1], "\n"))}
		if _, err := fmt.Sscanf(failure.reason, "line %d:", &failure.blockLine); err == nil {
			_, failure.reason, _ = strings.Cut(failure.reason, ": ")
		}
		return nil, failure
	}
}

// lineOf returns the line of a node in the text that parseYAML was given.
func lineOf(node *yaml.Node) int { return node.Line - 1 }

// faultyLine finds the line at fault as the end of the shortest start of the text that fails in the same way. It
// searches an excerpt, so that a long text is parsed only once. If that fails in another way, the line is not exact.
func faultyLine(lines []string, failure parseFailure) (line int, exact bool) {
	kept := excerpt(lines)
	failureOf := func(count int) parseFailure {
		var text strings.Builder
		for _, at := range kept[:count] {
			text.WriteString(lines[at])
		}
		_, failed := parseYAML(text.String())
		return failed
	}
	whole := failureOf(len(kept))
	if whole.reason != failure.reason || whole.linesRead != len(kept) {
		return len(lines), len(lines) == 1
	}
	return 1 + kept[sort.Search(len(kept)-1, func(i int) bool {
		part := failureOf(i + 1)
		return part.reason == whole.reason && part.blockLine == whole.blockLine
	})], true
}

// excerpt returns the indexes of the last lines, and of the lines that open the blocks around them.
func excerpt(lines []string) []int {
	start, size := len(lines), 0
	// Of the lines that fit, it starts at an outermost one in the first half, which is unlikely to be inside a value.
	for at := len(lines) - 1; at >= 0; at-- {
		if size += len(lines[at]); size > excerptBytes {
			break
		}
		if at == 0 || size < excerptBytes/2 || start == len(lines) || depth(lines[at]) <= depth(lines[start]) {
			start = at
		}
	}
	if start == len(lines) {
		return nil
	}
	var kept []int
	for at, inner := start-1, depth(lines[start]); at >= 0 && inner > 0; at-- {
		if outer := depth(lines[at]); outer < inner {
			if size += len(lines[at]); size > 4*excerptBytes {
				return nil
			}
			kept, inner = append(kept, at), outer
		}
	}
	slices.Reverse(kept)
	for at := start; at < len(lines); at++ {
		kept = append(kept, at)
	}
	return kept
}

// depth orders lines by nesting. A list's items may be indented no further than its key; blank lines and comments open nothing.
func depth(line string) int {
	content := strings.TrimLeft(line, " ")
	switch indentation := len(line) - len(content); {
	case strings.TrimSpace(content) == "" || strings.HasPrefix(content, "#"):
		return math.MaxInt
	case strings.HasPrefix(content, "- ") || content == "-\n":
		return 2*indentation + 1
	default:
		return 2 * indentation
	}
}

func syntaxError(text string, failure parseFailure) error {
	reason := failure.reason
	if strings.Contains(reason, "unexpected end of stream") || strings.Contains(reason, "unexpected document indicator") {
		return atLine(max(1, failure.blockLine-1), errors.New("invalid YAML: a quote is not closed"))
	}
	lines := slices.Collect(strings.Lines(text))
	line, exact := faultyLine(lines[:failure.linesRead], failure)

	faulty, previous := lines[line-1], lines[max(0, line-2)]
	indentation := faulty[:len(faulty)-len(strings.TrimLeft(faulty, " \t\u00a0"))]
	switch {
	case strings.HasPrefix(reason, "unknown anchor"):
		// The library quotes the name, which may be a password that begins with a star.
		reason = "an alias names no anchor: put a value that begins with * in quotes"
	case strings.Contains(reason, "exceeded max depth"):
		return atLine(line, errTooDeep)
	case strings.ContainsAny(indentation, "\t\u00a0"):
		reason = "the line is indented with a tab or a no-break space: use spaces"
	case strings.HasPrefix(faulty, "```"):
		reason = "the line is a Markdown code fence: remove it"
	case strings.Contains(previous+faulty, ":\u00a0"):
		reason = "a colon here or on the line before is followed by a no-break space: use a plain space"
	case strings.HasPrefix(strings.TrimSpace(text), "//"), strings.HasPrefix(strings.TrimSpace(previous), "//"):
		reason = "// does not start a comment: remove that line, or use #"
	case strings.Contains(faulty, "{{"), strings.Contains(faulty, "{%"):
		reason += ": " + templateAdvice
	}
	if !exact {
		return atLine(line, errors.New("invalid YAML here or shortly before: "+reason))
	}
	return atLine(line, errors.New("invalid YAML: "+reason))
}
