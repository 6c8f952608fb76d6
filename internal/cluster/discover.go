package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/object"
)

// Discover finds where a kind is served. As with kubectl, the kind may also be
// a plural, singular or short name. Only the one group and version is asked, so
// a broken API elsewhere in the cluster does not matter. For a kind that is not
// served, IsAPIMissing holds for the error.
func (c *Client) Discover(ctx context.Context, apiVersion, kind string) (Resource, error) {
	if resource, ok := knownResource(apiVersion, kind); ok {
		return resource, nil
	}
	if err := validateAPIVersion(apiVersion); err != nil {
		return Resource{}, err
	}
	// A miss is asked again, because the kind's definition may have been created since.
	if cached, ok := c.discovered.Load(apiVersion); ok {
		if resource, ok := findResource(cached.(object.Object), apiVersion, kind); ok {
			return resource, nil
		}
	}

	call := Call{Step: "look up the kind " + kind, APIVersion: apiVersion}
	served, err := c.read(ctx, call, apiPath(apiVersion), nil)
	if err != nil {
		return Resource{}, err
	}
	c.discovered.Store(apiVersion, served)
	if resource, ok := findResource(served, apiVersion, kind); ok {
		return resource, nil
	}
	return Resource{}, &Error{
		Step:       call.Step,
		Code:       http.StatusNotFound,
		Cause:      fmt.Sprintf("the cluster serves %s, but no such kind in it", apiVersion),
		apiMissing: true,
	}
}

func findResource(served object.Object, apiVersion, kind string) (Resource, bool) {
	for _, entry := range served.Items("resources") {
		plural := entry.String("name")
		if strings.Contains(plural, "/") {
			continue // a subresource
		}
		names := append(entry.Strings("shortNames"), entry.Kind(), plural, entry.String("singularName"))
		if slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.EqualFold(name, kind) }) {
			return Resource{APIVersion: apiVersion, Kind: entry.Kind(), Plural: plural, ClusterScoped: !entry.Bool("namespaced")}, true
		}
	}
	return Resource{}, false
}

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

// HasStatus reports whether a kind has the status subresource. It sends no request after a Discover that did.
func (c *Client) HasStatus(ctx context.Context, resource Resource) (bool, error) {
	listed := func(served object.Object, name string) bool {
		return slices.ContainsFunc(served.Items("resources"), func(entry object.Object) bool { return entry.String("name") == name })
	}
	cached, _ := c.discovered.Load(resource.APIVersion)
	served, _ := cached.(object.Object)
	if !listed(served, resource.Plural) {
		var err error
		call := Call{Step: "look up the kind " + resource.Kind, APIVersion: resource.APIVersion}
		if served, err = c.read(ctx, call, apiPath(resource.APIVersion), nil); err != nil {
			return false, err
		}
		c.discovered.Store(resource.APIVersion, served)
	}
	return listed(served, resource.Plural+"/status"), nil
}
