package resource

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
)

// encodeSecret moves a Secret's stringData into its data, as the server would, so that it can be
// compared with the stored one. Its messages name keys and never quote values.
func encodeSecret(secret object.Object, warn func(string)) error {
	for _, field := range []string{"data", "stringData"} {
		if secret[field] != nil && secret.Map(field) == nil {
			return fmt.Errorf("%s must be a mapping", field)
		}
	}
	data, texts := secret.Map("data"), secret.Map("stringData")
	for _, key := range slices.Sorted(maps.Keys(data)) {
		encoded, isText := data[key].(string)
		if _, err := base64.StdEncoding.DecodeString(encoded); err != nil || !isText && data[key] != nil {
			return fmt.Errorf("data[%q] is not base64; put plain text under stringData", key)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		switch value := texts[key].(type) {
		case nil:
			secret.Set(nil, "data", key)
			continue
		case map[string]any, []any:
			return fmt.Errorf("stringData[%q] must be text; pass a mapping or list through to_yaml, or to_json and string", key)
		case string:
		default:
			warn(fmt.Sprintf("stringData[%q] was read as a %s; put it in quotes, since YAML reads 0123 as 83 and yes as true", key, scalarName(value)))
		}
		secret.Set(base64.StdEncoding.EncodeToString(fmt.Append(nil, texts[key])), "data", key)
	}
	delete(secret, "stringData")
	return nil
}

func scalarName(value any) string {
	if _, isBool := value.(bool); isBool {
		return "boolean"
	}
	return "number"
}
