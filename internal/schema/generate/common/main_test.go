package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEmbeddedKindsAreCurrent(t *testing.T) {
	t.Parallel()
	want, err := generate()
	require.NoError(t, err)
	got, err := os.ReadFile(filepath.Join("..", "..", outputFile))
	require.NoError(t, err)
	require.Equal(t, string(want), string(got), "%s is stale: run go generate ./internal/schema", outputFile)
}
