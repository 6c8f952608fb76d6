package client

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"
)

// Call describes one request to Do.
type Call struct {
	// Step completes "cannot ...", as in "restart VirtualMachine default/web".
	Step string
	// APIVersion is named when the cluster does not serve it.
	APIVersion string
	// Changes is set for a request that alters the cluster.
	Changes bool
	// AtMostOnce stops the retries as soon as the server may have acted. The
	// error is then Uncertain, and the caller has to find out what happened.
	AtMostOnce bool

	creates bool
}

// Receipt tells how a call went, whether it failed or not.
type Receipt struct {
	// Warnings are the server's Warning headers.
	Warnings []string
	// Uncertain is set when an attempt that failed may have been carried out, so
	// that a later "conflict" or "not found" may be the call's own doing.
	Uncertain bool
	// ReplyLost is set when such an attempt got no verdict at all.
	ReplyLost bool
}

// briefAttempts bounds the tries, about 1.5 s in all, for a fault that is as
// likely to be lasting as passing.
const briefAttempts = 5

// Settling is how long a refusal is doubted when it may come from an API server
// that has just restarted, and has yet to load its roles and kinds.
func (c *Client) Settling() time.Duration {
	return min(10*time.Second, c.connection.RequestTimeout)
}

// Reached reports whether the server has ever answered this client.
func (c *Client) Reached() bool { return c.reached.Load() }

// Do runs send, again if it meets a passing fault, for at most the request
// timeout. Its error is an *Error.
func (c *Client) Do(ctx context.Context, call Call, send func(context.Context) error) (Receipt, error) {
	bounded, cancel := context.WithTimeout(ctx, c.connection.RequestTimeout)
	defer cancel()

	var receipt Receipt
	var settledAt time.Time
	for attempt := 1; ; attempt++ {
		observed, seen := observe(bounded)
		err := send(observed)
		receipt.Warnings = seen.warnings
		if seen.code != 0 {
			c.reached.Store(true)
		}
		if err == nil {
			return receipt, nil
		}

		failure := c.explain(ctx, call, seen, err)
		receipt.Uncertain = receipt.Uncertain || call.Changes && failure.mayHaveActed(seen)
		receipt.ReplyLost = receipt.ReplyLost || call.Changes && failure.lostReply(seen)
		failure.Uncertain = receipt.Uncertain
		failure.Unanswered = receipt.ReplyLost && (failure.Code == 0 || failure.Code >= http.StatusInternalServerError)

		if failure.outage() {
			settledAt = time.Now().Add(c.Settling())
		}
		starting := failure.likeStarting() && time.Now().Before(settledAt)
		if !starting && !c.worthRetrying(failure, attempt) || call.AtMostOnce && receipt.Uncertain {
			return receipt, failure
		}

		delay := max(seen.retryAfter, Backoff(attempt))
		deadline, _ := bounded.Deadline()
		left := time.Until(deadline)
		if seen.retryAfter > max(left, 0) {
			failure.Cause += fmt.Sprintf("; the server asks for a pause of %s, which is more than is left of request_timeout (%s)",
				seen.retryAfter.Round(time.Second), c.connection.RequestTimeout)
		}
		// An attempt that the deadline cuts short would hide this cause behind a timeout.
		if left < delay+Backoff(attempt) || Sleep(ctx, delay) != nil {
			return receipt, failure
		}
	}
}

func (c *Client) worthRetrying(failure *Error, attempt int) bool {
	switch failure.Code {
	case 0:
		return !failure.lasting && (c.reached.Load() || attempt < briefAttempts)
	case http.StatusInternalServerError:
		return failure.webhookDown() || attempt < briefAttempts
	default:
		return failure.Passing()
	}
}

// Backoff returns how long to pause after the given attempt, counted from 1:
// about 0.1 s, doubling to 2 s, and spread so that forks fall out of step.
func Backoff(attempt int) time.Duration {
	base := min(100*time.Millisecond<<min(attempt-1, 5), 2*time.Second)
	return base*3/4 + rand.N(base/2) //nolint:gosec // jitter needs no secure source
}

// Sleep pauses for delay, or returns the context's error when it ends first.
func Sleep(ctx context.Context, delay time.Duration) error {
	timer := time.NewTimer(delay)
	defer timer.Stop()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-timer.C:
		return nil
	}
}
