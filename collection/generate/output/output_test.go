package output

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheckReportsWhatSyncMends(t *testing.T) {
	t.Parallel()
	root, header := t.TempDir(), "# "+Notice+"\n"
	old := Files{"a/same": []byte(header), "a/stale": []byte(header), "a/orphan": []byte(header), "a/by-hand": []byte("mine\n")}
	require.NoError(t, old.Sync(root, false))

	wanted := Files{"a/same": []byte(header), "a/stale": []byte(header + "new\n"), "b/missing": []byte(header)}
	for range 2 { // A check writes nothing, so the second says the same.
		assert.EqualError(t, wanted.Sync(root, true, "a/*"), "a/stale is out of date: run `make generate`\n"+
			"b/missing is out of date: run `make generate`\na/orphan belongs to no module: run `make generate`")
	}

	require.NoError(t, wanted.Sync(root, false, "a/*"))
	assert.NoError(t, wanted.Sync(root, true, "a/*"))
	assert.NoFileExists(t, filepath.Join(root, "a/orphan"))
	for path, want := range map[string]string{"a/stale": header + "new\n", "a/by-hand": "mine\n"} {
		content, err := os.ReadFile(filepath.Join(root, path))
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
}
