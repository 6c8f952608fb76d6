package schema

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
)

// commonKinds describes the kinds beside those of document that manifests often have, for typing and hints only.
//
//go:embed common.schema.json
var commonKinds string

// Manifest is Object, and also knows Kubernetes' common kinds.
func (t *Typer) Manifest(object map[string]any) map[string]any {
	if kind := commonKindOf(object); kind != "" {
		return t.Mapping("", kind, "", object)
	}
	return t.Object("", object)
}

// ManifestHint is Hint for an object of any kind that Manifest knows.
func ManifestHint(object map[string]any, path string) string {
	if kind := KindOf(object); kind != "" {
		return kind.Hint(path)
	}
	keys := strings.Split(strings.TrimPrefix(path, "."), ".")
	for i, key := range keys {
		keys[i], _, _ = strings.Cut(key, "[")
	}
	switch kind := commonKindOf(object); {
	case kind == "":
		return ""
	case lookup(kind, keys) != nil:
		return "other versions have this field, so the cluster runs one that lacks it"
	default:
		return kind.Hint(path)
	}
}

// commonKindOf makes an object's kind known to definition, or returns "" if it is none of commonKinds.
func commonKindOf(object map[string]any) Kind {
	name := fmt.Sprint(object["apiVersion"], "/", object["kind"])
	if _, known := parsedDefinitions.Load(name); !known {
		root := commonDefinitions{}.load(name)
		if root == nil {
			return ""
		}
		parsedDefinitions.Store(name, root)
	}
	return Kind(name)
}

// commonDefinitions holds those that have been parsed for one kind.
type commonDefinitions map[string]*node

// load parses a definition and all that it refers to, or returns nil if there is none of that name.
func (loaded commonDefinitions) load(name string) *node {
	if loaded[name] != nil {
		return loaded[name]
	}
	_, rest, found := strings.Cut(commonKinds, "\n\""+name+"\":")
	if !found {
		return nil
	}
	parsed := new(node)
	if err := json.NewDecoder(strings.NewReader(rest)).Decode(parsed); err != nil {
		panic(fmt.Sprintf("embedded common kinds: definition %s: %v", name, err))
	}
	loaded[name] = parsed
	return loaded.link(parsed)
}

// link puts definitions in place of the references to them. Those that start with # are document's.
func (loaded commonDefinitions) link(n *node) *node {
	switch {
	case n == nil || strings.HasPrefix(n.Ref, "#"):
		return n
	case n.Ref != "":
		return loaded.load(n.Ref)
	}
	n.Items, n.Values = loaded.link(n.Items), loaded.link(n.Values)
	for key, property := range n.Properties {
		n.Properties[key] = loaded.link(property)
	}
	return n
}
