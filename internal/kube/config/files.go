package config

import (
	"errors"
	"io/fs"
	"strings"

	"virtgo.kubevirt/internal/textfile"
)

// readFile leaves the path out of its errors, for the caller to add with showPath.
func readFile(path string) ([]byte, error) {
	content, err := textfile.Read(textfile.ExpandHome(path))
	return content, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// showPath keeps a key or a kubeconfig that was given in place of its path out of messages.
func showPath(path string) string {
	if isNotPath(path) {
		return "<not shown: it looks like a file's content, where its path is needed>"
	}
	return path
}

func isNotPath(value string) bool {
	const (
		longestLikelyPath = 400
		encodedPEMStart   = "LS0tLS1CRUdJTi"
	)
	return len(value) > longestLikelyPath || strings.Contains(strings.TrimSpace(value), "\n") ||
		strings.Contains(value, "-----BEGIN") || strings.HasPrefix(value, encodedPEMStart)
}
