package schema

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"virtgo.kubevirt/internal/kube/object"
)

const (
	sizeForm     = "a size such as 512Mi or 10Gi"
	quantityForm = "a quantity such as 2, 0.5 or 500m"

	// Nobody means a disk or memory below this many bytes unless they write a unit.
	smallestBareSize = 1 << 20
)

// Size reads the size of a disk or of memory, given as text or as a number of bytes. It refuses what Kubernetes refuses
// (10GB), zero, and what Kubernetes would read as next to nothing (10, 512m). The error is a Problems for the option.
func Size(option string, value any) (resource.Quantity, error) {
	text, size, fault := readQuantity(plain(value), true)
	if fault == "" && size.IsZero() {
		fault = fmt.Sprintf("must be %s, not %s", sizeForm, text)
	}
	if fault != "" {
		return resource.Quantity{}, Problems{{Path: option, Message: fault}}
	}
	return size, nil
}

// readQuantity returns the value as text and parsed, or else what is wrong with it.
func readQuantity(value any, isSize bool) (text string, quantity resource.Quantity, fault string) {
	form := quantityForm
	if isSize {
		form = sizeForm
	}
	text = object.QuantityText(value)
	number, unit := object.SplitUnit(text)
	quantity, ok := object.ParseQuantity(text)
	switch {
	case !ok && isSize:
		fault = fmt.Sprintf("must be %s, not %s%s", form, describe(value), unitAdvice(number, unit))
	case !ok || quantity.Sign() < 0:
		fault = fmt.Sprintf("must be %s, not %s", form, describe(value))
	case !isSize || quantity.IsZero() || quantity.CmpInt64(smallestBareSize) >= 0:
		// The cluster itself stores 1.2Gi as 1288490188800m, so a large count of millibytes is in order.
	case unit == "m":
		fault = fmt.Sprintf("is %s, which means %s millibytes (thousandths of a byte): write %sMi", text, number, number)
	case unit == "":
		fault = fmt.Sprintf("is %s, which means %s bytes: add a unit, as in %sMi or %sGi", text, number, number, number)
	}
	return text, quantity, fault
}

// unitAdvice respells the units that people know from elsewhere: GB, GiB, g, "10 Gi".
func unitAdvice(number, unit string) string {
	amount, err := strconv.ParseFloat(number, 64)
	unit = strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(unit)), "B")
	prefix, binary := strings.CutSuffix(unit, "I")
	if err != nil || amount <= 0 || len(prefix) != 1 || !strings.ContainsAny(prefix, "KMGTP") {
		return ""
	}
	if binary {
		return fmt.Sprintf(": write %s%si", number, prefix)
	}
	return fmt.Sprintf(": write %s%si (powers of 1024) or %s%s (powers of 1000)",
		number, prefix, number, strings.Replace(prefix, "K", "k", 1))
}
