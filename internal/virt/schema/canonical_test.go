package schema

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/json"
	kubevirtv1 "kubevirt.io/api/core/v1"
)

func TestCanonical(t *testing.T) {
	t.Parallel()
	const given = `hostname: "", nodeSelector: {}, serviceAccountName: "", subdomain: null, terminationGracePeriodSeconds: 0,
  domain: {memory: {guest: 1.5Gi, maxGuest: 2147483648}, cpu: {cores: 0, threads: two}, features: {}, future: {on1: false},
  devices: {autoattachGraphicsDevice: false, inputs: [], disks: [{name: a, disk: {readonly: false}, newer: 0}]}}`
	want := vmWith(t, `serviceAccountName: "", terminationGracePeriodSeconds: 0,
  domain: {memory: {guest: 1536Mi, maxGuest: "2147483648"}, cpu: {threads: two}, features: {acpi: {}}, future: {on1: false},
  resources: {}, devices: {autoattachGraphicsDevice: false, disks: [{name: a, disk: {}, newer: 0}]}}`)
	want["spec"].(map[string]any)["template"].(map[string]any)["metadata"] = map[string]any{}

	vm := vmWith(t, given)
	assert.Equal(t, want, Canonical(vm))
	assert.Equal(t, vmWith(t, given), vm, "the input changed")
}

func pick(random *rand.Rand, values ...any) any { return values[random.IntN(len(values))] }

// randomValue makes a value of the permission type, often an empty one.
func randomValue(random *rand.Rand, n *node) any {
	switch n = n.resolved(); {
	case n.Form == formQuantity, n.Form == formSize:
		return pick(random, "0", "1024Mi", "1.2Gi", "2000000k", "12e6", "+1Gi", int64(1<<31))
	case n.Form == formIntOrString:
		return pick(random, int64(0), int64(22), "", "ssh")
	case n.Form == formIP, n.Form == formCIDR:
		return pick(random, "", "010.0.0.1", "FD00:0::1", "010.0.2.1/24", "nonsense")
	case n.is(typeString):
		return pick(random, "", "text")
	case n.is(typeBoolean):
		return pick(random, false, true)
	case n.is(typeInteger):
		return pick(random, int64(0), int64(3))
	case n.is(typeArray):
		list := []any{}
		for range random.IntN(3) {
			list = append(list, randomValue(random, n.Items))
		}
		return list
	case n.Values != nil && random.IntN(2) == 0:
		return map[string]any{"memory": randomValue(random, n.Values)}
	}
	mapping := map[string]any{}
	// The server sets the fields of metadata that hold times.
	serverSet := []string{"creationTimestamp", "deletionTimestamp", "managedFields", "status"}
	for _, key := range slices.Sorted(maps.Keys(n.Properties)) {
		switch chance := random.IntN(10); {
		case slices.Contains(serverSet, key):
		case chance < 6 || key == "template" || key == "spec":
			mapping[key] = randomValue(random, n.Properties[key])
		case chance == 6:
			mapping[key] = nil
		}
	}
	return mapping
}

// pruneNulls does what the API server does to the webhook's answer.
func pruneNulls(value any) {
	switch value := value.(type) {
	case map[string]any:
		maps.DeleteFunc(value, func(_ string, field any) bool { return field == nil })
		for _, field := range value {
			pruneNulls(field)
		}
	case []any:
		for _, item := range value {
			pruneNulls(item)
		}
	}
}

func TestCanonicalEqualsRoundTripThroughGoTypes(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(3, 4))
	for range 400 {
		vm := map[string]any{"spec": randomValue(random, definition("VirtualMachineSpec"))}
		sent, err := json.Marshal(vm["spec"])
		require.NoError(t, err)
		var typed kubevirtv1.VirtualMachineSpec
		require.NoError(t, json.Unmarshal(sent, &typed))
		stored, err := json.Marshal(&typed)
		require.NoError(t, err)
		var want map[string]any
		require.NoError(t, json.Unmarshal(stored, &want))
		pruneNulls(want)

		got := Canonical(vm)
		require.Equal(t, want, got["spec"])
	}
}
