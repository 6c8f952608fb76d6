package schema

import (
	"math"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
)

// plain turns the other Go values that callers build objects from into those of decoded JSON, and copies no others.
func plain(value any) any {
	switch value.(type) {
	case map[string]any, []any:
		return value
	default:
		return jsonvalue.Copy(value)
	}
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
