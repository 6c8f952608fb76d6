package upload

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func write(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "disk.img")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func zeros(t *testing.T, size int64) *Image {
	t.Helper()
	path := write(t, "")
	require.NoError(t, os.Truncate(path, size))
	image, err := OpenImage(path)
	require.NoError(t, err)
	t.Cleanup(image.Close)
	return image
}

func TestWhatIsNoImageIsRefused(t *testing.T) {
	t.Parallel()
	padding := strings.Repeat(" ", 600)
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	for path, want := range map[string]string{
		write(t, ""): "it is empty",
		write(t, "\n<!doctype html><p>404"+padding):                      "an HTML page",
		write(t, "\uFEFF<html lang=en>"):                                 "an HTML page",
		write(t, `<?xml version="1.0"?><Error>`+padding):                 "an XML document",
		write(t, "version https://git-lfs.example/spec\n"):               "git lfs pull",
		write(t, "<meta charset=utf-8>"+strings.Repeat("Sign in. ", 99)): "an HTML or XML document",
		write(t, "Not Found"):                                            "only 9 bytes",
		t.TempDir():                                                      "a directory",
		pipe:                                                             "neither a file nor a block device",
		filepath.Join(t.TempDir(), "absent"):                             "no such file",
		"https://example.com/disk.img":                                   "cdi_source",
	} {
		_, err := OpenImage(path)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, path)
	}
}

func TestAFileThatShrinksIsNotSentShort(t *testing.T) {
	t.Parallel()
	image := zeros(t, 4096)
	require.NoError(t, os.Truncate(image.Path, 1000))
	_, err := io.ReadAll(image.reader(func(int64) {}))
	assert.ErrorContains(t, err, "shrank")
	assert.Equal(t, giveUp, (&Error{cause: err}).remedy())
}

func TestChecksums(t *testing.T) {
	t.Parallel()
	// The digests of 512 zero bytes.
	const md5, sha256 = "bf619eac0cdf3f68d496ea9344137e8b", "076a27c79e5ace2a3d47f9dd2e83e4ff6ea8872b3c2218f66c92b89b55f36560"
	image := zeros(t, 512)
	for text, want := range map[string]string{
		"sha256:" + sha256:                    "",
		"SHA-256: " + strings.ToUpper(sha256): "",
		sha256 + "  disk.img\n":               "",
		"md5:" + md5:                          "",
		"md5:" + strings.Repeat("0", 32):      "has the checksum md5:" + md5,
		"sha256:" + md5:                       "64 hexadecimal digits",
		"sha256:https://example.com/SUMS":     "64 hexadecimal digits",
		"crc:1":                               "one of md5",
		" ":                                   "one of md5",
	} {
		checksum, err := ParseChecksum(text)
		if err == nil {
			err = checksum.Verify(t.Context(), image, func(string) {})
		}
		if want == "" {
			assert.NoError(t, err, text)
		} else {
			assert.ErrorContains(t, err, want, text)
		}
	}

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	checksum, err := ParseChecksum(md5)
	require.NoError(t, err)
	assert.ErrorContains(t, checksum.Verify(ended, image, func(string) {}), "interrupted")
}
