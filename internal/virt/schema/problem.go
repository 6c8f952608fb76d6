package schema

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Problem is one thing wrong with a value.
type Problem struct {
	// Path is where the value is, such as spec.domain.devices.disks[0].bootOrder.
	Path string
	// Message continues a sentence that begins with the path.
	Message string
}

func (p Problem) String() string {
	return strings.TrimPrefix(p.Path+" "+p.Message, " ")
}

// Problems is the error of Typer.Err and Validate: everything that is wrong, in a stable order.
type Problems []Problem //nolint:errname // Named for what it lists.

func (p Problems) Error() string {
	sentences := make([]string, len(p))
	for i, problem := range p {
		sentences[i] = problem.String()
	}
	return strings.Join(sentences, "; ")
}

func (p Problems) orNil() error {
	if len(p) == 0 {
		return nil
	}
	return p
}

func keyPath(path, key string) string {
	switch {
	case key == "" || strings.ContainsAny(key, "./ []\n"):
		return path + "[" + strconv.Quote(key) + "]"
	case path == "":
		return key
	default:
		return path + "." + key
	}
}

func indexPath(path string, index int) string {
	return path + "[" + strconv.Itoa(index) + "]"
}

// mismatch says what the node accepts and what it got instead.
func mismatch(n *node, value any) string {
	got := describe(value)
	// Text in the place of a mapping or list is often cloud-init data that lost a level of indentation.
	if _, isText := value.(string); isText && (n.is(typeObject) || n.is(typeArray)) {
		got = "text"
	}
	return fmt.Sprintf("must be %s, not %s", acceptedForm(n), got)
}

func acceptedForm(n *node) string {
	switch {
	case n.Form == formSize:
		return sizeForm
	case n.Form == formQuantity:
		return quantityForm
	case n.Form == formIntOrString:
		return "a whole number or text"
	case n.Form == formUserData, n.Form == formNetworkData:
		return "text or a mapping"
	case n.Form == formMAC:
		return `a MAC address in quotes, such as "02:00:00:12:34:56"`
	case n.is(typeBoolean):
		return "true or false"
	case n.is(typeInteger):
		return integerForm(n)
	case n.is(typeArray):
		return "a list"
	case n.is(typeObject):
		return mappingForm(n)
	default:
		return "text"
	}
}

// integerForm leaves out the limits of Go's integer types, which only distract.
func integerForm(n *node) string {
	switch {
	case n.Minimum == nil || *n.Minimum == math.MinInt32:
		return "a whole number"
	case n.Maximum == nil || *n.Maximum >= math.MaxInt32:
		return fmt.Sprintf("a whole number of %d or more", *n.Minimum)
	default:
		return fmt.Sprintf("a whole number from %d to %d", *n.Minimum, *n.Maximum)
	}
}

func mappingForm(n *node) string {
	const mostKeysListed = 4
	switch {
	case n.Values != nil || len(n.Properties) > mostKeysListed:
		return "a mapping"
	case len(n.Properties) == 0:
		return "an empty mapping, written {}"
	default:
		return "a mapping (keys: " + strings.Join(slices.Sorted(maps.Keys(n.Properties)), ", ") + ")"
	}
}

// describe quotes only short text on one line: anything longer may be a document with secrets in it.
func describe(value any) string {
	const longestQuoted = 40
	switch value := value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return "a mapping"
	case []any:
		return "a list"
	case string:
		if len(value) > longestQuoted || strings.ContainsAny(value, "\n#{") || strings.Contains(value, ": ") {
			return "this text"
		}
		return strconv.Quote(value)
	case float64:
		return formatFloat(value)
	case bool, int64:
		return fmt.Sprint(value)
	default:
		return fmt.Sprintf("a value of type %T", value)
	}
}
