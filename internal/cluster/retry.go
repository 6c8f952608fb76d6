package cluster

import (
	"context"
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
}

// Receipt tells how a call went, whether it failed or not.
type Receipt struct {
	// Warnings are the server's Warning headers.
	Warnings []string
	// Uncertain is set when an attempt that failed may have been carried out, so
	// that a later "conflict" or "not found" may be the call's own doing.
	Uncertain bool
}

// briefAttempts bounds the tries, about 1.5 s in all, for a fault that is as
// likely to be lasting as passing.
const briefAttempts = 5

// Do runs send, again if it meets a passing fault, for at most the request
// timeout. Its error is an *Error.
func (c *Client) Do(ctx context.Context, call Call, send func(context.Context) error) (Receipt, error) {
	bounded, cancel := context.WithTimeout(ctx, c.connection.RequestTimeout)
	defer cancel()

	var receipt Receipt
	var unanswered bool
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
		unanswered = unanswered || call.Changes && failure.lostReply(seen)
		failure.Uncertain = receipt.Uncertain
		failure.Unanswered = unanswered && (failure.Code == 0 || failure.Code >= http.StatusInternalServerError)

		delay := max(seen.retryAfter, Backoff(attempt))
		deadline, _ := bounded.Deadline()
		hopeless := !c.worthRetrying(failure, attempt) || time.Until(deadline) < 2*delay-seen.retryAfter
		if hopeless || call.AtMostOnce && receipt.Uncertain || Sleep(ctx, delay) != nil {
			return receipt, failure
		}
	}
}

func (c *Client) worthRetrying(failure *Error, attempt int) bool {
	switch failure.Code {
	case 0:
		return !failure.lasting && (c.reached.Load() || attempt < briefAttempts)
	case http.StatusUnauthorized:
		// client-go renews an exec plugin's credentials after a 401.
		return attempt == 1 && c.config.ExecProvider != nil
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
