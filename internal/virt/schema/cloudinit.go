package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"virtgo.kubevirt/internal/jsonvalue"
)

const cloudConfigHeader = "#cloud-config\n"

// convertCloudInit never puts any part of the value in a message.
func (t *Typer) convertCloudInit(n *node, path string, value any) any {
	switch value := value.(type) {
	case string:
		t.checkCloudInitText(path, value, n.Form == formUserData)
		return value
	case map[string]any:
		if value["ignition"] == nil {
			value, _ = t.asMeant(path, "", value).(map[string]any)
		}
		text, err := cloudInitText(value, n.Form == formUserData)
		if err == nil {
			return text
		}
		t.fail(path, "holds a value that cannot be written as text")
	case []any:
		t.fail(path, mismatch(n, value))
	default:
		t.fail(path, "must be "+acceptedForm(n))
	}
	return jsonvalue.Copy(value)
}

// hasKnownHeader follows cloud-init (cloudinit/handlers/__init__.py), which ignores case and leading space. It also
// accepts what Ignition and Cloudbase-Init read from the same volumes.
func hasKnownHeader(userData string) bool {
	const searchedForMIME = 4096
	start := strings.TrimSpace(userData)
	if start == "" || strings.HasPrefix(start, "{") && strings.Contains(start, `"ignition"`) {
		return true
	}
	start = strings.ToLower(start[:min(len(start), searchedForMIME)])
	headers := []string{
		"#cloud-config", "#!", "#include", "#cloud-boothook", "#part-handler", "#upstart-job", "## template: jinja",
		"content-type:", "#ps1", "rem cmd", "<powershell>", "<script>",
	}
	return strings.Contains(start, "mime-version:") ||
		slices.ContainsFunc(headers, func(header string) bool { return strings.HasPrefix(start, header) })
}

// cloudInitText gives the same text for the same mapping, or each run would look like a change.
func cloudInitText(mapping map[string]any, isUserData bool) (string, error) {
	var text strings.Builder
	if isUserData {
		if _, isIgnition := mapping["ignition"].(map[string]any); isIgnition {
			// Ignition reads JSON only, and cloud-config has no such key.
			encoded, err := json.Marshal(mapping)
			return string(encoded), err
		}
		text.WriteString(cloudConfigHeader)
	}
	root, err := yamlNode(mapping)
	if err != nil {
		return "", err
	}
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = errors.Join(encoder.Encode(root), encoder.Close())
	return text.String(), err
}

// yamlNode chooses the style of each scalar, since the library writes YAML 1.2 and cloud-init reads 1.1.
func yamlNode(value any) (*yaml.Node, error) {
	var children []any
	collection := &yaml.Node{Kind: yaml.SequenceNode}
	switch value := plain(value).(type) {
	case []any:
		children = value
	case map[string]any:
		collection.Kind = yaml.MappingNode
		for _, key := range slices.Sorted(maps.Keys(value)) {
			children = append(children, key, value[key])
		}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: textStyle(value)}, nil
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}, nil
	case bool, int64:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}, nil
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return nil, errors.New("not a finite number")
		}
		return &yaml.Node{Kind: yaml.ScalarNode, Value: formatFloat(value)}, nil
	default:
		return nil, fmt.Errorf("no YAML form for %T", value)
	}
	for _, child := range children {
		converted, err := yamlNode(child)
		if err != nil {
			return nil, err
		}
		collection.Content = append(collection.Content, converted)
	}
	return collection, nil
}

// textStyle leaves text bare only if it starts with a letter or a slash: then YAML 1.1 can take it for nothing else,
// a few words aside. The encoder adds the quotes that syntax needs.
func textStyle(text string) yaml.Style {
	unusual := func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }
	if text == "" || text[0] == ' ' || text[0] == '\n' || strings.ContainsFunc(text, unusual) {
		return yaml.DoubleQuotedStyle
	}
	if strings.Contains(text, "\n") {
		return yaml.LiteralStyle
	}
	lower := strings.ToLower(text)
	if _, isBoolean := jsonvalue.Bool(lower); isBoolean || lower == "null" || lower[0] != '/' && (lower[0] < 'a' || lower[0] > 'z') {
		return yaml.DoubleQuotedStyle
	}
	return 0
}
