package client

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
)

// acceptAggregated asks for the kinds of every group in one answer. An older server lists only the groups.
const acceptAggregated = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// groupVersion is what one version of one API group serves.
type groupVersion struct {
	group, version string
	// served is an APIResourceList, or nil if the server cannot say.
	served object.Object
}

func (g groupVersion) String() string { return g.group + "/" + g.version }

// search finds a kind in the named groups, for an API version that leaves out the group or the version.
func (c *Client) search(ctx context.Context, apiVersion, kind string) (object.Resource, error) {
	step := "look up the kind " + kind
	all, err := c.groupVersions(ctx, step, func(g groupVersion) bool { return object.VersionAdmits(apiVersion, g.String()) })
	if err != nil {
		return object.Resource{}, err
	}
	found := bestMatches(all, apiVersion, kind)
	if len(found) == 1 {
		if others := alsoServing(all, found[0]); others != nil {
			c.warn(fmt.Sprintf("the kind %s is taken from %s, but is also in %s; give the whole API version",
				found[0].Kind, found[0].APIVersion, strings.Join(others, ", ")))
		}
		return found[0], nil
	}
	var candidates, silent []string
	for _, resource := range found {
		candidates = append(candidates, resource.APIVersion)
	}
	if candidates != nil {
		return object.Resource{}, fmt.Errorf("several API groups have the kind %s; set the API version to one of: %s", kind, strings.Join(candidates, ", "))
	}
	for _, g := range all {
		if g.served == nil {
			silent = append(silent, g.String())
		}
	}
	if silent != nil {
		return object.Resource{}, &Error{Step: step, Cause: "it may be in an API that does not answer (" + phrase.SomeOf(silent) + "); give its whole API version"}
	}
	cause := "no API group of the cluster has it"
	if apiVersion != "v1" && apiVersion != "" {
		cause += " under " + apiVersion
	}
	return object.Resource{}, &Error{Step: step, Code: http.StatusNotFound, Cause: cause, apiMissing: true}
}

// bestMatches returns one match for each group. Matches in the version that was asked for hide
// the others, as in the Python client; after that, a kind's own name hides the short names of others.
func bestMatches(all []groupVersion, apiVersion, kind string) []object.Resource {
	var best []object.Resource
	bestRank := 0
	for _, g := range all {
		resource, found := findResource(g.served, g.String(), kind)
		if !found {
			continue
		}
		rank := 0
		if g.version == strings.TrimPrefix(apiVersion, "/") {
			rank += 2
		}
		if strings.EqualFold(resource.Kind, kind) {
			rank++
		}
		if rank > bestRank {
			best, bestRank = nil, rank
		}
		if rank == bestRank && !slices.ContainsFunc(best, func(other object.Resource) bool { return other.Group() == g.group }) {
			best = append(best, resource)
		}
	}
	return best
}

// alsoServing returns where other groups have a kind of the chosen one's name.
func alsoServing(all []groupVersion, chosen object.Resource) (versions []string) {
	for _, g := range all {
		if other, found := findResource(g.served, g.String(), chosen.Kind); found && other.Kind == chosen.Kind && g.group != chosen.Group() {
			versions = append(versions, g.String())
		}
	}
	return versions
}

// groupVersions returns those that wanted picks, each group's preferred version first.
func (c *Client) groupVersions(ctx context.Context, step string, wanted func(groupVersion) bool) ([]groupVersion, error) {
	var answer object.Object
	decode := func(body []byte) (err error) {
		answer, err = decodeObject(body)
		return err
	}
	_, err := c.fetch(ctx, Call{Step: step}, decode, func() *rest.Request {
		return c.request(http.MethodGet, "/apis", nil).SetHeader("Accept", acceptAggregated)
	})
	if err != nil {
		return nil, err
	}
	var all []groupVersion
	for _, group := range answer.Items("items") {
		for _, version := range group.Items("versions") {
			if g := (groupVersion{group.Name(), version.String("version"), asResourceList(version)}); wanted(g) {
				c.discovered.Store(g.String(), g.served)
				all = append(all, g)
			}
		}
	}
	if answer.Kind() != "APIGroupList" {
		return all, nil
	}

	for _, group := range answer.Items("groups") {
		for _, version := range group.Items("versions") {
			if g := (groupVersion{group: group.String("name"), version: version.String("version")}); wanted(g) {
				all = append(all, g)
			}
		}
	}
	const mostReads = 16
	var reads errgroup.Group
	reads.SetLimit(mostReads)
	for i, g := range all {
		reads.Go(guard.Panics(func() error {
			all[i].served, _ = c.discover(ctx, g.String(), g.String()) // nil marks it as silent
			return nil
		}))
	}
	return all, reads.Wait()
}

// asResourceList gives one version of an aggregated answer the form in which that version describes itself.
func asResourceList(version object.Object) object.Object {
	if version.String("freshness") == "Stale" && version.Items("resources") == nil {
		return nil
	}
	resources := []any{}
	for _, entry := range version.Items("resources") {
		plural := entry.String("resource")
		// An API of subresources alone, such as KubeVirt's, lists their parents without a kind.
		if kind := entry.String("responseKind", "kind"); kind != "" {
			resources = append(resources, map[string]any{
				"name": plural, "kind": kind, "namespaced": entry.String("scope") == "Namespaced",
				"singularName": entry["singularResource"], "shortNames": entry["shortNames"], "verbs": entry["verbs"],
			})
		}
		for _, sub := range entry.Items("subresources") {
			resources = append(resources, map[string]any{"name": plural + "/" + sub.String("subresource")})
		}
	}
	return object.Object{"resources": resources}
}
