package redact

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// Mask stands in for a secret value.
const Mask = "VALUE_MASKED_BY_VIRTGO"

const (
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// shortestSecret keeps values such as "1" from blotting out parts of ordinary words.
	shortestSecret = 4
	// longestEncodedMask spares the decoding of large values.
	longestEncodedMask = 100
)

// eachSecret visits every secret value in o. The path names list items by their
// name where they have one, so it is the same in two states of an object.
func (r Rules) eachSecret(o object.Object, visit func(path string, holder map[string]any, key string)) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				for _, secretKey := range r.secretKeys(v, key) {
					visit(path+key+"."+secretKey, inner.(map[string]any), secretKey)
				}
				walk(path+key+".", inner)
			}
		case []any:
			for i, item := range v {
				fields, _ := item.(map[string]any)
				name, named := fields["name"].(string)
				if !named {
					name = strconv.Itoa(i)
				}
				walk(fmt.Sprintf("%s[%s].", strings.TrimSuffix(path, "."), name), item)
			}
		}
	}
	walk("", map[string]any(o))

	if copied := o.Annotation(lastApplied); copied != "" && o.Kind() == "Secret" && !r.copiesSecrets(copied) {
		visit("metadata.annotations."+lastApplied, o.Map("metadata", "annotations"), lastApplied)
	}
}

// copiesSecrets judges the copy of a whole manifest that kubectl keeps in an annotation.
func (r Rules) copiesSecrets(copied string) bool {
	for _, keys := range r.SecretKeys {
		if slices.ContainsFunc(keys, func(key string) bool { return strings.Contains(copied, key) }) {
			return true
		}
	}
	return strings.Contains(copied, `"kind":"Secret"`)
}

// secretKeys returns the keys of the map parent[key] whose values are secret.
func (r Rules) secretKeys(parent map[string]any, key string) []string {
	holder, _ := parent[key].(map[string]any)
	keys := slices.Clone(r.SecretKeys[key])
	switch key {
	case "annotations":
		if copied, _ := holder[lastApplied].(string); r.copiesSecrets(copied) {
			keys = append(keys, lastApplied)
		}
	case "data", "stringData":
		if parent["kind"] == "Secret" {
			for name := range holder {
				keys = append(keys, name)
			}
		}
	}
	return slices.DeleteFunc(keys, func(name string) bool { return holder[name] == nil })
}

// replaceSecrets replaces each secret in o, in place, by what mask makes of it.
func (r Rules) replaceSecrets(o object.Object, mask func(path, value string) string) {
	r.eachSecret(o, func(path string, holder map[string]any, key string) {
		holder[key] = mask(path, fmt.Sprint(holder[key]))
	})
}

func (r Rules) secretsByPath(o object.Object) map[string]string {
	found := map[string]string{}
	r.eachSecret(o, func(path string, holder map[string]any, key string) { found[path] = fmt.Sprint(holder[key]) })
	return found
}

// maskPair masks copies of two states of an object, such that a diff still shows which secrets changed.
func (r Rules) maskPair(before, after object.Object) (maskedBefore, maskedAfter object.Object) {
	against := func(side, other object.Object, mark string) object.Object {
		otherSecrets := r.secretsByPath(other)
		side = side.Clone()
		r.replaceSecrets(side, func(path, value string) string {
			if otherValue, both := otherSecrets[path]; both && otherValue != value {
				return Mask + mark
			}
			return Mask
		})
		return side
	}
	return against(before, after, " (before)"), against(after, before, " (after)")
}

// Secrets returns the secret values in o, to be kept out of messages, in each form that
// a server may quote: as they are, in and out of base64, and line by line.
func (r Rules) Secrets(o object.Object) []string {
	var secrets []string
	for _, value := range r.secretsByPath(o) {
		decoded := decodeBase64(value)
		secrets = append(secrets, slices.Concat([]string{value, decoded}, tellingLines(value), tellingLines(decoded))...)
		if len(value) >= shortestSecret {
			secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(value)))
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}

// tellingLines returns the first lines of a longer text, but for comments, bare keys and short ones, which any message may hold.
func tellingLines(text string) []string {
	const shortestLine, mostLines = 12, 100
	if !strings.Contains(text, "\n") {
		return nil
	}
	var lines []string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestLine && !strings.HasPrefix(line, "#") && !strings.HasSuffix(line, ":") {
			lines = append(lines, line)
		}
		if len(lines) == mostLines {
			break
		}
	}
	return lines
}

// RefuseMasked fails when o holds a mask in place of a secret, as it does when
// a task's result is written back.
func (r Rules) RefuseMasked(o object.Object) error {
	var paths []string
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				walk(path+"."+key, inner)
			}
		case []any:
			for i, item := range v {
				walk(path+"["+strconv.Itoa(i)+"]", item)
			}
		case string:
			if r.isMasked(v) || len(v) < longestEncodedMask && r.isMasked(decodeBase64(v)) {
				paths = append(paths, path[1:])
			}
		}
	}
	walk("", map[string]any(o))
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	return fmt.Errorf("%s holds the mask from an earlier result, not the real value; "+
		"read the object with an info module or with mask_secrets: false", strings.Join(paths, ", "))
}

func (r Rules) isMasked(value string) bool {
	return strings.Contains(value, Mask) || slices.ContainsFunc(r.OtherMasks, func(mask string) bool { return strings.Contains(value, mask) })
}

func decodeBase64(value string) string {
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return ""
	}
	return string(decoded)
}
