package schema

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"virtgo.kubevirt/internal/kube/object"
)

// Validate checks a typed, complete object, as it is about to be stored, and returns Problems with paths from the
// object's root. It finds missing fields, fields that exclude each other, and wrong types, ranges and formats. It
// accepts unknown fields and kinds and any value of an enumeration, which only the cluster can judge. A null counts as
// a field that was not given.
func Validate(object map[string]any) error {
	root := definition(string(KindOf(object)))
	if root == nil {
		return nil
	}
	given := rewriter{}.value(root, object)
	compiled, err := compile(excerpt(root, []any{given}))
	if err != nil {
		return fmt.Errorf("compiling the KubeVirt schema: %w", err)
	}
	err = compiled.Validate(given)
	failure, isFailure := errors.AsType[*jsonschema.ValidationError](err)
	if !isFailure {
		return err
	}
	problems := explain(root, given, failure)
	slices.SortFunc(problems, func(a, b Problem) int { return strings.Compare(a.String(), b.String()) })
	return slices.Compact(problems)
}

// excerpt returns the part of a schema that applies to these values, with references inlined. Compiling all that a
// VirtualMachine refers to would take longer than the rest of the task.
func excerpt(n *node, values []any) map[string]any {
	n = n.resolved()
	keywords := map[string]any{}
	if n.Type != nil {
		keywords["type"] = n.Type
	}
	if n.Format != "" {
		keywords["format"] = n.Format
	}
	if n.Minimum != nil {
		keywords["minimum"] = *n.Minimum
	}
	if n.Maximum != nil {
		keywords["maximum"] = *n.Maximum
	}
	if n.Required != nil {
		keywords["required"] = n.Required
	}

	var items []any
	fields := map[string][]any{}
	for _, value := range values {
		switch value := value.(type) {
		case []any:
			items = append(items, value...)
		case map[string]any:
			for key, field := range value {
				fields[key] = append(fields[key], field)
			}
		}
	}
	if n.Items != nil {
		keywords["items"] = excerpt(n.Items, items)
	}
	if n.Values != nil {
		// The schema's open mappings all hold scalars.
		keywords["additionalProperties"] = excerpt(n.Values, nil)
	}
	properties := map[string]any{}
	for key, given := range fields {
		if field := n.Properties[key]; field != nil {
			properties[key] = excerpt(field, given)
		}
	}
	if len(properties) > 0 {
		keywords["properties"] = properties
	}
	if pairs := exclusivePairs(n, fields); pairs != nil {
		keywords["not"] = map[string]any{"type": typeObject, "anyOf": pairs}
	}
	return keywords
}

func exclusivePairs(n *node, fields map[string][]any) []any {
	var pairs []any
	for _, group := range n.OneOfs {
		members := enforcedMembers(group, fields)
		for i, first := range members {
			for _, second := range members[i+1:] {
				pairs = append(pairs, map[string]any{"required": []string{first, second}})
			}
		}
	}
	return pairs
}

func enforcedMembers[T any](group oneOf, mapping map[string]T) []string {
	var members []string
	for _, field := range group.Fields {
		if _, given := mapping[field]; given && group.Enforced {
			members = append(members, field)
		}
	}
	return members
}

// compiledExcerpts maps the text of an excerpt to its compilation. Objects of one shape share an entry.
var compiledExcerpts sync.Map

func compile(keywords map[string]any) (*jsonschema.Schema, error) {
	encoded, err := json.Marshal(keywords)
	if err != nil {
		return nil, err
	}
	text := string(encoded)
	once, _ := compiledExcerpts.LoadOrStore(text, sync.OnceValues(func() (*jsonschema.Schema, error) {
		return compileText(text)
	}))
	return once.(func() (*jsonschema.Schema, error))()
}

func compileText(text string) (*jsonschema.Schema, error) {
	const location = "urn:kubevirt"
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft7
	compiler.Formats["quantity"] = textFormat(func(text string) bool {
		_, ok := object.ParseQuantity(text)
		return ok
	})
	compiler.Formats["mac"] = textFormat(func(text string) bool {
		_, err := net.ParseMAC(text)
		return err == nil
	})
	compiler.Formats["base64"] = textFormat(func(text string) bool {
		_, err := base64.StdEncoding.DecodeString(text)
		return err == nil
	})
	if err := compiler.AddResource(location, strings.NewReader(text)); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

func textFormat(valid func(string) bool) func(any) bool {
	return func(value any) bool {
		text, isText := value.(string)
		return !isText || valid(text)
	}
}

// explain words the library's findings anew, since its own messages quote values.
func explain(root *node, object any, failure *jsonschema.ValidationError) Problems {
	var problems Problems
	for _, cause := range failure.Causes {
		problems = append(problems, explain(root, object, cause)...)
	}
	if len(failure.Causes) > 0 {
		return problems
	}

	n, value, at := locate(root, object, failure.InstanceLocation)
	mapping, _ := value.(map[string]any)
	switch keyword := path.Base(failure.KeywordLocation); {
	case keyword == "required":
		for _, field := range n.Required {
			if _, given := mapping[field]; !given {
				problems = append(problems, Problem{keyPath(at, field), "is required"})
			}
		}
	case keyword == "not":
		for _, group := range n.OneOfs {
			if members := enforcedMembers(group, mapping); len(members) > 1 {
				problems = append(problems, Problem{at, "has " + strings.Join(members, " and ") +
					", which exclude each other: keep one, and remove the rest or set it to null"})
			}
		}
	case keyword == "minimum", keyword == "maximum":
		if whole, ok := toInteger(value); ok {
			return Problems{{at, rangeFault(n, whole)}}
		}
		return Problems{{at, mismatch(n, value)}}
	case n.Format == "base64":
		return Problems{{at, "must be text in base64: apply the b64encode filter, or give the text in the field without Base64 in its name"}}
	case n.Form == formUserData, n.Form == formNetworkData:
		return Problems{{at, "must be text"}}
	default:
		return Problems{{at, mismatch(n, value)}}
	}
	return problems
}

// locate follows a JSON pointer, as the library escapes it, through the schema and the value.
func locate(n *node, value any, pointer string) (*node, any, string) {
	var at string
	for _, token := range strings.Split(pointer, "/")[1:] {
		switch parent := value.(type) {
		case []any:
			index, _ := strconv.Atoi(token)
			n, value, at = n.element(), parent[index], indexPath(at, index)
		case map[string]any:
			key, _ := url.PathUnescape(token)
			key = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
			n, value, at = n.field(key).resolved(), parent[key], keyPath(at, key)
		}
	}
	return n, value, at
}
