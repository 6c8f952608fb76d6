package ansible

import (
	"bytes"
	"encoding/json"
	"iter"
)

// The helpers here work on encoded JSON in one pass, since a result can be too
// large to decode again.

// encode is json.Marshal without the escaping for HTML.
func encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

func encodeString(text string) []byte {
	encoded, _ := encode(text) // A string always encodes.
	return encoded
}

// stringEnd returns the index after the string whose opening quote is at start.
func stringEnd(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

// punctuation yields the index of each bracket, brace and comma outside strings,
// with the depth of nesting just after it.
func punctuation(data []byte) iter.Seq2[int, int] {
	return func(yield func(index, depth int) bool) {
		depth := 0
		for i := 0; i < len(data); i++ {
			switch data[i] {
			case '"':
				i = stringEnd(data, i) - 1
				continue
			case '{', '[':
				depth++
			case '}', ']':
				depth--
			case ',':
			default:
				continue
			}
			if !yield(i, depth) {
				return
			}
		}
	}
}

// members splits a compact object, whose keys need no escaping, into its encoded values.
func members(object []byte) map[string][]byte {
	values := map[string][]byte{}
	start := 1
	for i, depth := range punctuation(object) {
		if i > start && (depth == 0 || depth == 1 && object[i] == ',') {
			colon := stringEnd(object, start)
			values[string(object[start+1:colon-1])] = object[colon+1 : i]
			start = i + 1
		}
	}
	return values
}

// rewriteScalars passes each string and number of compact JSON, keys apart, through rewrite.
func rewriteScalars(data []byte, rewrite func(token []byte) []byte) []byte {
	out := make([]byte, 0, len(data))
	for start := 0; start < len(data); {
		end, isScalar := start+1, false
		switch c := data[start]; {
		case c == '"':
			end = stringEnd(data, start)
			isScalar = end == len(data) || data[end] != ':'
		case c == '-' || c >= '0' && c <= '9':
			for end < len(data) && data[end] != ',' && data[end] != ']' && data[end] != '}' {
				end++
			}
			isScalar = true
		}
		token := data[start:end]
		if isScalar {
			token = rewrite(token)
		}
		out, start = append(out, token...), end
	}
	return out
}
