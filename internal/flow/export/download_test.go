package export

import (
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/exports"
	"virtgo.kubevirt/tests/tasktest"
)

func TestAnAnswerThatIsNotTheDiskIsRefused(t *testing.T) {
	var short bytes.Buffer
	packer := gzip.NewWriter(&short)
	_, _ = packer.Write([]byte("half"))
	require.NoError(t, packer.Close())

	for _, c := range []struct {
		format exports.Format
		answer http.HandlerFunc
		want   string
	}{
		{exports.Raw, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("<html>Sign in")) }, "200 OK: an HTML page"},
		{exports.Raw, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", http.StatusFound) }, "302 Found"},
		{exports.Raw, func(w http.ResponseWriter, _ *http.Request) { w.(http.Flusher).Flush() }, "does not say how large"},
		{exports.Raw, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Range", "bytes 5-7/8")
			w.WriteHeader(http.StatusPartialContent)
		}, `sent "bytes 5-7/8"`},
		{exports.Gzip, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodHead {
				w.Header().Set("Content-Length", "8")
				return
			}
			_, _ = w.Write(short.Bytes())
		}, "does not hold the disk's 8 bytes"},
	} {
		web := httptest.NewServer(c.answer)
		t.Cleanup(web.Close)
		file, err := openPartial(filepath.Join(t.TempDir(), "disk.img"))
		require.NoError(t, err)
		j := &job{Task: tasktest.Serve(t).Open(false, false), opts: Options{Format: c.format}, out: &Result{}, file: file}
		link := exports.Link{URLs: map[exports.Format]string{exports.Raw: web.URL, exports.Gzip: web.URL}}
		assert.ErrorContains(t, j.fetch(t.Context(), &connection{link: link, transport: &http.Transport{}}, server{}, func() {}), c.want)
		require.NoError(t, file.Close())
	}
}

func TestADownloadShowsProgress(t *testing.T) {
	file, err := openPartial(filepath.Join(t.TempDir(), "disk.img"))
	require.NoError(t, err)
	defer file.Close()
	var lines []string
	whole := task.Task{Writer: apply.Writer{Changes: &apply.ChangeSet{}}, Waiting: wait.Options{Progress: true}}
	j := &job{Task: whole.Part(func(line string) { lines = append(lines, line) }), out: &Result{}, file: file}
	require.NoError(t, j.receive(bytes.NewReader(make([]byte, 4*chunkSize)), 4*chunkSize, func() {}))
	require.NotEmpty(t, lines)
	assert.Contains(t, lines[0], "of 1 MiB (25%)")
}
