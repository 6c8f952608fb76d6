package manifest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// aliasBudget bounds, roughly in bytes, what the aliases of one text may expand to.
	aliasBudget = 32 << 20
	nodeCost    = 32
)

func readYAML(text string) ([]document, error) {
	// The library refuses a %YAML 1.2 directive, which some editors write.
	text = strings.ReplaceAll("\n"+text, "\n%YAML 1.2", "\n%YAML 1.1")[1:]
	roots, err := parseYAML(text)
	if err != nil {
		return nil, syntaxError(text)
	}
	var reader yamlReader
	documents := make([]document, len(roots))
	for i, root := range roots {
		value, err := reader.value(root, 0)
		if err != nil {
			return nil, err
		}
		documents[i] = document{value, root.Line}
	}
	return documents, nil
}

func parseYAML(text string) ([]*yaml.Node, error) {
	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var parsed yaml.Node
		if err := decoder.Decode(&parsed); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, parsed.Content...)
	}
}

// syntaxError finds the line at fault as the end of the shortest start of the text that fails in the same way. The
// library names the line where the enclosing block began, or none.
func syntaxError(text string) error {
	lines := slices.Collect(strings.Lines(text))
	failure := func(count int) string {
		// With a line in front, the library always names the enclosing block, wherever the text ends.
		if _, err := parseYAML("\n" + strings.Join(lines[:count], "")); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(len(lines))
	line := 1 + sort.Search(len(lines)-1, func(i int) bool { return failure(i+1) == whole })

	reason := strings.TrimPrefix(whole, "yaml: ")
	var blockLine int
	if _, err := fmt.Sscanf(reason, "line %d:", &blockLine); err == nil {
		_, reason, _ = strings.Cut(reason, ": ")
	}
	faulty, previous := lines[line-1], lines[max(0, line-2)]
	indentation := faulty[:len(faulty)-len(strings.TrimLeft(faulty, " \t\u00a0"))]
	switch {
	case strings.HasPrefix(reason, "unknown anchor"):
		// The library quotes the name, which may be a password that begins with a star.
		reason = "an alias names no anchor: put a value that begins with * in quotes"
	case strings.Contains(reason, "exceeded max depth"):
		return atLine(line, errTooDeep)
	case strings.Contains(reason, "unexpected end of stream"), strings.Contains(reason, "unexpected document indicator"):
		line, reason = max(1, blockLine-1), "a quote is not closed"
	case strings.ContainsAny(indentation, "\t\u00a0"):
		reason = "the line is indented with a tab or a no-break space: use spaces"
	case strings.HasPrefix(faulty, "```"):
		reason = "the line is a Markdown code fence: remove it"
	case strings.Contains(previous+faulty, ":\u00a0"):
		reason = "a colon here or on the line before is followed by a no-break space: use a plain space"
	case strings.HasPrefix(strings.TrimSpace(text), "//"), strings.HasPrefix(strings.TrimSpace(previous), "//"):
		reason = "// does not start a comment: remove that line, or use #"
	case strings.Contains(faulty, "{{"), strings.Contains(faulty, "{%"):
		reason += ": " + templateAdvice
	}
	return atLine(line, errors.New("invalid YAML: "+reason))
}

const templateAdvice = "if the text is a Jinja template, it must be rendered first"

// yamlReader builds values from the parser's nodes. The library's own decoding follows YAML 1.2, makes times of dates,
// and quotes values in its errors.
type yamlReader struct {
	// outerAlias is the alias being expanded, if any, and expanded the cost of all expansions so far.
	outerAlias *yaml.Node
	expanded   int
}

func (r *yamlReader) value(node *yaml.Node, depth int) (any, error) {
	if err := r.charge(node); err != nil {
		return nil, err
	}
	switch {
	case node.Kind == yaml.AliasNode:
		if r.outerAlias == nil {
			r.outerAlias = node
			defer func() { r.outerAlias = nil }()
		}
		return r.value(node.Alias, depth)
	case node.Kind == yaml.ScalarNode:
		value, err := scalar(node)
		if err != nil {
			return nil, atLine(node.Line, err)
		}
		return value, nil
	case depth >= maxDepth:
		return nil, atLine(node.Line, errTooDeep)
	case node.Kind == yaml.MappingNode:
		return r.mapping(node, depth+1)
	}
	list := make([]any, len(node.Content))
	for i, item := range node.Content {
		var err error
		if list[i], err = r.value(item, depth+1); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (r *yamlReader) charge(node *yaml.Node) error {
	if r.outerAlias == nil {
		return nil
	}
	if r.expanded += nodeCost + len(node.Value); r.expanded > aliasBudget {
		return atLine(r.outerAlias.Line, errors.New("aliases expand to more than 32 MiB"))
	}
	return nil
}

// mapping keeps keys as they are written, since an object's keys are always text: 8080 and no become "8080" and "no".
func (r *yamlReader) mapping(node *yaml.Node, depth int) (any, error) {
	mapping, lines := map[string]any{}, map[string]int{}
	inherited := map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, line := pair[0], pair[0].Line
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, atLine(line, errors.New("a key must be text, not a mapping or a list: "+templateAdvice))
		}
		if first, seen := lines[key.Value]; seen {
			return nil, atLine(line, duplicateKey(key.Value, first))
		}
		if err := r.charge(key); err != nil {
			return nil, err
		}
		value, err := r.value(pair[1], depth)
		if err != nil {
			return nil, err
		}
		if key.Tag != "!!merge" {
			mapping[key.Value], lines[key.Value] = value, line
		} else if !merge(inherited, value) {
			return nil, atLine(line, errors.New("the merge key << takes a mapping or a list of mappings"))
		}
	}
	for key, value := range inherited {
		if _, own := mapping[key]; !own {
			mapping[key] = value
		}
	}
	return mapping, nil
}

// merge applies the value of a << key. Of a list of mappings, the first to have a key wins.
func merge(target map[string]any, value any) bool {
	sources, isSequence := value.([]any)
	if !isSequence {
		sources = []any{value}
	}
	for _, source := range slices.Backward(sources) {
		mapping, isMapping := source.(map[string]any)
		if !isMapping {
			return false
		}
		maps.Copy(target, mapping)
	}
	return true
}
