package reference

import (
	"bytes"
	"strings"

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

// folded breaks the long sentences of YAML text, since Ansible's sanity tests allow 160 columns.
// Inside a plain or quoted scalar, a line break with more indentation reads as one space.
func folded(text string) string {
	const width = 120
	var out strings.Builder
	for line := range strings.Lines(text) {
		indent := strings.Repeat(" ", len(line)-len(strings.TrimLeft(line, " "))+2)
		for len(line) > width+1 {
			at := strings.LastIndex(line[:width], " ")
			if at <= len(indent)+len("description: ") || line[at-1] == ' ' || line[at+1] == ' ' {
				break
			}
			out.WriteString(line[:at] + "\n")
			line = indent + line[at+1:]
		}
		out.WriteString(line)
	}
	return out.String()
}
