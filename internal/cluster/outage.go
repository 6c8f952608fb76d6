package cluster

import "net/http"

// IsOutage reports whether a request failed for the state of the server or the network, whatever it asked for.
func IsOutage(err error) bool {
	failure := AsError(err)
	return failure.Passing() && (failure.Code != http.StatusInternalServerError || failure.webhookDown())
}
