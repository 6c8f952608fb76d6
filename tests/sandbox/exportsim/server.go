package exportsim

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"virtgo.kubevirt/tests/sandbox/client"
)

// Annotations of a claim, each a number of bytes. They are read at each request.
const (
	// Fill makes the disk start with so many bytes of text, in place of an upload.
	Fill = "sandbox.virtgo.kubevirt/export-fill"
	// CutAfter drops the connection when an answer has sent so many.
	CutAfter = "sandbox.virtgo.kubevirt/export-cut-after"
	// HoldAt sends nothing from that offset on, until the client leaves or the pod goes.
	HoldAt = "sandbox.virtgo.kubevirt/export-hold-at"
)

// serving is what one export's pod serves.
type serving struct {
	pod    client.ObjectKey
	uid    types.UID
	claims []string
}

func (s *simulator) alive(ctx context.Context, export *serving) bool {
	var pod corev1.Pod
	return s.GetFresh(ctx, export.pod, &pod) == nil && pod.UID == export.uid && pod.DeletionTimestamp == nil
}

// ServeHTTP is the server of every export. The token tells which one is meant.
func (s *simulator) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, known := s.served.Load(r.Header.Get("x-kubevirt-export-token"))
	if !known {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	export, claim := found.(*serving), &corev1.PersistentVolumeClaim{}
	name, file, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/volumes/"), "/")
	if !s.alive(r.Context(), export) {
		w.WriteHeader(http.StatusServiceUnavailable)
		return
	}
	if !slices.Contains(export.claims, name) || s.Live.Get(r.Context(), client.ObjectKey{Namespace: export.pod.Namespace, Name: name}, claim) != nil {
		http.NotFound(w, r)
		return
	}
	image := s.diskOf(claim)
	image.hold = func() {
		_ = http.NewResponseController(w).Flush() // A client that has left ends the hold.
		for r.Context().Err() == nil && s.alive(r.Context(), export) {
			time.Sleep(recheck)
		}
	}
	content := io.NewSectionReader(image, 0, claim.Spec.Resources.Requests.Storage().Value())
	w.Header().Set("Content-Type", "application/octet-stream")
	switch {
	case file == "disk.img":
		http.ServeContent(largeWrites{w}, r, file, time.Time{}, content)
	case file == "disk.img.gz" && r.Method == http.MethodGet:
		packer, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
		_, _ = io.Copy(packer, content)                     // It fails only when the client has left.
		packer.Close()
	default:
		w.WriteHeader(http.StatusBadRequest)
	}
}

// largeWrites keeps the server from being what a benchmark measures.
type largeWrites struct{ http.ResponseWriter }

func (w largeWrites) ReadFrom(source io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{w.ResponseWriter}, source, make([]byte, 256<<10))
}

// disk is a claim's bytes for one answer: its pattern, repeated up to filled, and then zeros.
type disk struct {
	pattern                        []byte
	filled, cutAfter, holdAt, sent int64
	hold                           func()
}

func (s *simulator) diskOf(claim *corev1.PersistentVolumeClaim) *disk {
	number := func(knob string) int64 {
		value, _ := strconv.ParseInt(claim.Annotations[knob], 10, 64) // Absent is zero.
		return value
	}
	d := &disk{pattern: bytes.Repeat([]byte("a sandbox disk\n"), 1<<12), filled: number(Fill), cutAfter: number(CutAfter), holdAt: number(HoldAt)}
	if upload, found := s.Uploads.Load(claim.UID); found && d.filled == 0 {
		d.pattern = upload.(*bytes.Buffer).Bytes()
		d.filled = int64(len(d.pattern))
	}
	return d
}

func (d *disk) ReadAt(buffer []byte, offset int64) (int, error) {
	held := d.holdAt > 0 && offset >= d.holdAt
	if held {
		d.hold()
	}
	if held || d.cutAfter > 0 && d.sent >= d.cutAfter {
		panic(http.ErrAbortHandler) // net/http's way to drop a connection.
	}
	data := int(min(int64(len(buffer)), max(0, d.filled-offset)))
	for done := 0; done < data; {
		done += copy(buffer[done:data], d.pattern[(offset+int64(done))%int64(len(d.pattern)):])
	}
	clear(buffer[data:])
	d.sent += int64(len(buffer))
	return len(buffer), nil
}

// forward is the kubelet's port-forward over a WebSocket. A message starts with its channel, 0 for
// data and 1 for errors, and the first one of each holds the port. Only an export's pod listens.
func (s *simulator) forward(w http.ResponseWriter, r *http.Request) {
	socket, err := (&websocket.Upgrader{Subprotocols: []string{"v4.channel.k8s.io"}, WriteBufferSize: 64 << 10}).Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	defer socket.Close()
	port, _ := strconv.ParseUint(r.FormValue("port"), 10, 16) // The API server has checked it.
	for channel := range byte(2) {
		_ = socket.WriteMessage(websocket.BinaryMessage, binary.LittleEndian.AppendUint16([]byte{channel}, uint16(port)))
	}
	server, err := new(net.Dialer).DialContext(r.Context(), "tcp", fmt.Sprint("127.0.0.1:", s.port))
	if err == nil {
		defer server.Close()
	}
	if err != nil || port != 8443 || !strings.HasPrefix(r.PathValue("name"), "virt-export-") {
		_ = socket.WriteMessage(websocket.BinaryMessage, fmt.Appendf([]byte{1}, "error forwarding port %d: connection refused", port))
		return
	}
	go func() {
		defer server.Close()
		for _, message, err := socket.ReadMessage(); err == nil; _, message, err = socket.ReadMessage() {
			_, _ = server.Write(bytes.TrimPrefix(message, []byte{0}))
		}
	}()
	message := make([]byte, 1+32<<10)
	for {
		count, err := server.Read(message[1:])
		if err != nil || socket.WriteMessage(websocket.BinaryMessage, message[:1+count]) != nil {
			return
		}
	}
}
