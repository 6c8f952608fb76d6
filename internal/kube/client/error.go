package client

import (
	"errors"
	"net/http"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/kube/wording"
)

// Error is a request that failed.
type Error struct {
	// Step is what was being done, as in "create VirtualMachine default/web".
	Step string
	// Cause says why it failed and, where we can tell, what to change.
	Cause string
	// Code is the HTTP status of a refusal, or 0 when no usable answer came.
	Code int
	// Status is the API server's own account, empty if it gave none.
	Status metav1.Status
	// Uncertain is set when the server may have carried the request out.
	Uncertain bool
	// Unanswered is set when a change was sent and no verdict on it came back.
	Unanswered bool
	// RetryAfter is how long the server asked to be left alone.
	RetryAfter time.Duration

	apiMissing bool
	lasting    bool
}

func (e *Error) Error() string {
	text := "cannot " + e.Step + ": " + e.Cause
	if e.Unanswered {
		text += "; the request was sent, so its outcome is unknown"
	}
	return text
}

// ResultKeys adds the HTTP status to a failed task's result, under the names that kubernetes.core gives it.
func (e *Error) ResultKeys() map[string]any {
	if e.Code == 0 {
		return nil
	}
	return map[string]any{"reason": http.StatusText(e.Code), "status": e.Code}
}

// Passing reports whether the same request may well succeed later.
func (e *Error) Passing() bool {
	switch e.Code {
	case 0:
		return !e.lasting
	case http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway,
		http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	default:
		return false
	}
}

// outage reports a server that is down, or not up yet.
func (e *Error) outage() bool {
	return e.Code == 0 || e.Code > http.StatusInternalServerError
}

// likeStarting reports the refusals that a server also gives before it has loaded its tokens, roles and kinds.
func (e *Error) likeStarting() bool {
	return e.Code == http.StatusUnauthorized || e.Code == http.StatusForbidden || e.apiMissing
}

func (e *Error) webhookDown() bool {
	return wording.WebhookDown.In(e.Status.Message)
}

func (e *Error) lostReply(seen *exchange) bool {
	return e.Code == 0 && seen.sent.Load() || e.Code == http.StatusBadGateway || e.Code == http.StatusGatewayTimeout
}

func (e *Error) mayHaveActed(seen *exchange) bool {
	return e.lostReply(seen) || e.Code >= http.StatusInternalServerError && !e.webhookDown()
}

// AsError returns the failed request behind err. For any other error, and for
// nil, it returns an empty one, so that its fields can be tested at once.
func AsError(err error) *Error {
	if failure, ok := errors.AsType[*Error](err); ok {
		return failure
	}
	return &Error{lasting: true}
}

// IsNotFound reports whether the API is served but the object does not exist.
func IsNotFound(err error) bool {
	failure := AsError(err)
	return failure.Code == http.StatusNotFound && failure.Status.Reason == metav1.StatusReasonNotFound && !failure.apiMissing
}

// IsAPIMissing reports whether the cluster does not serve the kind at all.
func IsAPIMissing(err error) bool { return AsError(err).apiMissing }

// IsForbidden reports whether the identity lacks the permission, or a quota or policy refused.
func IsForbidden(err error) bool { return AsError(err).Code == http.StatusForbidden }

// IsConflict reports whether the request met a state other than the one it was made for.
func IsConflict(err error) bool { return AsError(err).Code == http.StatusConflict }

// IsOutdated reports whether a write lost a race, so that it is worth computing again.
// A dispute between field managers is a conflict too, but not one that passes.
func IsOutdated(err error) bool {
	details := AsError(err).Status.Details
	disputed := details != nil && slices.ContainsFunc(details.Causes, func(cause metav1.StatusCause) bool {
		return cause.Type == metav1.CauseTypeFieldManagerConflict
	})
	return IsConflict(err) && !disputed
}

// IsExpired reports whether a watch or a paged list fell too far behind to go on.
func IsExpired(err error) bool { return AsError(err).Code == http.StatusGone }

// IsOutage reports whether a request failed for the state of the server or the network, whatever it asked for.
func IsOutage(err error) bool {
	failure := AsError(err)
	return failure.Passing() && (failure.Code != http.StatusInternalServerError || failure.webhookDown())
}
