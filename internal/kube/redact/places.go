package redact

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

const (
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// rancherApplied is a compressed copy of the manifest, which may hold anything.
	rancherApplied = "objectset.rio.cattle.io/applied"
)

// secrecy is how much of a value is secret.
type secrecy int

const (
	public secrecy = iota
	// credentials are parts of a URL or of a list of headers.
	credentials
	// quoted is a message of the cluster, which may quote a URL or the object's other secrets.
	quoted
	whole
	// copied is a copy of a manifest that has secrets.
	copied
)

// place is a value in an object that is secret, or may hold secrets.
type place struct {
	// path names list items by their name where they have one, so it is the same in two states of an object.
	path    string
	holder  map[string]any
	key     string
	secrecy secrecy
}

func (p place) value() any { return p.holder[p.key] }

// credentials returns the secret parts of a value that is not secret as a whole.
func (p place) credentials() []string {
	if text, isText := p.value().(string); isText && p.secrecy == credentials && !strings.Contains(text, "://") {
		return secretHeaders(text)
	}
	return credentialsAt(p.key, p.value())
}

// places finds them at any depth, since pools, templates, snapshots and revisions hold whole VMs.
func (r Rules) places(o object.Object) (found []place) {
	var path []string
	var walk func(parent map[string]any, name string, value any)
	walk = func(parent map[string]any, name string, value any) {
		path = append(path, name)
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				if secrecy := r.secrecyOf(o, parent, name, key, inner); secrecy != public {
					found = append(found, place{strings.Join(append(path[1:], key), "."), v, key, secrecy})
				} else {
					walk(v, key, inner)
				}
			}
		case []any:
			for i, item := range v {
				fields, _ := item.(map[string]any)
				name, named := fields["name"].(string)
				if !named {
					name = strconv.Itoa(i)
				}
				walk(nil, "["+name+"]", item)
			}
		}
		path = path[:len(path)-1]
	}
	walk(nil, "", map[string]any(o))
	return found
}

// secrecyOf judges the value of a key in the mapping parent[holder], which is somewhere in o.
func (r Rules) secrecyOf(o object.Object, parent map[string]any, holder, key string, value any) secrecy {
	text, isText := value.(string)
	switch {
	case value == nil:
		return public
	case (holder == "data" || holder == "stringData") && parent["kind"] == "Secret",
		slices.ContainsFunc(r.SecretKeys[holder], func(secret string) bool { return strings.EqualFold(secret, key) }):
		return whole
	case slices.Contains(r.CredentialKeys[holder], key),
		key == "value" && slices.ContainsFunc(r.CredentialVariables, func(prefix string) bool { return strings.HasPrefix(holder, "["+prefix) }):
		return credentials
	case holder == "annotations" && (key == lastApplied && o.Kind() == "Secret" || r.copiesSecrets(key, text)):
		return copied
	case isText && strings.HasSuffix(key, "message"):
		return quoted
	default:
		return public
	}
}

// copiesSecrets judges an annotation in which a tool may keep a copy of the whole manifest, as kubectl does.
func (r Rules) copiesSecrets(key, text string) bool {
	if key == rancherApplied {
		return true
	}
	if !strings.HasPrefix(text, "{") {
		return false
	}
	// By looks, since a tool may copy only a part.
	for _, keys := range r.SecretKeys {
		if slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(text, `"`+key+`"`) }) {
			return true
		}
	}
	// An inventory asks this of thousands of copies, so few are parsed.
	if !strings.Contains(text, "://") && !strings.Contains(text, `"Secret"`) {
		return false
	}
	manifest := parseCopy(text)
	return manifest.Kind() == "Secret" || len(r.Secrets(manifest)) > 0
}

// parseCopy is nil for what is not JSON.
func parseCopy(value any) (manifest object.Object) {
	text, _ := value.(string)
	_ = json.Unmarshal([]byte(text), &manifest)
	return manifest
}

// SecretAnnotation tells whether an annotation is a secret or holds one.
func (r Rules) SecretAnnotation(key, value string) bool {
	secrecy := r.secrecyOf(nil, nil, "annotations", key, value)
	return secrecy >= whole || secrecy != public && len(credentialsAt(key, value)) > 0
}
