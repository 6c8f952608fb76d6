package cdisim

import (
	"bytes"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
)

// largestKept bounds the uploads whose bytes an export gives back.
const largestKept = 4 << 20

// keepIfSmall records an upload's bytes as they are read.
func (s *simulator) keepIfSmall(r *http.Request, claim *corev1.PersistentVolumeClaim) {
	if r.ContentLength <= 0 || r.ContentLength > largestKept {
		return
	}
	kept := &bytes.Buffer{}
	s.contents.Store(claim.UID, kept)
	r.Body = io.NopCloser(io.TeeReader(r.Body, kept))
}
