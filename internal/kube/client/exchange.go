package client

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"

	"virtgo.kubevirt/internal/kube/redact"
)

// exchange holds the facts about one attempt that client-go's errors leave out.
type exchange struct {
	sent       atomic.Bool
	code       int
	retryAfter time.Duration
	warnings   []string
	// credential is what the request was authorized with. One from a plugin or a token file is known nowhere else.
	credential string
}

// scrub hides the request's credential in what the server said, since some gateways echo it.
func (e *exchange) scrub(text string) string {
	const shortestCredential = 7
	if len(e.credential) < shortestCredential {
		return text
	}
	return strings.ReplaceAll(text, e.credential, redact.PartMask)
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
	if response.Request != nil {
		_, seen.credential, _ = strings.Cut(response.Request.Header.Get("Authorization"), " ")
	}
	seen.retryAfter = retryAfter(response.Header.Get("Retry-After"))
	// With this header client-go would resend by itself, even an action that must not be repeated.
	response.Header.Del("Retry-After")

	warnings, _ := utilnet.ParseWarningHeaders(response.Header["Warning"])
	for _, warning := range warnings {
		seen.warnings = append(seen.warnings, seen.scrub(warning.Text))
	}
	return response, nil
}

// retryAfter reads the header in both of its forms, seconds and a date.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(0, time.Until(date))
	}
	return 0
}
