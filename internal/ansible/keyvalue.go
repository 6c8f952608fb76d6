package ansible

import (
	"errors"
	"strings"
)

// parseKeyValues reads `a=1, b="two words"`: pairs set off by commas or spaces,
// which quotes and backslashes protect. Every value is a string.
func parseKeyValues(text string) (map[string]any, error) {
	if !strings.Contains(text, "=") {
		return nil, errors.New("dictionary requested, could not parse JSON or key=value")
	}
	dict := map[string]any{}
	for rest := strings.TrimSpace(text); rest != ""; {
		var pair string
		if pair, rest = cutWord(rest); pair == "" {
			continue
		}
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, errors.New(`unable to evaluate string in the "key=value" format as dictionary`)
		}
		dict[key] = value
	}
	return dict, nil
}

// cutWord returns the text up to the first bare separator, unquoted, and the text after it.
func cutWord(text string) (word, rest string) {
	var out strings.Builder
	var quote byte
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			if i++; i < len(text) {
				out.WriteByte(text[i])
			}
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			out.WriteByte(c)
		case c == '"' || c == '\'':
			quote = c
		case c == ',' || c == ' ':
			return out.String(), text[i+1:]
		default:
			out.WriteByte(c)
		}
	}
	return out.String(), ""
}
