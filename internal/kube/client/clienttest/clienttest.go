// Package clienttest connects a client to a scripted server, for the answers
// that a real API server cannot be made to give on cue.
package clienttest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/config"
)

// Request is what the server was sent.
type Request struct {
	Method, Path, Query, Body string
}

// Server gives its answers in order, and repeats the last.
type Server struct {
	Client *client.Client
	// URL is for a client with another request timeout.
	URL string

	mu       sync.Mutex
	requests []Request
}

// Serve starts a server that ends with the test.
func Serve(t *testing.T, answers ...http.HandlerFunc) *Server {
	t.Helper()
	s := &Server{}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		answer := answers[min(len(s.requests), len(answers)-1)]
		s.requests = append(s.requests, Request{r.Method, r.URL.Path, r.URL.RawQuery, string(body)})
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(listener.Close)
	s.Client, s.URL = Connect(t, listener.URL, time.Minute), listener.URL
	return s
}

// Connect makes a client for any address.
func Connect(t *testing.T, address string, requestTimeout time.Duration) *client.Client {
	t.Helper()
	resolved := &config.Connection{Config: &rest.Config{Host: address}, Source: "the test", RequestTimeout: requestTimeout}
	client, err := client.New(resolved, nil, client.Extensions{}, func(string) {})
	require.NoError(t, err)
	return client
}

// Requests returns what was sent so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// JSON answers 200 with each value in turn, which also makes a watch stream.
func JSON(values ...any) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for _, value := range values {
			_ = json.NewEncoder(w).Encode(value)
		}
	}
}

// Refuse answers as the API server does for this error.
func Refuse(refusal *apierrors.StatusError) http.HandlerFunc {
	status := refusal.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(int(status.Code))
		_ = json.NewEncoder(w).Encode(status)
	}
}

// Text answers outside the Kubernetes format.
func Text(code int, contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		w.WriteHeader(code)
		_, _ = io.WriteString(w, body)
	}
}

// WithHeader adds a header to an answer.
func WithHeader(name, value string, answer http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add(name, value)
		answer(w, r)
	}
}

// Drop closes the connection without an answer.
func Drop(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

// Hang answers nothing until the client leaves.
func Hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
