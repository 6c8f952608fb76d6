package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEmbeddedSchemasAreCurrent(t *testing.T) {
	t.Parallel()
	for file, generate := range generators() {
		want, err := generate()
		require.NoError(t, err)
		got, err := os.ReadFile(filepath.Join("..", file))
		require.NoError(t, err)
		require.Equal(t, string(want), string(got), "%s is stale: run go generate ./internal/schema", file)
	}
}

func TestRulesMustNameExistingFields(t *testing.T) {
	t.Parallel()
	require.ErrorContains(t, applyRules(definitions{}), "Bootloader.efi, which does not exist")
}
