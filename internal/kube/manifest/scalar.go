package manifest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func scalar(node *yaml.Node) (any, error) {
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		return taggedScalar(node.Tag, node.Value)
	case node.Style != 0:
		return node.Value, nil
	default:
		return plainScalar(node.Value), nil
	}
}

// plainScalar reads an unquoted value as YAML 1.1. Where kubectl and Ansible disagree (y, n, 12:30, 089, 1234e56), and
// where JSON has no such value (dates, .inf, numbers beyond 64 bits), it stays text, which loses nothing.
func plainScalar(text string) any {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return nil
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return true
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return false
	}
	if !strings.ContainsAny(text[:1], "+-.0123456789") {
		return text
	}
	digits := strings.ReplaceAll(text, "_", "")
	if whole, err := strconv.ParseInt(digits, 0, 64); err == nil {
		return whole
	}
	// A sign after the first character is an exponent's: kubectl writes a million as 1e+06.
	looksLikeFloat := strings.Trim(digits, "+-.0123456789eE") == "" &&
		(strings.Contains(digits, ".") || strings.ContainsAny(digits[1:], "+-"))
	if looksLikeFloat {
		if fraction, err := strconv.ParseFloat(digits, 64); err == nil {
			return fraction
		}
	}
	return text
}

func taggedScalar(tag, text string) (any, error) {
	value := plainScalar(text)
	var fits bool
	switch tag {
	case "!!str", "!!timestamp", "!unsafe":
		return text, nil
	case "!!null":
		fits = value == nil
	case "!!bool":
		_, fits = value.(bool)
	case "!!int":
		_, fits = value.(int64)
	case "!!float":
		if whole, isWhole := value.(int64); isWhole {
			value = float64(whole)
		}
		_, fits = value.(float64)
	case "!!binary":
		decoded, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
		if err != nil || !utf8.Valid(decoded) {
			return nil, errors.New("a !!binary value must be text in base64: for a Secret's data, leave the tag out")
		}
		return string(decoded), nil
	case "!vault":
		return nil, errors.New("a !vault value cannot be decrypted inside a manifest: keep it in a variable and use a template")
	default:
		// The tag is not named: it may be a password that begins with an exclamation mark.
		return nil, errors.New("unknown YAML tag: put a value that begins with ! in quotes")
	}
	if !fits {
		return nil, fmt.Errorf("the value does not fit its tag %s", tag)
	}
	return value, nil
}
