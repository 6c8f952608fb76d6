package manifest

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// errJSONSyntax stands in for the library's errors, which quote the text.
var errJSONSyntax = errors.New("invalid JSON: look for a missing comma, quote or bracket here or just before")

// jsonReader reads tokens, because decoding into a map hides duplicate keys. The YAML parser cannot stand in: it
// refuses values that follow each other, and surrogate pairs.
type jsonReader struct {
	decoder *json.Decoder
	text    string
	// newlines is the number of line ends in text[:counted].
	newlines, counted int
}

func readJSON(text string) ([]document, error) {
	reader := jsonReader{decoder: json.NewDecoder(strings.NewReader(text)), text: text}
	reader.decoder.UseNumber()
	var documents []document
	for reader.decoder.More() {
		line := reader.line()
		value, err := reader.value(0)
		if err != nil {
			return nil, atLine(reader.line(), err)
		}
		documents = append(documents, document{value, line})
	}
	if _, err := reader.decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, atLine(reader.line(), errJSONSyntax)
	}
	return documents, nil
}

func (r *jsonReader) line() int {
	offset := int(r.decoder.InputOffset())
	r.newlines += strings.Count(r.text[r.counted:offset], "\n")
	r.counted = offset
	return r.newlines + 1
}

func (r *jsonReader) value(depth int) (any, error) {
	token, err := r.decoder.Token()
	if err != nil {
		return nil, errJSONSyntax
	}
	switch token := token.(type) {
	case json.Delim:
		if depth >= maxDepth {
			return nil, errTooDeep
		}
		if token == '{' {
			return r.mapping(depth + 1)
		}
		return r.list(depth + 1)
	case json.Number:
		if !strings.ContainsAny(token.String(), ".eE") {
			return plainScalar(token.String()), nil
		}
		if fraction, err := token.Float64(); err == nil {
			return fraction, nil
		}
		return token.String(), nil
	default:
		return token, nil
	}
}

func (r *jsonReader) mapping(depth int) (any, error) {
	mapping, lines := map[string]any{}, map[string]int{}
	for r.decoder.More() {
		token, err := r.decoder.Token()
		key, isKey := token.(string)
		if err != nil || !isKey {
			return nil, errJSONSyntax
		}
		if first, seen := lines[key]; seen {
			return nil, duplicateKey(key, first)
		}
		lines[key] = r.line()
		if mapping[key], err = r.value(depth); err != nil {
			return nil, err
		}
	}
	return mapping, r.closingBracket()
}

func (r *jsonReader) list(depth int) (any, error) {
	list := []any{}
	for r.decoder.More() {
		item, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, r.closingBracket()
}

func (r *jsonReader) closingBracket() error {
	if _, err := r.decoder.Token(); err != nil {
		return errJSONSyntax
	}
	return nil
}
