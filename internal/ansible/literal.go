package ansible

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
)

// literalParser reads the Python literals that Jinja makes of a dict in a string:
// dicts, lists, tuples, strings, numbers, True, False and None.
type literalParser struct {
	rest   string
	length int
}

func parseDictLiteral(text string) (map[string]any, error) {
	p := literalParser{rest: text, length: len(text)}
	if !p.take("{") {
		return nil, p.expected("'{'")
	}
	dict, err := p.dict(1)
	if err != nil {
		return nil, err
	}
	if p.skipSpace(); p.rest != "" {
		return nil, p.expected("the end")
	}
	return dict, nil
}

// expected gives the position and not the text, which may be a secret.
func (p *literalParser) expected(what string) error {
	return fmt.Errorf("expected %s at byte %d", what, p.length-len(p.rest)+1)
}

func (p *literalParser) skipSpace() {
	p.rest = strings.TrimLeft(p.rest, " \t\r\n")
}

func (p *literalParser) take(token string) (found bool) {
	p.skipSpace()
	p.rest, found = strings.CutPrefix(p.rest, token)
	return found
}

// value reads one value that lies inside depth containers.
func (p *literalParser) value(depth int) (any, error) {
	switch {
	case p.take("{"):
		return p.dict(depth + 1)
	case p.take("["):
		items, _, err := p.list("]", depth+1)
		return items, err
	case p.take("("):
		items, comma, err := p.list(")", depth+1)
		if len(items) == 1 && !comma {
			return items[0], err
		}
		return items, err
	case p.take("True"):
		return true, nil
	case p.take("False"):
		return false, nil
	case p.take("None"):
		return nil, nil
	}
	if quote := p.takeQuote(); quote != 0 {
		return p.text(quote)
	}
	return p.number()
}

// takeQuote returns the quote that opens a string here, or 0.
func (p *literalParser) takeQuote() byte {
	switch {
	case p.take("'"), p.take("u'"):
		return '\''
	case p.take(`"`), p.take(`u"`):
		return '"'
	}
	return 0
}

// items calls read for each item up to the closer, and tells whether a comma came last.
func (p *literalParser) items(closer string, depth int, read func() error) (comma bool, err error) {
	if depth > maxDepth {
		return false, errTooDeep
	}
	for first := true; !p.take(closer); first = false {
		if !first && !comma {
			return false, p.expected("',' or '" + closer + "'")
		}
		if err := read(); err != nil {
			return false, err
		}
		comma = p.take(",")
	}
	return comma, nil
}

func (p *literalParser) list(closer string, depth int) (items []any, comma bool, err error) {
	items = []any{}
	comma, err = p.items(closer, depth, func() error {
		item, err := p.value(depth)
		items = append(items, item)
		return err
	})
	return items, comma, err
}

func (p *literalParser) dict(depth int) (map[string]any, error) {
	dict := map[string]any{}
	_, err := p.items("}", depth, func() error {
		key, err := p.value(depth)
		if err != nil {
			return err
		}
		switch key.(type) {
		case []any, map[string]any:
			return p.expected("a plain key")
		}
		if !p.take(":") {
			return p.expected("':'")
		}
		dict[pythonStr(key)], err = p.value(depth)
		return err
	})
	return dict, err
}

// text reads a string whose opening quote has been taken, and joins on any that follow it.
func (p *literalParser) text(quote byte) (string, error) {
	var out strings.Builder
	for p.rest != "" && p.rest[0] != '\n' {
		c := p.rest[0]
		switch {
		case c == quote:
			p.rest = p.rest[1:]
			if quote = p.takeQuote(); quote == 0 {
				return out.String(), nil
			}
		case c == '\\' && len(p.rest) > 1:
			if err := p.escape(&out); err != nil {
				return "", err
			}
		default:
			out.WriteByte(c)
			p.rest = p.rest[1:]
		}
	}
	return "", p.expected("a closing quote")
}

func (p *literalParser) escape(out *strings.Builder) error {
	switch c := p.rest[1]; {
	case c == '\n':
		p.rest = p.rest[2:]
	case c >= '0' && c <= '7':
		var code rune
		p.rest = p.rest[1:]
		for i := 0; i < 3 && p.rest != "" && p.rest[0] >= '0' && p.rest[0] <= '7'; i++ {
			code, p.rest = code*8+rune(p.rest[0]-'0'), p.rest[1:]
		}
		out.WriteRune(code)
	case strings.IndexByte(`abfnrtvxuUN\'"`, c) >= 0:
		code, _, rest, err := strconv.UnquoteChar(p.rest, c)
		if err != nil {
			return p.expected("a valid escape")
		}
		out.WriteRune(code)
		p.rest = rest
	default: // Python keeps the backslash of an escape that it does not know.
		out.WriteByte('\\')
		p.rest = p.rest[1:]
	}
	return nil
}

func (p *literalParser) number() (any, error) {
	rest := strings.TrimLeft(p.rest, "0123456789+-._abcdefoxABCDEFOX")
	text := p.rest[:len(p.rest)-len(rest)]
	digits := strings.TrimLeft(text, "+-")
	// Python refuses 010, which Go would read as octal.
	if strings.HasPrefix(digits, "0") && strings.Trim(digits, "0123456789_") == "" && strings.Trim(digits, "0_") != "" {
		return nil, p.expected("a number without a leading zero")
	}
	if integer, err := strconv.ParseInt(text, 0, 64); err == nil {
		p.rest = rest
		return integer, nil
	}
	if _, err := toFloat(text); err != nil {
		return nil, p.expected("a value")
	}
	p.rest = rest
	return jsonvalue.Copy(json.Number(decimalText(text))), nil
}
