package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gorilla/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
)

// Socket opens a WebSocket to a subresource. ctx bounds the handshake only.
func (c *Client) Socket(ctx context.Context, call Call, path string, params url.Values, protocol string) (*websocket.Conn, error) {
	config := c.connection.Config
	trust, err := rest.TLSConfigFor(config)
	if err != nil {
		return nil, err
	}
	const readAhead = 128 << 10
	upgrade := &upgrader{Dialer: websocket.Dialer{
		Proxy: config.Proxy, TLSClientConfig: trust, Subprotocols: []string{protocol}, ReadBufferSize: readAhead,
	}}
	authenticated, err := rest.HTTPWrappersForConfig(config, upgrade)
	if err != nil {
		return nil, err
	}
	_, err = c.Do(ctx, call, func(ctx context.Context) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.request(http.MethodGet, path, params).URL().String(), nil)
		if err != nil {
			return err
		}
		response, err := observer{authenticated}.RoundTrip(request)
		if err != nil || upgrade.socket != nil {
			return err
		}
		defer response.Body.Close()
		return refusedUpgrade(response)
	})
	return upgrade.socket, err
}

// upgrader is the innermost transport of a WebSocket's handshake.
type upgrader struct {
	websocket.Dialer
	socket *websocket.Conn
}

func (u *upgrader) RoundTrip(request *http.Request) (response *http.Response, err error) {
	address := *request.URL
	address.Scheme, address.User = strings.Replace(address.Scheme, "http", "ws", 1), nil
	u.socket, response, err = u.DialContext(request.Context(), address.String(), request.Header)
	if errors.Is(err, websocket.ErrBadHandshake) {
		return response, nil
	}
	return response, err
}

func refusedUpgrade(response *http.Response) error {
	body, _ := io.ReadAll(response.Body) // The dialer has buffered it.
	var status metav1.Status
	if json.Unmarshal(body, &status) == nil && status.Kind == "Status" {
		return &apierrors.StatusError{ErrStatus: status}
	}
	said := cmp.Or(string(body), "check that any proxy on the way passes WebSockets")
	return apierrors.NewGenericServerResponse(response.StatusCode, http.MethodGet, schema.GroupResource{}, "", said, 0, true)
}
