package client_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/client/clienttest"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/object"
)

// serveKinds answers discovery for versions given as "group/version Kind...". One without kinds is broken.
func serveKinds(t *testing.T, aggregated bool, versions ...string) (api *client.Client, warnings *[]string) {
	type fields = map[string]any
	answers := map[string]any{"/api/v1": fields{"kind": "APIResourceList"}}
	var groups, items []any
	for _, line := range versions {
		words := strings.Fields(line)
		group, version, _ := strings.Cut(words[0], "/")
		var plain, merged []any
		for _, kind := range words[1:] {
			plural, short := strings.ToLower(kind)+"s", []string{strings.ToLower(kind[:2])}
			plain = append(plain, fields{"name": plural, "kind": kind, "shortNames": short})
			merged = append(merged, fields{"resource": plural, "responseKind": fields{"kind": kind}, "shortNames": short})
		}
		freshness := "Stale"
		if plain != nil {
			freshness, answers["/apis/"+words[0]] = "Current", fields{"kind": "APIResourceList", "resources": plain}
		}
		groups = append(groups, fields{"name": group, "versions": []any{fields{"version": version}}})
		items = append(items, fields{"metadata": fields{"name": group}, "versions": []any{fields{"version": version, "resources": merged, "freshness": freshness}}})
	}
	if answers["/apis"] = (fields{"kind": "APIGroupList", "groups": groups}); aggregated {
		answers["/apis"] = fields{"kind": "APIGroupDiscoveryList", "items": items}
	}
	server := clienttest.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if answers[r.URL.Path] == nil {
			w.WriteHeader(http.StatusForbidden)
		}
		assert.NoError(t, json.NewEncoder(w).Encode(answers[r.URL.Path]))
	})
	warnings = new([]string)
	connection := &config.Connection{Config: &rest.Config{Host: server.URL}, RequestTimeout: time.Minute}
	api, err := client.New(connection, nil, client.Extensions{}, func(warning string) { *warnings = append(*warnings, warning) })
	require.NoError(t, err)
	return api, warnings
}

func TestDiscoverSearchesTheGroups(t *testing.T) {
	t.Parallel()
	for _, aggregated := range []bool{true, false} {
		versions := []string{"a.org/v2 Widget Ge Gear", "a.org/v1 Widget Bolt", "b.org/v1 Bolt", "c.org/v1beta1 Widget Nut Gem"}
		api, warnings := serveKinds(t, aggregated, versions...)
		for _, c := range []struct{ apiVersion, kind, want string }{
			{"v1", "Widget", "a.org/v1"},
			{"v1", "nuts", "c.org/v1beta1"},
			{"v1", "ge", "a.org/v2"},
			{"", "Gear", "a.org/v2"},
			{"v1beta1", "Widget", "c.org/v1beta1"},
			{"a.org/", "Widget", "a.org/v2"},
			{"b.org", "Bolt", "b.org/v1"},
		} {
			found, err := api.Discover(t.Context(), c.apiVersion, c.kind)
			require.NoError(t, err, c)
			assert.Equal(t, c.want, found.APIVersion, c)
		}
		assert.Equal(t, []string{"the kind Widget is taken from a.org/v1, but is also in c.org/v1beta1; give the whole API version"}, *warnings)

		_, err := api.Discover(t.Context(), "v1", "Bolt")
		require.ErrorContains(t, err, "a.org/v1, b.org/v1")
		assert.False(t, client.IsAPIMissing(err))
		_, err = api.Discover(t.Context(), "v2", "Nut")
		assert.True(t, client.IsAPIMissing(err), err)

		api, _ = serveKinds(t, aggregated, append(versions, "broken.org/v1")...)
		_, err = api.Discover(t.Context(), "v1", "Nut")
		require.NoError(t, err)
		_, err = api.Discover(t.Context(), "v1", "Washer")
		require.ErrorContains(t, err, "broken.org/v1")
		assert.False(t, client.IsAPIMissing(err), "a kind is not called missing while a group is silent")
	}
}

func TestAtKeepsWhatAVersionLeavesOut(t *testing.T) {
	t.Parallel()
	kind := object.Resource{APIVersion: "a.org/v1"}
	for given, want := range map[string]string{"": "a.org/v1", "v2": "a.org/v2", "/v2": "a.org/v2", "a.org/": "a.org/v1", "b.org/v3": "b.org/v3"} {
		assert.Equal(t, want, kind.At(given).APIVersion, given)
	}
}
