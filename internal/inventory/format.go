package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// hostFormat is a parsed Python format string. Each part gives a piece of the name.
type hostFormat []func(*metadata) string

func (f hostFormat) apply(of *metadata) string {
	var name strings.Builder
	for _, part := range f {
		name.WriteString(part(of))
	}
	return name.String()
}

func parseHostFormat(format string) (hostFormat, error) {
	if strings.TrimSpace(format) == "" {
		return nil, errors.New("it is empty")
	}
	var parts hostFormat
	for _, token := range regexp.MustCompile(`\{\{|\}\}|\{[^{}]*\}|[^{}]+|.`).FindAllString(format, -1) {
		switch {
		case token == "{" || token == "}":
			return nil, fmt.Errorf("a %s has no partner", token)
		case token == "{{" || token == "}}":
			// Python would put a brace in the name, which Ansible then takes for a template.
			return nil, errors.New("it is no Jinja template: use single braces, as in {namespace}-{name}")
		case token[0] == '{':
			field, err := parseField(token)
			if err != nil {
				return nil, err
			}
			parts = append(parts, field)
		default:
			parts = append(parts, func(*metadata) string { return token })
		}
	}
	return parts, nil
}

// parseField takes what Python allows for text: {name[0]}, {name!s} and {name:[[fill]align][width][.precision][s]}.
func parseField(token string) (func(*metadata) string, error) {
	match := regexp.MustCompile(`^\{(name|namespace|uid)(?:\[(\d{1,3})\])?(?:!s)?(?::(?:(.)?([<>^]))?(\d{0,3})(?:\.(\d{1,3}))?s?)?\}$`).FindStringSubmatch(token)
	if match == nil {
		return nil, fmt.Errorf("%s is not known: use {name}, {namespace} and {uid}, or part of one as in {uid:.8}", token)
	}
	field, fill, align := match[1], match[3], match[4]
	if strings.HasPrefix(match[5], "0") {
		fill = cmp.Or(fill, "0")
	}
	fill = cmp.Or(fill, " ")
	index, width, precision := number(match[2]), number(match[5]), number(match[6])
	return func(of *metadata) string {
		text := of.Name
		switch field {
		case "namespace":
			text = of.Namespace
		case "uid":
			text = of.UID
		}
		if index >= 0 {
			text = text[min(index, len(text)):min(index+1, len(text))]
		}
		if precision >= 0 {
			text = text[:min(precision, len(text))]
		}
		padding, before := max(width-len(text), 0), 0
		switch align {
		case ">":
			before = padding
		case "^":
			before = padding / 2
		}
		return strings.Repeat(fill, before) + text + strings.Repeat(fill, padding-before)
	}, nil
}

// number is -1 for no digits.
func number(digits string) int {
	n, err := strconv.Atoi(digits)
	if err != nil {
		return -1
	}
	return n
}
