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

// Reader reads the manifests of one task, whose YAML aliases share one limit. The zero value is ready.
type Reader struct{ yaml yamlReader }

// Objects returns the objects of a definition, in order: a mapping, YAML or JSON text, or a list of these. A *List
// stands for its items. Null, empty documents and empty lists give no objects and no error.
func Objects(definition any) ([]map[string]any, error) {
	if jsonvalue.Depth(definition) > maxDepth {
		return nil, errTooDeep
	}
	return flatten(jsonvalue.Copy(definition), new(Reader))
}

// Parse returns the objects in the bytes of a YAML or JSON file, in an encoding that textfile reads.
func (r *Reader) Parse(data []byte) ([]map[string]any, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, err
	}
	// Files that were joined have a byte order mark at the start of each.
	lines := strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")
	documents, err := r.readDocuments(lines.Replace(string(text)))
	if err != nil {
		return nil, err
	}
	var objects []map[string]any
	for _, document := range documents {
		found, err := flatten(document.value, nil)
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

func (r *Reader) readDocuments(text string) ([]document, error) {
	var jsonErr error
	if start := strings.TrimSpace(text); strings.HasPrefix(start, "{") || strings.HasPrefix(start, "[") {
		var documents []document
		// YAML's flow style starts the same way.
		if documents, jsonErr = readJSON(text); !errors.Is(jsonErr, errJSONSyntax) {
			return documents, jsonErr
		}
	}
	// The library refuses a %YAML 1.2 directive, which some editors write.
	text = strings.ReplaceAll("\n"+text, "\n%YAML 1.2", "\n%YAML 1.1")[1:]
	documents, failure, err := r.readYAML(text)
	meantAsJSON := jsonErr != nil && strings.HasPrefix(strings.TrimLeft(text, "{[ \t\n"), `"`) && !strings.Contains(text, "\n---")
	switch invalid := failure.reason != ""; {
	case meantAsJSON && (invalid || err != nil):
		return nil, jsonErr
	case invalid:
		return nil, syntaxError(text, failure)
	default:
		return documents, err
	}
}

// flatten refuses text unless it has a reader for it.
func flatten(value any, texts *Reader) ([]map[string]any, error) {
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
			found, err := flatten(item, texts)
			if err != nil {
				return nil, fmt.Errorf("item %d: %w", i+1, err)
			}
			objects = append(objects, found...)
		}
		return objects, nil
	case string:
		if texts != nil {
			return texts.Parse([]byte(value))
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
	objects, err := flatten(items, nil)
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
