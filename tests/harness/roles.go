package harness

import (
	"strings"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// LeastPrivileged creates a service account with exactly the rights that the
// manual gives for a module in docs/roles: those of a Role in the test's
// namespace, and those of a ClusterRole everywhere.
func (h *Harness) LeastPrivileged(module string) *Account {
	h.t.Helper()
	text := ReadFile(h.t, Repository(h.t, "docs", "roles", module+".yml"))

	rules := map[string][]Rule{}
	for document := range strings.SplitSeq(text, "\n---\n") {
		var role struct {
			Kind  string `json:"kind"`
			Rules []Rule `json:"rules"`
		}
		require.NoError(h.t, yaml.Unmarshal([]byte(document), &role))
		rules[role.Kind] = append(rules[role.Kind], role.Rules...)
	}
	account := h.ServiceAccount(rules["Role"]...)
	if len(rules["ClusterRole"]) > 0 {
		account.Grant("", rules["ClusterRole"]...)
	}
	return account
}
