package faultproxy

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Fault answers a request in the server's place. It may pass the request on to server.
type Fault func(w http.ResponseWriter, r *http.Request, server http.Handler)

// Status answers with a Kubernetes Status of that code, without forwarding. A 409 is a Conflict.
func Status(code int) Fault {
	if code == http.StatusConflict {
		return Refuse(code, "Operation cannot be fulfilled: the object has been modified; "+
			"please apply your changes to the latest version and try again")
	}
	return Refuse(code, "injected fault: "+http.StatusText(code))
}

// Refuse is [Status] with a message.
func Refuse(code int, message string) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		writeJSON(w, code, failure(code, message))
	}
}

// RetryAfter is [Status] with a Retry-After header.
func RetryAfter(code, seconds int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		status := failure(code, "injected fault: please try again later")
		status.Details = &metav1.StatusDetails{RetryAfterSeconds: int32(seconds)}
		w.Header().Set("Retry-After", strconv.Itoa(seconds))
		writeJSON(w, code, status)
	}
}

// WebhookDown answers as the API server does while KubeVirt's admission webhook refuses connections.
func WebhookDown() Fault {
	return Refuse(http.StatusInternalServerError,
		`Internal error occurred: failed calling webhook "virtualmachines-mutator.kubevirt.io": failed to call webhook: `+
			`Post "https://virt-api.kubevirt.svc:443/virtualmachines-mutate?timeout=10s": `+
			`dial tcp 192.0.2.1:443: connect: connection refused`)
}

// HTML answers with a web page, as a load balancer or a login portal does.
func HTML(code int) Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(code)
		_, _ = fmt.Fprintf(w, "<!DOCTYPE html>\n<html><head><title>%d %s</title></head>\n<body><h1>Gateway</h1></body></html>\n",
			code, http.StatusText(code))
	}
}

// Hang neither forwards nor answers, until the client gives up.
func Hang() Fault {
	return func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	}
}

// Reset resets the TCP connection without forwarding.
func Reset() Fault {
	return func(_ http.ResponseWriter, r *http.Request, _ http.Handler) { reset(r) }
}

// LoseReply lets the server act, then resets the connection in place of the reply.
func LoseReply() Fault { return Instead(Reset()) }

// Instead lets the server act, then gives the fault's answer in place of the reply, such as a 504 or a [Hang].
func Instead(fault Fault) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(httptest.NewRecorder(), r)
		fault(w, r, server)
	}
}

// CutWatch passes that many events of a watch, then closes the connection in the middle of the stream.
func CutWatch(events int) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		cut := func() {
			// HTTP/2 writes from a goroutine of its own, even after a flush. A reset would overtake the events too.
			time.Sleep(200 * time.Millisecond)
			hangUp(tcpConnection(r))
		}
		server.ServeHTTP(&cutter{ResponseWriter: w, left: events, cut: cut}, r)
	}
}

// ExpireWatch answers a watch as the server does for too old a resourceVersion: 200, then an ERROR event of code 410.
func ExpireWatch() Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		status := failure(http.StatusGone, "too old resource version")
		writeJSON(w, http.StatusOK, map[string]any{"type": "ERROR", "object": status})
	}
}

// Delay forwards the request after a pause, as on a slow link.
func Delay(pause time.Duration) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		select {
		case <-time.After(pause):
			server.ServeHTTP(w, r)
		case <-r.Context().Done():
		}
	}
}

// Before calls a function, then forwards the request. The function runs on the proxy's goroutine.
func Before(call func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		call()
		server.ServeHTTP(w, r)
	}
}

// After calls a function once the server has acted, before the client sees the reply.
// The function runs on the proxy's goroutine.
func After(call func()) Fault {
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(&headerHook{ResponseWriter: w, call: func(int) { call() }}, r)
	}
}

// AfterAccepted is [After] for the nth request that the server accepts, under a rule whose Times is [Always].
// Rule.Nth would also count a write that loses a race with a controller and is sent again.
func AfterAccepted(nth int, call func()) Fault {
	var accepted atomic.Int64
	return func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		server.ServeHTTP(&headerHook{ResponseWriter: w, call: func(code int) {
			if code < http.StatusBadRequest && accepted.Add(1) == int64(nth) {
				call()
			}
		}}, r)
	}
}

func failure(code int, message string) metav1.Status {
	status := apierrors.NewGenericServerResponse(code, "", schema.GroupResource{}, "", "", 0, false).ErrStatus
	status.Kind, status.APIVersion, status.Message, status.Details = "Status", "v1", message, nil
	switch code {
	case http.StatusGone:
		status.Reason = metav1.StatusReasonExpired
	case http.StatusConflict:
		status.Reason = metav1.StatusReasonConflict
	}
	return status
}

func writeJSON(w http.ResponseWriter, code int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func tcpConnection(r *http.Request) *net.TCPConn {
	conn := r.Context().Value(connectionKey{}).(net.Conn)
	if secure, ok := conn.(*tls.Conn); ok {
		conn = secure.NetConn()
	}
	return conn.(*net.TCPConn)
}

// reset ends the handler too.
func reset(r *http.Request) {
	conn := tcpConnection(r)
	_ = conn.SetLinger(0)
	hangUp(conn)
}

func hangUp(conn net.Conn) {
	_ = conn.Close()
	panic(http.ErrAbortHandler)
}

type headerHook struct {
	http.ResponseWriter
	call func(code int)
}

func (h *headerHook) Unwrap() http.ResponseWriter { return h.ResponseWriter }

func (h *headerHook) WriteHeader(code int) {
	h.call(code)
	h.ResponseWriter.WriteHeader(code)
}

// cutter counts events by their line ends.
type cutter struct {
	http.ResponseWriter
	left int
	cut  func()
}

func (c *cutter) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *cutter) WriteHeader(code int) {
	c.ResponseWriter.WriteHeader(code)
	c.cutIfDue()
}

func (c *cutter) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if _, err := c.ResponseWriter.Write(line); err != nil {
			return 0, err
		}
		if bytes.HasSuffix(line, []byte("\n")) {
			c.left--
			c.cutIfDue()
		}
	}
	return len(data), nil
}

func (c *cutter) cutIfDue() {
	if c.left <= 0 {
		_ = http.NewResponseController(c.ResponseWriter).Flush()
		c.cut()
	}
}
