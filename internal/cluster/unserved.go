package cluster

import "context"

// UnlessUnserved returns err, which a request for kind met, or else the error of a missing API if that lies behind
// it. The server checks rights first, so it refuses everybody but an administrator a kind that it does not have.
func (c *Client) UnlessUnserved(ctx context.Context, kind Resource, err error) error {
	if !IsForbidden(err) {
		return err
	}
	call := Call{Step: "look up the kind " + kind.Kind, APIVersion: kind.APIVersion}
	if _, missing := c.read(ctx, call, apiPath(kind.APIVersion), nil); IsAPIMissing(missing) {
		return missing
	}
	return err
}
