package cdisim

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"html"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"virtgo.kubevirt/tests/sandbox/client"
)

const (
	faultCut   = "cut"
	faultCrash = "crash"
)

// refusal is an answer other than 200.
type refusal struct {
	code int
	body string
}

func (s *simulator) proxyHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "OK") })
	for _, path := range []string{"/v1beta1/upload", "/v1beta1/upload-async", "/v1alpha1/upload", "/v1alpha1/upload-async"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			if refused := s.serveUpload(r, strings.HasSuffix(path, "-async")); refused != nil {
				w.Header().Set("Content-Type", "text/plain; charset=utf-8")
				w.WriteHeader(refused.code)
				if _, err := io.WriteString(w, html.EscapeString(refused.body)); err == nil && r.Method == http.MethodPost {
					lingerOn(w, r)
				}
			}
		})
	}
	return mux
}

// lingerOn reads on for a moment after an early answer, so that the client gets it rather than a reset connection.
func lingerOn(w http.ResponseWriter, r *http.Request) {
	controller := http.NewResponseController(w)
	if r.Header.Get("Expect") == "" && controller.SetReadDeadline(time.Now().Add(200*time.Millisecond)) == nil {
		_, _ = io.Copy(io.Discard, r.Body)
	}
}

func (s *simulator) serveUpload(r *http.Request, async bool) *refusal {
	bearer, found := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !found || bearer == "" {
		return &refusal{code: http.StatusBadRequest}
	}
	grant, valid := s.signer.verify(bearer, operationUpload)
	if !valid {
		return &refusal{code: http.StatusUnauthorized}
	}
	claim, server, refused := s.awaitUploadServer(r.Context(), grant)
	switch {
	case refused != nil:
		return refused
	case r.Method == http.MethodHead && async:
		return nil
	case r.Method != http.MethodPost:
		return &refusal{code: http.StatusNotFound}
	case !server.receiving.TryLock():
		return &refusal{code: http.StatusServiceUnavailable}
	}
	release := server.receiving.Unlock
	defer func() { release() }()

	fault, tally := server.admit(bearer, claim.Annotations[UploadFaults])
	if err := s.annotate(r.Context(), claim, tally); err != nil {
		return &refusal{http.StatusInternalServerError, err.Error()}
	}
	if refused := playFault(r, fault); refused != nil {
		return refused
	}
	s.keepIfSmall(r, claim)
	record, refused := receive(r, claim)
	if refused != nil {
		return refused
	}
	outcome := uploadOutcome{crash: fault == faultCrash, record: record, reported: make(chan struct{})}
	select {
	case server.outcomes <- outcome:
	case <-time.After(10 * time.Second):
		return cannedAnswer(http.StatusBadGateway)
	}
	if async {
		release = func() { go func() { <-outcome.reported; server.receiving.Unlock() }() }
		return nil
	}
	if <-outcome.reported; outcome.crash {
		return &refusal{http.StatusInternalServerError, "Saving stream failed: could not convert image to raw"}
	}
	return nil
}

// awaitUploadServer waits for the pod as the real proxy does. A finished populator has no pod, and looks like one not yet ready.
func (s *simulator) awaitUploadServer(ctx context.Context, grant grant) (*corev1.PersistentVolumeClaim, *uploadServer, *refusal) {
	unavailable := func(format string, args ...any) (*corev1.PersistentVolumeClaim, *uploadServer, *refusal) {
		return nil, nil, &refusal{http.StatusServiceUnavailable, fmt.Sprintf(format, args...)}
	}
	for start := time.Now(); ; {
		claim, err := readClaim(ctx, s.live, grant.Namespace, grant.Name)
		switch {
		case apierrors.IsNotFound(err):
			return unavailable("rejecting Upload Request for PVC %s that doesn't exist", grant.Name)
		case err != nil:
			return unavailable("%v", err)
		case verbOf(claim) != verbUpload:
			return unavailable("PVC %s is not an upload target", grant.Name)
		case filled(claim) && !usesPopulator(claim):
			return unavailable("rejecting Upload Request for PVC %s that already finished uploading", grant.Name)
		}
		if server, found := s.uploads.find(client.ObjectKey{Name: string(claim.UID)}); found && claim.Annotations[annPodReady] == yes {
			return claim, server, nil
		}
		if time.Since(start) > durationKnob(claim, UploadPatience, 10*time.Second) || pause(ctx, 100*time.Millisecond) != nil {
			return unavailable("context deadline exceeded")
		}
	}
}

// admit counts an attempt, and returns the fault that it is to meet.
func (u *uploadServer) admit(bearer, faults string) (fault string, tally fields) {
	u.attempts++
	u.bearers[bearer] = true
	if faults != u.faults {
		u.faults, u.faultsMet = faults, 0
	}
	if list := strings.Fields(strings.ReplaceAll(faults, ",", " ")); u.faultsMet < len(list) {
		fault = list[u.faultsMet]
		u.faultsMet++
	}
	return fault, fields{UploadAttempts: strconv.Itoa(u.attempts), UploadBearers: strconv.Itoa(len(u.bearers))}
}

func playFault(r *http.Request, fault string) *refusal {
	if fault == faultCut {
		_, _ = io.CopyN(io.Discard, r.Body, max(r.ContentLength/2, 1))
		panic(http.ErrAbortHandler) // net/http's way to drop a connection.
	}
	if code, err := strconv.Atoi(fault); err == nil && code >= 400 && code < 600 {
		return cannedAnswer(code)
	}
	return nil
}

func cannedAnswer(code int) *refusal {
	return &refusal{code, map[int]string{
		http.StatusInternalServerError: "Saving stream failed: Unable to transfer source data to scratch space: unexpected EOF",
		http.StatusBadGateway:          "error in upload-proxy: http: proxy error: dial tcp: connect: connection refused\n",
	}[code]}
}

// receive reads an image to its end and keeps only its length and checksum. Like CDI, it takes anything unknown for a raw disk.
func receive(r *http.Request, claim *corev1.PersistentVolumeClaim) (fields, *refusal) {
	available := requested(&claim.Spec)
	failed := func(code int, cause string) (fields, *refusal) {
		return nil, &refusal{code, "Saving stream failed: " + cause}
	}
	header := make([]byte, 512)
	if _, err := io.ReadFull(r.Body, header); err != nil {
		return failed(http.StatusInternalServerError, "Unable to obtain information about data source: could not process image header: "+err.Error())
	}
	digest := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, _ = digest.Write(header)
	received, buffer, start := int64(len(header)), make([]byte, 64<<10), time.Now()
	for {
		count, err := r.Body.Read(buffer)
		_, _ = digest.Write(buffer[:count])
		received += int64(count)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return failed(http.StatusInternalServerError, "Unable to transfer source data to scratch space: "+err.Error())
		}
		if behaves(claim, Slow) && r.ContentLength > 0 {
			share := float64(received) / float64(r.ContentLength)
			time.Sleep(time.Until(start.Add(time.Duration(share * float64(durationKnob(claim, Duration, 8*time.Second))))))
		}
	}
	size := received
	if bytes.HasPrefix(header, []byte("QFI\xfb")) {
		size = int64(min(binary.BigEndian.Uint64(header[24:]), math.MaxInt64))
	}
	if size > available {
		return failed(http.StatusBadRequest, "effective image size is larger than the reported available storage: "+tooLarge(size, available))
	}
	return fields{ReceivedBytes: strconv.FormatInt(received, 10), ReceivedCRC32C: fmt.Sprintf("%08x", digest.Sum32())}, nil
}
