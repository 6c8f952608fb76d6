package view

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/object"
)

// Mask stands in for a secret value.
const Mask = "VALUE_MASKED_BY_VIRTGO"

const (
	ansibleMask = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"
	lastApplied = "kubectl.kubernetes.io/last-applied-configuration"
	// shortestSecret keeps values such as "1" from blotting out parts of ordinary words.
	shortestSecret = 4
)

// eachSecret visits every secret value in o. The path names list items by their
// name where they have one, so it is the same in two states of an object.
func eachSecret(o object.Object, visit func(path string, holder map[string]any, key string)) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, inner := range v {
				for _, secretKey := range secretKeys(v, key) {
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

	// kubectl keeps a copy of the whole manifest, secrets included, in an annotation.
	if copied := o.Annotation(lastApplied); copied != "" && (o.Kind() == "Secret" || strings.Contains(copied, "userData")) {
		visit("metadata.annotations."+lastApplied, o.Map("metadata", "annotations"), lastApplied)
	}
}

// secretKeys returns the keys of the map parent[key] whose values are secret.
func secretKeys(parent map[string]any, key string) []string {
	holder, _ := parent[key].(map[string]any)
	var keys []string
	switch key {
	case "cloudInitNoCloud", "cloudInitConfigDrive", "cloud_init_nocloud":
		keys = []string{"userData", "userDataBase64"}
	case "annotations":
		keys = []string{"cdi.kubevirt.io/storage.clone.token", "cdi.kubevirt.io/storage.extended.clone.token"}
	case "data", "stringData":
		if parent["kind"] == "Secret" {
			for name := range holder {
				keys = append(keys, name)
			}
		}
	}
	return slices.DeleteFunc(keys, func(name string) bool { return holder[name] == nil })
}

// maskSecrets replaces each secret in o, in place, by what mask makes of it.
func maskSecrets(o object.Object, mask func(path, value string) string) {
	eachSecret(o, func(path string, holder map[string]any, key string) {
		holder[key] = mask(path, fmt.Sprint(holder[key]))
	})
}

func secretsByPath(o object.Object) map[string]string {
	found := map[string]string{}
	eachSecret(o, func(path string, holder map[string]any, key string) { found[path] = fmt.Sprint(holder[key]) })
	return found
}

// maskPair masks copies of two states of an object, such that a diff still shows which secrets changed.
func maskPair(before, after object.Object) (maskedBefore, maskedAfter object.Object) {
	against := func(side, other object.Object, mark string) object.Object {
		otherSecrets := secretsByPath(other)
		side = side.Clone()
		maskSecrets(side, func(path, value string) string {
			if otherValue, both := otherSecrets[path]; both && otherValue != value {
				return Mask + mark
			}
			return Mask
		})
		return side
	}
	return against(before, after, " (before)"), against(after, before, " (after)")
}

// Secrets returns the secret values in o, to be kept out of messages. A base64
// value is returned decoded as well.
func Secrets(o object.Object) []string {
	var secrets []string
	for _, value := range secretsByPath(o) {
		secrets = append(secrets, value, decodeBase64(value))
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < shortestSecret })
}

// RefuseMasked fails when o holds a mask in place of a secret, as it does when
// a task's result is written back.
func RefuseMasked(o object.Object) error {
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
			if isMasked(v) || len(v) < 2*len(ansibleMask) && isMasked(decodeBase64(v)) {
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

func isMasked(value string) bool {
	return strings.Contains(value, Mask) || strings.Contains(value, ansibleMask)
}

func decodeBase64(value string) string {
	decoded, err := base64.StdEncoding.DecodeString(value)
	if err != nil {
		return ""
	}
	return string(decoded)
}
