package keeper

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"

	"virtgo.kubevirt/internal/kube/config"
)

var (
	errKeeperEnded = errors.New("the process that kept the connection has ended")
	errNotSent     = errors.New("the keeper did not send the request")
)

// Wrap returns the wrapper that leads a connection's requests through the keeper. It has to be
// the innermost one, so that the requests carry their credentials by then.
func (k *Keeper) Wrap(connection *config.Connection) func(direct http.RoundTripper) http.RoundTripper {
	return func(direct http.RoundTripper) http.RoundTripper { return &transport{k, connection, direct} }
}

type transport struct {
	keeper     *Keeper
	connection *config.Connection
	direct     http.RoundTripper
}

func (t *transport) WrappedRoundTripper() http.RoundTripper { return t.direct }

// RoundTrip goes direct only if the server cannot have seen the request. So a failure to
// connect is met again at first hand, and reads as it does without a keeper.
func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	path, err := t.connection.PathOf(r)
	streams := r.Body != nil && r.Body != http.NoBody && r.GetBody == nil
	if err != nil || streams || r.Header.Get("Upgrade") != "" {
		return t.direct.RoundTrip(r)
	}
	l := t.keeper.open(r.Context())
	if l == nil {
		return t.direct.RoundTrip(r)
	}
	c := &call{line: l, keeper: t.keeper, ctx: r.Context(), stop: context.AfterFunc(r.Context(), l.close)}
	answer, err := c.exchange(r, path)
	if trace := httptrace.ContextClientTrace(c.ctx); c.sent && trace != nil && trace.WroteHeaders != nil {
		trace.WroteHeaders()
	}
	if err == nil {
		return answer, nil
	}
	_ = c.Close()
	if c.sent || c.ctx.Err() != nil {
		return nil, cmp.Or(c.ctx.Err(), err)
	}
	t.keeper.givenUp.Store(true)
	return t.direct.RoundTrip(r)
}

// call is one request on its way through the keeper, and then the body of its answer.
type call struct {
	*line
	keeper *Keeper
	ctx    context.Context
	stop   func() bool
	// sent says that the server may have seen the request.
	sent   bool
	unread bytes.Reader
	ended  error
}

func (c *call) exchange(r *http.Request, path config.Path) (*http.Response, error) {
	body, err := copyOfBody(r)
	if err != nil {
		return nil, err
	}
	if c.writeJSON(request, requestHead{path, r.Method, r.URL.String(), r.Header}) != nil || c.write(data, body) != nil {
		return nil, errNotSent
	}
	payload, err := c.next(response)
	if err != nil {
		return nil, err
	}
	var head responseHead
	if err := json.Unmarshal(payload, &head); err != nil {
		return nil, err
	}
	return &http.Response{
		Status: head.Status, StatusCode: head.StatusCode, Header: head.Header, ContentLength: head.ContentLength, Body: c, Request: r,
	}, nil
}

// copyOfBody leaves the request fit to be sent directly.
func copyOfBody(r *http.Request) ([]byte, error) {
	if r.GetBody == nil {
		return nil, nil
	}
	body, err := r.GetBody()
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

// next returns the payload of the next frame, io.EOF after the last, or why the exchange failed.
func (c *call) next(want kind) ([]byte, error) {
	for {
		got, payload, err := c.read()
		var failed fault
		switch {
		case err != nil && c.ctx.Err() != nil:
			return nil, c.ctx.Err()
		case err != nil:
			c.keeper.givenUp.Store(true)
			return nil, errKeeperEnded
		case got == want:
			return payload, nil
		case got == sending:
			c.sent = true
		case got == end:
			return nil, io.EOF
		case got == failure && json.Unmarshal(payload, &failed) == nil:
			c.sent = failed.Sent
			return nil, failed.err()
		default:
			return nil, errOutOfTurn
		}
	}
}

func (c *call) Read(into []byte) (int, error) {
	for c.unread.Len() == 0 {
		if c.ended != nil {
			return 0, c.ended
		}
		var piece []byte
		piece, c.ended = c.next(data)
		c.unread.Reset(piece)
	}
	return c.unread.Read(into)
}

func (c *call) Close() error {
	c.stop()
	c.close()
	return nil
}
