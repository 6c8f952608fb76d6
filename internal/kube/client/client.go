// Package client talks to the Kubernetes API: it sends each request in bounded
// time, retries what is worth retrying, and turns failures into sentences.
package client

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	clienttransport "k8s.io/client-go/transport"

	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/keeper"
	"virtgo.kubevirt/internal/kube/object"
)

// FieldManager is the name under which the cluster records our writes.
const FieldManager = "virtgo.kubevirt"

// Extensions is what a caller knows of the APIs that are installed on top of Kubernetes.
type Extensions struct {
	// Kinds need no discovery.
	Kinds []object.Resource
	// Advice says, by an API version or the end of a group's name, what to check if that is not served. The longest match counts.
	Advice map[string]string
}

// Client is a connection to one cluster. It is safe for concurrent use.
type Client struct {
	// OnRead, if set before the first request, is shown each object that Get returns.
	OnRead func(object.Object)

	connection *config.Connection
	config     *rest.Config
	http       *http.Client
	rest       *rest.RESTClient
	extensions Extensions
	warn       func(string)

	// reached tells a server that went away from an address that never worked.
	reached    atomic.Bool
	discovered sync.Map
}

// New makes a client for a resolved connection. The server's warnings about
// reads go to warn; those about writes come back in each Reply. kept may be nil.
func New(resolved *config.Connection, kept *keeper.Keeper, extensions Extensions, warn func(string)) (*Client, error) {
	config := rest.CopyConfig(resolved.Config)
	config.QPS = -1 // the server's 429 answers set the pace
	config.WarningHandlerWithContext = rest.NoWarnings{}
	if config.UserAgent == "" {
		config.UserAgent = FieldManager
	}
	unusable := func(err error) error {
		return fmt.Errorf("cannot use the connection settings from %s: %w", resolved.Source, err)
	}

	// Only this transport goes through the keeper, and not a WebSocket that is dialled with the same settings.
	own := rest.CopyConfig(config)
	if kept != nil {
		own.WrapTransport = clienttransport.Wrappers(kept.Wrap(resolved), own.WrapTransport)
	}
	transport, err := rest.TransportFor(own)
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
	return &Client{connection: resolved, config: config, http: httpClient, rest: restClient, extensions: extensions, warn: warn}, nil
}

// Connection returns the settings that the client was made from.
func (c *Client) Connection() *config.Connection { return c.connection }

// Transport returns what a typed client needs to share this connection. Send its
// requests inside Do, which bounds, retries and explains them.
func (c *Client) Transport() (*rest.Config, *http.Client) { return c.config, c.http }
