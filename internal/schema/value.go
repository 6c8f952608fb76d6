package schema

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// plain turns the other Go values that callers build objects from into those of decoded JSON, one level deep.
func plain(value any) any {
	switch value := value.(type) {
	case int:
		return int64(value)
	case json.Number:
		if whole, err := value.Int64(); err == nil {
			return whole
		}
		if fraction, err := value.Float64(); err == nil && strings.ContainsAny(value.String(), ".eE") {
			return fraction
		}
		return value.String()
	case []string:
		return plainList(value)
	case []map[string]any:
		return plainList(value)
	case map[string]string:
		mapping := make(map[string]any, len(value))
		for key, item := range value {
			mapping[key] = item
		}
		return mapping
	}
	return value
}

func plainList[T any](items []T) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = item
	}
	return list
}

func clone(value any) any {
	switch value := plain(value).(type) {
	case map[string]any:
		mapping := make(map[string]any, len(value))
		for key, item := range value {
			mapping[key] = clone(item)
		}
		return mapping
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = clone(item)
		}
		return list
	default:
		return value
	}
}

// toBoolean accepts what Ansible accepts for a boolean option.
func toBoolean(value any) (result, ok bool) {
	switch value := value.(type) {
	case bool:
		return value, true
	case int64:
		return value == 1, value == 0 || value == 1
	case float64:
		return value == 1, value == 0 || value == 1
	case string:
		switch strings.ToLower(strings.TrimSpace(value)) {
		case "true", "yes", "on", "y", "t", "1":
			return true, true
		case "false", "no", "off", "n", "f", "0":
			return false, true
		}
	}
	return false, false
}

func toInteger(value any) (int64, bool) {
	switch value := value.(type) {
	case int64:
		return value, true
	case float64:
		const largestExact = 1 << 53
		if value == math.Trunc(value) && math.Abs(value) <= largestExact {
			return int64(value), true
		}
	case string:
		// Division in Jinja gives "2.0".
		digits, fraction, _ := strings.Cut(strings.TrimSpace(value), ".")
		whole, err := strconv.ParseInt(digits, 10, 64)
		return whole, err == nil && strings.Trim(fraction, "0") == ""
	}
	return 0, false
}

func toText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case bool:
		return strconv.FormatBool(value), true
	case int64:
		return strconv.FormatInt(value, 10), true
	case float64:
		return formatFloat(value), true
	}
	return "", false
}

// formatFloat keeps the decimal point, so that 9.0 reads as it was typed and YAML 1.1 reads it back as a float.
func formatFloat(value float64) string {
	text := strconv.FormatFloat(value, 'f', -1, 64)
	if value == math.Trunc(value) && !math.IsInf(value, 0) {
		text += ".0"
	}
	return text
}
