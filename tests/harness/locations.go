package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// location is something that a make target provides.
type location struct{ variable, fallback, target string }

var (
	executable        = location{"VIRTGO_EXECUTABLE", "build/bin/virtgo_kubevirt", "build"}
	collections       = location{"VIRTGO_COLLECTIONS", "build/collections", "install"}
	sandboxCommand    = location{"VIRTGO_SANDBOX", "build/bin/sandbox", "sandbox-build"}
	sandboxKubeconfig = location{"SANDBOX_KUBECONFIG", ".sandbox/kubeconfig", "sandbox-up"}
)

var root = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the tests must run inside the repository")
})

func (l location) find() (string, error) {
	path := os.Getenv(l.variable)
	if path == "" {
		path = l.fallback
	}
	if !filepath.IsAbs(path) {
		dir, err := root()
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, path)
	}
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is missing: run `make %s`, or set %s", path, l.target, l.variable)
	}
	return path, nil
}

func (l location) must(t testing.TB) string {
	t.Helper()
	path, err := l.find()
	require.NoError(t, err)
	return path
}

// Repository returns the absolute form of a path inside the repository.
func Repository(t testing.TB, path ...string) string {
	t.Helper()
	dir, err := root()
	require.NoError(t, err)
	return filepath.Join(dir, filepath.Join(path...))
}

// ReadFile returns the text of the file whose path has these parts.
func ReadFile(t testing.TB, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

// Executable returns the path of the built executable.
func Executable(t testing.TB) string {
	t.Helper()
	return executable.must(t)
}

// Collections returns the folder that the collection is installed under.
func Collections(t testing.TB) string {
	t.Helper()
	return collections.must(t)
}
