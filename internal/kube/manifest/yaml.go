package manifest

import (
	"errors"
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"
)

const (
	// aliasBudget bounds, roughly in bytes, what the aliases of all texts of one task may expand to.
	aliasBudget = 32 << 20
	nodeCost    = 32
)

// readYAML leaves it to the caller to word a syntax error, which costs a search for its line.
func (r *Reader) readYAML(text string) ([]document, parseFailure, error) {
	roots, failure := parseYAML(text)
	documents := make([]document, len(roots))
	for i, root := range roots {
		value, err := r.yaml.value(root, 0)
		if err != nil {
			return nil, failure, err
		}
		documents[i] = document{value, lineOf(root)}
	}
	return documents, failure, nil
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
			return nil, atLine(lineOf(node), err)
		}
		return value, nil
	case depth >= maxDepth:
		return nil, atLine(lineOf(node), errTooDeep)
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
		return atLine(lineOf(r.outerAlias), errors.New("aliases expand to more than 32 MiB"))
	}
	return nil
}

// mapping keeps keys as they are written, since an object's keys are always text: 8080 and no become "8080" and "no".
func (r *yamlReader) mapping(node *yaml.Node, depth int) (any, error) {
	mapping, lines := map[string]any{}, map[string]int{}
	inherited := map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, line := pair[0], lineOf(pair[0])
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
