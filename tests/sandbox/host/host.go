// Package host runs the simulator's parts against a real API server. A part adds
// controllers, admission webhooks, aggregated APIs and seed objects to a Host.
package host

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/record"

	"virtgo.kubevirt/tests/sandbox/client"
	"virtgo.kubevirt/tests/sandbox/pki"
)

// User is the name under which the simulator talks to the API server.
const User = "sandbox-simulator"

// A Part is one piece of the simulator. It is called once, when the CRDs are
// served and nothing of the simulator runs yet.
type Part func(ctx context.Context, h *Host) error

// Host is what the parts share.
type Host struct {
	// Client reads from informers, unstructured objects too, and has no rate limit.
	Client client.Client
	// Live reads from the API server.
	Live client.Client
	// Cache holds those informers.
	Cache *client.Cache
	// CA signs the API server's certificate and those of clients.
	CA *pki.CA
	// Dir is the sandbox's folder.
	Dir string
	// Kubelet serves what the API server asks of the nodes, such as logs.
	Kubelet *http.ServeMux
	// Uploads holds the bytes of each small upload, by the UID of its claim.
	Uploads sync.Map

	controllers []controller
	events      record.EventBroadcaster
	mux         *http.ServeMux
	seeds       []client.Object
	webhooks    []Webhook
	apis        map[string]*API
	checks      []func(context.Context) error
}

// New returns a Host with no parts, which works until ctx ends. Live must authenticate as User.
func New(ctx context.Context, live client.Client, ca *pki.CA, dir string) *Host {
	cache := client.NewCache(ctx, live)
	events := record.NewBroadcaster()
	events.StartRecordingToSink(eventSink{live})
	return &Host{
		Client: client.WithCache(live, cache), Live: live, Cache: cache, CA: ca, Dir: dir,
		Kubelet: http.NewServeMux(), events: events, mux: http.NewServeMux(), apis: map[string]*API{},
	}
}

// Object returns an empty object of a kind, to read into or to watch.
func Object(kind schema.GroupVersionKind) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	return obj
}

// ReadyWhen holds back the end of start-up until check returns nil.
func (h *Host) ReadyWhen(check func(context.Context) error) {
	h.checks = append(h.checks, check)
}

// Start brings up everything that the parts added. The channel yields the
// error that later ends the server.
func (h *Host) Start(ctx context.Context) (<-chan error, error) {
	if err := h.createSeeds(ctx); err != nil {
		return nil, err
	}
	listener, err := h.listen(ctx)
	if err != nil {
		return nil, err
	}
	ended := make(chan error, 1)
	server := &http.Server{Handler: h.mux, ReadHeaderTimeout: time.Minute}
	go func() { ended <- server.Serve(listener) }()
	for _, c := range h.controllers {
		if err := c.watches.Start(ctx, c.name, h.Cache, c.run); err != nil {
			return nil, fmt.Errorf("starting the controller %s: %w", c.name, err)
		}
	}

	port := listener.Addr().(*net.TCPAddr).Port
	if err := h.registerWebhooks(ctx, port); err != nil {
		return nil, err
	}
	if err := h.registerAPIs(ctx, port); err != nil {
		return nil, err
	}
	return ended, h.AwaitAPIs(ctx)
}

// AwaitParts returns when the controllers' caches are filled and every ReadyWhen check passes.
func (h *Host) AwaitParts(ctx context.Context) error {
	if err := h.Cache.Await(ctx); err != nil {
		return err
	}
	for _, check := range h.checks {
		if err := Await(ctx, check); err != nil {
			return err
		}
	}
	return nil
}

// Await repeats check until it returns nil, and gives up with its last error.
func Await(ctx context.Context, check func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		last = check(ctx)
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

func (h *Host) listen(ctx context.Context) (net.Listener, error) {
	pair, err := h.CA.Server(serviceName + "." + serviceNamespace + ".svc")
	if err != nil {
		return nil, err
	}
	certificate, err := pair.TLS()
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for webhooks and aggregated APIs: %w", err)
	}
	return tls.NewListener(listener, &tls.Config{
		Certificates: []tls.Certificate{certificate},
		ClientAuth:   tls.VerifyClientCertIfGiven,
		ClientCAs:    h.CA.Pool(),
		MinVersion:   tls.VersionTLS12,
	}), nil
}
