// Package manifest turns what people give as a definition into a list of objects.
//
// Objects are map[string]any with int64 and float64 numbers, and share nothing with the input or with each other. They
// need not have a kind or a name, which a module's options may supply. Errors name a line or an item, and never quote
// a value, since it may be a secret.
package manifest

import (
	"errors"
	"fmt"
	"strings"

	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/textfile"
)

// maxDepth is far beyond any real object, and keeps the code that walks objects safe.
const maxDepth = 100

var errTooDeep = fmt.Errorf("mappings and lists are nested more than %d deep", maxDepth)

// Objects returns the objects of a definition, in order: a mapping, YAML or JSON text, or a list of these. A *List
// stands for its items. Null, empty documents and empty lists give no objects and no error.
func Objects(definition any) ([]map[string]any, error) {
	if jsonvalue.Depth(definition) > maxDepth {
		return nil, errTooDeep
	}
	return flatten(jsonvalue.Copy(definition), true)
}

// Parse returns the objects in the bytes of a YAML or JSON file, in an encoding that textfile reads.
func Parse(data []byte) ([]map[string]any, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	// Files that were joined have a byte order mark at the start of each.
	lines := strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")
	documents, err := readDocuments(lines.Replace(string(text)))
	if err != nil {
		return nil, err
	}
	var objects []map[string]any
	for _, document := range documents {
		found, err := flatten(document.value, false)
		if err != nil {
			return nil, atLine(document.line, err)
		}
		objects = append(objects, found...)
	}
	return objects, nil
}

// document is one top-level value of a text.
type document struct {
	value any
	line  int
}

func readDocuments(text string) ([]document, error) {
	if start := strings.TrimSpace(text); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return readYAML(text)
	}
	documents, jsonErr := readJSON(text)
	if !errors.Is(jsonErr, errJSONSyntax) {
		return documents, jsonErr
	}
	// YAML's flow style starts the same way.
	documents, yamlErr := readYAML(text)
	meantAsJSON := strings.HasPrefix(strings.TrimLeft(text, "{[ \t\n"), `"`) && !strings.Contains(text, "\n---")
	if yamlErr != nil && meantAsJSON {
		return nil, jsonErr
	}
	return documents, yamlErr
}

func flatten(value any, parseText bool) ([]map[string]any, error) {
	switch value := value.(type) {
	case nil:
		return nil, nil
	case map[string]any:
		if isList(value) {
			return listItems(value)
		}
		return []map[string]any{value}, nil
	case []any:
		var objects []map[string]any
		for i, item := range value {
			found, err := flatten(item, parseText)
			if err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
			objects = append(objects, found...)
		}
		return objects, nil
	case string:
		if parseText {
			return Parse([]byte(value))
		}
		return nil, errors.New("expected an object (a mapping with apiVersion, kind and metadata), but found plain text, " +
			"such as a file's name in place of its content")
	default:
		return nil, errors.New("expected an object (a mapping with apiVersion, kind and metadata), but found a single value")
	}
}

// isList tells a *List from an object whose kind happens to end that way, such as an AllowList: a list has no name.
func isList(object map[string]any) bool {
	kind, _ := object["kind"].(string)
	metadata, _ := object["metadata"].(map[string]any)
	name, _ := metadata["name"].(string)
	_, hasItems := object["items"]
	return kind == "List" || strings.HasSuffix(kind, "List") && hasItems && name == ""
}

func listItems(list map[string]any) ([]map[string]any, error) {
	items, isSequence := list["items"].([]any)
	if !isSequence && list["items"] != nil {
		return nil, errors.New("the items of a List must be a list")
	}
	objects, err := flatten(items, false)
	listKind, _ := list["kind"].(string)
	if kind := strings.TrimSuffix(listKind, "List"); kind != "" {
		// The API server leaves kind and apiVersion out of the items of its built-in lists.
		for _, object := range objects {
			if object["kind"] == nil {
				object["kind"] = kind
			}
			if object["apiVersion"] == nil && list["apiVersion"] != nil {
				object["apiVersion"] = list["apiVersion"]
			}
		}
	}
	return objects, err
}

func atLine(line int, err error) error {
	return fmt.Errorf("line %d: %w", line, err)
}

func duplicateKey(key string, firstLine int) error {
	if key == "apiVersion" {
		return fmt.Errorf("the key %q is given twice, first on line %d: put a line with --- between objects", key, firstLine)
	}
	return fmt.Errorf("the key %q is given twice, first on line %d", key, firstLine)
}
