package client

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// Discover finds where a kind is served. As with kubectl, the kind may also be
// a plural, singular or short name. For a whole API version only that one is asked, so
// a broken API elsewhere in the cluster does not matter. Otherwise a kind that is not a core one is
// searched for in all that [object.VersionAdmits]. For a kind that is not served, IsAPIMissing holds for the error.
func (c *Client) Discover(ctx context.Context, apiVersion, kind string) (object.Resource, error) {
	if object.WholeVersion(apiVersion) {
		return c.discoverIn(ctx, apiVersion, kind)
	}
	type question struct{ apiVersion, kind string }
	if cached, ok := c.discovered.Load(question{apiVersion, kind}); ok {
		return cached.(object.Resource), nil
	}
	if part := strings.Trim(apiVersion, "/"); part == "" || part == "v1" {
		if resource, err := c.discoverIn(ctx, "v1", kind); !IsAPIMissing(err) {
			return resource, err
		}
	} else if err := object.ValidateAPIVersion(part); err != nil {
		return object.Resource{}, err
	}
	resource, err := c.search(ctx, apiVersion, kind)
	if err == nil {
		c.discovered.Store(question{apiVersion, kind}, resource)
	}
	return resource, err
}

func (c *Client) discoverIn(ctx context.Context, apiVersion, kind string) (object.Resource, error) {
	for _, known := range append(object.Builtin(), c.extensions.Kinds...) {
		if known.APIVersion == apiVersion && known.Kind == kind {
			return known, nil
		}
	}
	if err := object.ValidateAPIVersion(apiVersion); err != nil {
		return object.Resource{}, err
	}
	// A miss is asked again, because the kind's definition may have been created since.
	if cached, ok := c.discovered.Load(apiVersion); ok {
		if resource, ok := findResource(cached.(object.Object), apiVersion, kind); ok {
			return resource, nil
		}
	}

	served, err := c.discover(ctx, apiVersion, kind)
	if err != nil {
		return object.Resource{}, err
	}
	if resource, ok := findResource(served, apiVersion, kind); ok {
		return resource, nil
	}
	return object.Resource{}, &Error{
		Step:       "look up the kind " + kind,
		Code:       http.StatusNotFound,
		Cause:      fmt.Sprintf("the cluster serves %s, but no such kind in it", apiVersion),
		apiMissing: true,
	}
}

func (c *Client) discover(ctx context.Context, apiVersion, kind string) (object.Object, error) {
	served, err := c.read(ctx, Call{Step: "look up the kind " + kind, APIVersion: apiVersion}, object.APIPath(apiVersion), nil)
	c.discovered.Store(apiVersion, served)
	return served, err
}

func findResource(served object.Object, apiVersion, kind string) (object.Resource, bool) {
	for _, entry := range served.Items("resources") {
		plural := entry.String("name")
		if strings.Contains(plural, "/") {
			continue // a subresource
		}
		names := append(entry.Strings("shortNames"), entry.Kind(), plural, entry.String("singularName"))
		if slices.ContainsFunc(names, func(name string) bool { return name != "" && strings.EqualFold(name, kind) }) {
			return object.Resource{APIVersion: apiVersion, Kind: entry.Kind(), Plural: plural, ClusterScoped: !entry.Bool("namespaced")}, true
		}
	}
	return object.Resource{}, false
}

// UnlessUnserved returns err, which a request for kind met, or else the error of a missing API if that lies behind
// it. The server checks permissions first, so it refuses everybody but an administrator a kind that it does not have.
func (c *Client) UnlessUnserved(ctx context.Context, kind object.Resource, err error) error {
	if !IsForbidden(err) {
		return err
	}
	if _, missing := c.discover(ctx, kind.APIVersion, kind.Kind); IsAPIMissing(missing) {
		return missing
	}
	return err
}

// HasStatus reports whether a kind has the status subresource. It sends no request after a Discover that did.
func (c *Client) HasStatus(ctx context.Context, resource object.Resource) (bool, error) {
	listed := func(served object.Object, name string) bool {
		return slices.ContainsFunc(served.Items("resources"), func(entry object.Object) bool { return entry.String("name") == name })
	}
	cached, _ := c.discovered.Load(resource.APIVersion)
	served, _ := cached.(object.Object)
	if !listed(served, resource.Plural) {
		var err error
		if served, err = c.discover(ctx, resource.APIVersion, resource.Kind); err != nil {
			return false, err
		}
	}
	return listed(served, resource.Plural+"/status"), nil
}

// OnlyCreates reports whether a kind that Discover has found can be created but never read, as an access review.
func (c *Client) OnlyCreates(resource object.Resource) bool {
	cached, _ := c.discovered.Load(resource.APIVersion)
	served, _ := cached.(object.Object)
	return slices.ContainsFunc(served.Items("resources"), func(entry object.Object) bool {
		verbs := entry.Strings("verbs")
		return entry.String("name") == resource.Plural && slices.Contains(verbs, "create") && !slices.Contains(verbs, "get")
	})
}
