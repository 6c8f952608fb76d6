package reference

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// mapping is a YAML mapping that keeps its order.
type mapping []pair

type pair struct {
	key   string
	value any
}

// with adds a key if the condition holds.
func (m mapping) with(condition bool, key string, value any) mapping {
	if !condition {
		return m
	}
	return append(m, pair{key, value})
}

func (m mapping) MarshalYAML() (any, error) {
	node := &yaml.Node{Kind: yaml.MappingNode}
	for _, pair := range m {
		var key, value yaml.Node
		if err := key.Encode(pair.key); err != nil {
			return nil, err
		}
		if err := value.Encode(pair.value); err != nil {
			return nil, err
		}
		node.Content = append(node.Content, &key, &value)
	}
	return node, nil
}

func (m mapping) text() (string, error) {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(m); err != nil {
		return "", err
	}
	err := encoder.Close()
	return out.String(), err
}
