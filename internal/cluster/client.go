// Package cluster talks to the Kubernetes API: it sends each request in bounded
// time, retries what is worth retrying, and turns failures into sentences.
package cluster

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	kubevirtclient "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"virtgo.kubevirt/internal/connection"
)

// FieldManager is the name under which the cluster records our writes.
const FieldManager = "virtgo.kubevirt"

// Reporter takes what a client has to tell the task.
type Reporter interface {
	Warn(message string)
	Mask(secrets ...string)
}

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	connection *connection.Connection
	config     *rest.Config
	http       *http.Client
	rest       *rest.RESTClient
	warn       func(string)

	// reached tells a server that went away from an address that never worked.
	reached    atomic.Bool
	discovered sync.Map
}

// Connect resolves the connection options and registers their secrets for
// masking. It sends no request.
func Connect(reporter Reporter, opts connection.Options) (*Client, error) {
	resolved, err := connection.Resolve(opts)
	if err != nil {
		return nil, err
	}
	reporter.Mask(resolved.Secrets...)
	for _, warning := range resolved.Warnings {
		reporter.Warn(warning)
	}
	return New(resolved, reporter.Warn)
}

// New makes a client for a resolved connection. The server's warnings about
// reads go to warn; those about writes come back in each Reply.
func New(resolved *connection.Connection, warn func(string)) (*Client, error) {
	config := rest.CopyConfig(resolved.Config)
	config.QPS = -1 // the server's 429 answers set the pace
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.UserAgent == "" {
		config.UserAgent = FieldManager
	}
	unusable := func(err error) error {
		return fmt.Errorf("cannot use the connection settings from %s: %w", resolved.Source, err)
	}

	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, unusable(err)
	}
	httpClient := &http.Client{
		Transport: observer{transport},
		// The transport adds credentials to every request, so a redirect would hand them to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	restClient, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), httpClient)
	if err != nil {
		return nil, unusable(err)
	}
	return &Client{connection: resolved, config: config, http: httpClient, rest: restClient, warn: warn}, nil
}

// Connection returns the settings that the client was made from.
func (c *Client) Connection() *connection.Connection { return c.connection }

// KubeVirt returns KubeVirt's own client, for its subresources. Send its
// requests inside Do, which bounds, retries and explains them.
func (c *Client) KubeVirt() (*kubevirtclient.KubevirtV1Client, error) {
	client, err := kubevirtclient.NewForConfigAndClient(c.config, c.http)
	if err != nil {
		return nil, fmt.Errorf("cannot set up the KubeVirt client: %w", err)
	}
	return client, nil
}
