package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestFaultsANameThatWouldAlterAURLSendsNothing(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	for module, args := range everyTask(h) {
		t.Run(module, func(t *testing.T) {
			h := h.For(t)
			proxy := h.Proxy()
			for _, option := range []string{"name", "vm", "vms", "namespace"} {
				if args[option] == nil && option != "namespace" {
					continue
				}
				for _, name := range []string{"../x", "a?b"} {
					h.Run(module, overlaid(args, harness.Args{option: name}), harness.Through(proxy)).Failed(name).Equal("changed", false)
					assert.Empty(t, proxy.Requests().Lines(), "%s: %s", option, name)
					proxy.Forget()
				}
			}
		})
	}
}

func TestFaultsOversizedArgumentsAreRefused(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	proxy := h.Proxy()
	const head = `{"_virtgo_module": "kubevirt_resource", "definition": `
	deep := h.WriteFile("deep.json", head+strings.Repeat("[", 100)+strings.Repeat("]", 100)+"}")
	large := h.WriteFile("large.json", head)
	require.NoError(t, os.Truncate(large, 64<<20+1))

	for file, want := range map[string]string{deep: "deeper than 100", large: "larger than 64 MB"} {
		assert.True(t, h.Command([]string{harness.Executable(t), file}, harness.Through(proxy)).Failed(want).JSON().Bool("failed"))
	}
	assert.Empty(t, proxy.Requests())
}
