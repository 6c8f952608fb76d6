package cluster

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// exchange holds the facts about one attempt that client-go's errors leave out.
type exchange struct {
	sent       atomic.Bool
	code       int
	retryAfter time.Duration
	warnings   []string
}

type exchangeKey struct{}

func observe(ctx context.Context) (context.Context, *exchange) {
	seen := &exchange{}
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{WroteHeaders: func() { seen.sent.Store(true) }})
	return context.WithValue(ctx, exchangeKey{}, seen), seen
}

// observer fills in the exchange of each request that carries one.
type observer struct{ next http.RoundTripper }

func (o observer) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := o.next.RoundTrip(request)
	seen, observed := request.Context().Value(exchangeKey{}).(*exchange)
	if err != nil || !observed {
		return response, err
	}

	seen.code = response.StatusCode
	if seconds, err := strconv.Atoi(response.Header.Get("Retry-After")); err == nil {
		seen.retryAfter = time.Duration(seconds) * time.Second
	}
	// With this header client-go would resend by itself, even an action that must not be repeated.
	response.Header.Del("Retry-After")

	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		seen.warnings = append(seen.warnings, warning.Text)
	}
	return response, nil
}
