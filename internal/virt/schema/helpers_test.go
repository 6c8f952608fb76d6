package schema

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"
)

const vmiSpec = "spec.template.spec"

func parse(t testing.TB, text string) any {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	var value any
	require.NoError(t, json.Unmarshal(encoded, &value))
	return value
}

// vmWith returns a VirtualMachine around the fields of a VMI spec.
func vmWith(t testing.TB, fields string) map[string]any {
	t.Helper()
	return parse(t, "{apiVersion: kubevirt.io/v1, kind: VirtualMachine, spec: {template: {spec: {"+fields+"}}}}").(map[string]any)
}

func ordinaryVM(t testing.TB) map[string]any {
	t.Helper()
	text, err := os.ReadFile("testdata/vm.yaml")
	require.NoError(t, err)
	return parse(t, string(text)).(map[string]any)
}

func sentences(t *testing.T, err error) []string {
	t.Helper()
	if err == nil {
		return nil
	}
	var problems Problems
	require.ErrorAs(t, err, &problems)
	var all []string
	for _, problem := range problems {
		all = append(all, problem.String())
	}
	return all
}
