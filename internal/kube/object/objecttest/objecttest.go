// Package objecttest makes objects for tests.
package objecttest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"virtgo.kubevirt/internal/kube/object"
)

// Parse reads an object from YAML, with numbers as the client decodes them. Empty text gives a missing object.
func Parse(t testing.TB, text string) object.Object {
	t.Helper()
	encoded, err := yaml.YAMLToJSONStrict([]byte(text))
	require.NoError(t, err)
	var parsed map[string]any
	require.NoError(t, json.Unmarshal(encoded, &parsed))
	return parsed
}
