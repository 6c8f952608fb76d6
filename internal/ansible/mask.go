package ansible

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

const (
	// MaskedValue replaces a value that is a secret, as in Python modules.
	MaskedValue = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
	// MaskedText replaces a secret inside a longer text.
	MaskedText = "********"

	// shortSecret is the length below which a message mask hides whole words only.
	// A Secret may hold "1" or "a", and hiding each such letter would leave no message.
	shortSecret = 6
)

// masks is a set of texts to hide. The zero value is empty.
type masks struct {
	list []mask
	seen map[mask]bool
}

type mask struct {
	text      string
	wholeWord bool
}

func (m *masks) add(item mask) {
	if item.text == "" || m.seen[item] {
		return
	}
	if m.seen == nil {
		m.seen = map[mask]bool{}
	}
	m.seen[item] = true
	m.list = append(m.list, item)
}

// addQuoted adds a secret as it is and as a message may quote it, once or twice over.
func (m *masks) addQuoted(secret string, wholeWord bool) {
	if m.seen[mask{secret, wholeWord}] {
		return
	}
	m.add(mask{secret, wholeWord})
	for _, once := range escapedForms(secret) {
		m.add(mask{once, wholeWord})
		for _, twice := range escapedForms(once) {
			m.add(mask{twice, wholeWord})
		}
	}
}

// escapedForms returns text as it stands between the quotes of JSON, with and
// without the escaping for HTML, and of Go's %q.
func escapedForms(text string) []string {
	forHTML, _ := json.Marshal(text) // A string always encodes.
	forms := []string{string(encodeString(text)), string(forHTML), strconv.Quote(text)}
	for i, form := range forms {
		forms[i] = form[1 : len(form)-1]
	}
	return slices.Compact(forms)
}

// hide replaces each stretch of text that the masks cover, so that secrets which overlap leave nothing.
func hide(text string, list []mask) string {
	var covered []bool
	for _, m := range list {
		for from, marked := 0, 0; ; {
			offset := strings.Index(text[from:], m.text)
			if offset < 0 {
				break
			}
			start, end := from+offset, from+offset+len(m.text)
			from = start + 1
			if m.wholeWord && !isWholeWord(text, start, end) {
				continue
			}
			if covered == nil {
				covered = make([]bool, len(text))
			}
			for marked = max(marked, start); marked < end; marked++ {
				covered[marked] = true
			}
		}
	}
	if covered == nil {
		return text
	}
	var out strings.Builder
	for i, hidden := range covered {
		if !hidden {
			out.WriteByte(text[i])
		} else if i == 0 || !covered[i-1] {
			out.WriteString(MaskedText)
		}
	}
	return out.String()
}

func isWholeWord(text string, start, end int) bool {
	return (start == 0 || !isWordByte(text[start-1])) && (end == len(text) || !isWordByte(text[end]))
}

// hideInJSON masks the strings and numbers of compact JSON; keys, bools and nulls stay.
// When no secret occurs it costs one search for each, and returns data itself.
func hideInJSON(data []byte, list []mask) []byte {
	var present []mask
	for _, m := range list {
		if slices.ContainsFunc(escapedForms(m.text), func(form string) bool { return bytes.Contains(data, []byte(form)) }) {
			present = append(present, m)
		}
	}
	if present == nil {
		return data
	}
	return rewriteScalars(data, func(token []byte) []byte {
		text, isString := scalarText(token)
		hidden := hide(text, present)
		switch {
		case hidden == text:
			return token
		case hidden == MaskedText || !isString:
			return encodeString(MaskedValue)
		default:
			return encodeString(hidden)
		}
	})
}

func scalarText(token []byte) (text string, isString bool) {
	if token[0] != '"' {
		return string(token), false
	}
	if bytes.IndexByte(token, '\\') < 0 || json.Unmarshal(token, &text) != nil {
		text = string(token[1 : len(token)-1])
	}
	return text, true
}

// leaves returns the strings and numbers in a value, at any depth.
func leaves(value any) (found []string) {
	switch value := value.(type) {
	case string, int64, float64:
		found = append(found, pythonStr(value))
	case []any:
		for _, item := range value {
			found = append(found, leaves(item)...)
		}
	case map[string]any:
		for _, item := range value {
			found = append(found, leaves(item)...)
		}
	}
	return found
}
