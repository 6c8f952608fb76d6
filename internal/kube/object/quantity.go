package object

import (
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
)

// SameQuantity reports whether both values are quantities, and of one amount, as 1Gi and 1024Mi are. Any value may be given.
func SameQuantity(a, b any) bool {
	left, leftIsValid := ParseQuantity(QuantityText(a))
	right, rightIsValid := ParseQuantity(QuantityText(b))
	return leftIsValid && rightIsValid && left.Equal(right)
}

// QuantityText returns "" for a value that is neither text nor a number.
func QuantityText(value any) string {
	switch value := value.(type) {
	case string:
		return strings.TrimSpace(value)
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	default:
		return ""
	}
}

// SplitUnit parts a quantity into its number and what follows.
func SplitUnit(text string) (number, unit string) {
	unit = strings.TrimLeft(text, "+-.0123456789")
	return text[:len(text)-len(unit)], unit
}

// ParseQuantity guards resource.ParseQuantity, which reads a lone "Gi" as zero and takes for ever over 1e-999999999.
func ParseQuantity(text string) (resource.Quantity, bool) {
	const longestUnit = len("e+100")
	number, unit := SplitUnit(text)
	if !strings.ContainsAny(number, "0123456789") || len(unit) > longestUnit {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	return quantity, err == nil
}
