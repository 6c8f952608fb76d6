package keeper

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// pool holds a transport for each identity. A transport closes a connection that has been idle for 90 s.
type pool struct{ links sync.Map }

type link struct {
	transport http.RoundTripper
	// connecting admits one request at a time until it has a connection, or forks that start together would each open one.
	connecting chan struct{}
	// unshared is set for a server without HTTP/2, where requests at the same time need a connection each.
	unshared atomic.Bool
}

// linkFor keeps apart whatever differs in server, TLS, proxy, credentials or impersonation.
func (p *pool) linkFor(head requestHead, r *http.Request) (*link, error) {
	who := http.Header{}
	for name, values := range r.Header {
		if name == "Authorization" || strings.HasPrefix(name, "Impersonate-") {
			who[name] = values
		}
	}
	identity, err := json.Marshal([]any{r.URL.Scheme, r.URL.Host, head.Path, who})
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256(identity)
	found, ok := p.links.Load(key)
	if !ok {
		// A connection that died silently is found out within a task's usual request_timeout.
		transport, err := head.Path.Transport(&http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 15 * time.Second})
		if err != nil {
			return nil, err
		}
		found, _ = p.links.LoadOrStore(key, &link{transport: transport, connecting: make(chan struct{}, 1)})
	}
	return found.(*link), nil
}

// forward sends one request, once, and passes the answer back as it arrives.
func (p *pool) forward(l *line, encodedHead []byte) {
	var head requestHead
	var body []byte
	if json.Unmarshal(encodedHead, &head) != nil || l.expect(data, &body) != nil {
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		_, _, _ = l.read() // The task says no more, so this returns when it hangs up.
		cancel()
	}()

	var sent atomic.Bool
	answer, err := p.send(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		// The task has this before the server has a byte, so it knows even if the keeper is killed.
		GotConn: func(httptrace.GotConnInfo) {
			if l.write(sending, nil) != nil {
				cancel()
			}
		},
		WroteHeaderField: func(string, []string) { sent.Store(true) },
	}), head, body)
	if err == nil {
		defer func() { _ = answer.Body.Close() }()
		err = l.writeJSON(response, responseHead{answer.Status, answer.StatusCode, answer.Header, answer.ContentLength})
	}
	if err == nil {
		_, err = io.Copy(l, answer.Body)
	}
	// If these writes fail, the task has gone.
	if err != nil {
		_ = l.writeJSON(failure, faultOf(err, sent.Load()))
	} else {
		_ = l.write(end, nil)
	}
}

func (p *pool) send(ctx context.Context, head requestHead, body []byte) (*http.Response, error) {
	r, err := http.NewRequestWithContext(ctx, head.Method, head.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	r.Header = head.Header
	to, err := p.linkFor(head, r)
	if err != nil {
		return nil, err
	}
	if !to.unshared.Load() {
		select {
		case to.connecting <- struct{}{}:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		admitNext := sync.OnceFunc(func() { <-to.connecting })
		defer admitNext()
		r = r.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { admitNext() }}))
	}
	answer, err := to.transport.RoundTrip(r)
	if err == nil {
		to.unshared.Store(answer.ProtoMajor < 2)
	}
	return answer, err
}
