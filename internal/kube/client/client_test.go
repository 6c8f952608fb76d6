package client_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/client/clienttest"
	"virtgo.kubevirt/internal/kube/object"
)

var (
	web = object.Resource{APIVersion: "kubevirt.io/v1", Kind: "VirtualMachine", Plural: "virtualmachines"}.Named("ns", "web")
	vms = schema.GroupResource{Group: "kubevirt.io", Resource: "virtualmachines"}

	webhookDown = clienttest.Refuse(apierrors.NewInternalError(errors.New(`failed calling webhook "x": connection refused`)))
	throttled   = clienttest.WithHeader("Retry-After", "0", clienttest.Refuse(apierrors.NewTooManyRequests("slow down", 0)))
	unavailable = clienttest.WithHeader("Retry-After", "0", clienttest.Refuse(apierrors.NewServiceUnavailable("later")))
)

func TestGetTellsAMissingObjectFromAMissingAPI(t *testing.T) {
	t.Parallel()
	found, err := clienttest.Serve(t, clienttest.Refuse(apierrors.NewNotFound(vms, "web"))).Client.Get(t.Context(), web)
	require.NoError(t, err)
	assert.Nil(t, found)

	_, err = clienttest.Serve(t, clienttest.Text(404, "text/plain", "404 page not found\n")).Client.Get(t.Context(), web)
	assert.True(t, client.IsAPIMissing(err))
	assert.ErrorContains(t, err, "does not serve that kind in kubevirt.io/v1")
}

func TestAFailureNamesTheStepAndTheCause(t *testing.T) {
	t.Parallel()
	quoted := strconv.Quote(strings.Repeat("password ", 100))
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		want   string
	}{
		"401":           {clienttest.Refuse(apierrors.NewUnauthorized("")), "missing, wrong or expired (credentials from the test)"},
		"403":           {clienttest.Refuse(apierrors.NewForbidden(vms, "web", errors.New(`User "u" cannot get`))), `User "u" cannot get (403 Forbidden; credentials from the test)`},
		"a login page":  {clienttest.Text(200, "text/html", "<html>"), "it is an HTML page; check that this is the address of the API server"},
		"a foreign 404": {clienttest.Text(404, "text/html", "<html>"), "answered 404 Not Found with an HTML page"},
		"foreign JSON":  {clienttest.JSON(map[string]any{}), "not Kubernetes JSON"},
		"a redirect":    {clienttest.WithHeader("Location", "/login", clienttest.Text(302, "text/plain", "")), "answered 302 Found"},
		"a lasting 500": {clienttest.Text(500, "text/plain", "no agent"), "answered 500 Internal Server Error: no agent"},
		"a whole quote": {clienttest.Refuse(apierrors.NewBadRequest("patch: Invalid value: " + quoted + ": why")), "Invalid value: (too long to show): why"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, err := clienttest.Serve(t, c.answer).Client.Get(t.Context(), web)
			require.ErrorContains(t, err, "cannot read VirtualMachine ns/web: ")
			assert.ErrorContains(t, err, c.want)
			assert.False(t, client.IsAPIMissing(err))
		})
	}
}

func TestAServerThatGivesNoAnswer(t *testing.T) {
	t.Parallel()
	hanging, untrusted, closed := httptest.NewServer(http.HandlerFunc(clienttest.Hang)), httptest.NewTLSServer(nil), httptest.NewServer(nil)
	t.Cleanup(hanging.Close)
	t.Cleanup(untrusted.Close)
	closed.Close()

	_, err := clienttest.Connect(t, hanging.URL, 200*time.Millisecond).Get(t.Context(), web)
	assert.ErrorContains(t, err, "did not answer within 200ms (request_timeout)")
	_, err = clienttest.Connect(t, untrusted.URL, time.Minute).Get(t.Context(), web)
	assert.ErrorContains(t, err, "the certificate of "+untrusted.URL+" is not trusted")
	_, err = clienttest.Connect(t, closed.URL, time.Hour).Get(t.Context(), web)
	assert.ErrorContains(t, err, closed.URL+" cannot be reached")
}

func TestPassingFaultsAreRetried(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault     http.HandlerFunc
		uncertain bool
	}{
		"429": {throttled, false}, "webhook down": {webhookDown, false}, "503": {unavailable, true}, "lost reply": {clienttest.Drop, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reply, err := clienttest.Serve(t, c.fault, clienttest.JSON(web.Stub())).Client.Create(t.Context(), web, web.Stub(), object.WriteOptions{})
			require.NoError(t, err)
			assert.Equal(t, web.Stub(), reply.Object)
			assert.Equal(t, c.uncertain, reply.Uncertain)
		})
		t.Run(name+", at most once", func(t *testing.T) {
			t.Parallel()
			server := clienttest.Serve(t, c.fault, clienttest.Text(200, "text/plain", ""))
			typed, err := dynamic.NewForConfigAndClient(server.Client.Transport())
			require.NoError(t, err)

			_, err = server.Client.Do(t.Context(), client.Call{Step: "reboot", Changes: true, AtMostOnce: true}, func(ctx context.Context) error {
				return typed.Resource(vms.WithVersion("v1")).Namespace("ns").Delete(ctx, "web", metav1.DeleteOptions{})
			})

			assert.Equal(t, c.uncertain, client.AsError(err).Uncertain)
			assert.Equal(t, c.uncertain, len(server.Requests()) == 1)
			assert.Equal(t, c.uncertain, err != nil)
		})
	}
}

func TestANameNeverAltersAURL(t *testing.T) {
	t.Parallel()
	server := clienttest.Serve(t, clienttest.JSON(web.Stub()))
	for _, ref := range []object.Ref{
		web.Named("ns", "../x"), web.Named("ns", "a?b"), web.Named("ns", ".."), web.Named("ns", "a%2fb"), web.Named("ns", "a\nb"),
		web.Named("ns", ""), web.Named("", "web"), web.Named("a/b", "web"), web.At("../v1").Named("ns", "web"),
	} {
		_, err := server.Client.Get(t.Context(), ref)
		require.Error(t, err, ref)
		_, err = server.Client.Delete(t.Context(), ref, metav1.DeleteOptions{})
		require.Error(t, err, ref)
	}
	assert.Empty(t, server.Requests())
}

func page(next string, names ...string) http.HandlerFunc {
	var items []object.Object
	for _, name := range names {
		items = append(items, object.Object{"metadata": map[string]any{"name": name}})
	}
	return clienttest.JSON(object.Object{"kind": "List", "metadata": map[string]any{"continue": next}, "items": items})
}

func TestListFollowsPagesAndStartsOverWhenTheyExpire(t *testing.T) {
	t.Parallel()
	expired := clienttest.Refuse(apierrors.NewResourceExpired("too old"))
	for lastQuery, server := range map[string]*clienttest.Server{
		"continue=more&limit=500": clienttest.Serve(t, page("more", "a"), page("", "b")),
		"":                        clienttest.Serve(t, page("more", "a"), expired, page("", "a", "b")),
	} {
		listing, err := server.Client.List(t.Context(), object.Pods.In("ns"))
		require.NoError(t, err)
		require.Len(t, listing.Items, 2)
		assert.Equal(t, "Pod b", listing.Items[1].Title())
		assert.Equal(t, lastQuery, server.Requests()[len(server.Requests())-1].Query)
	}
}

func TestDiscoverAsksOneGroupOnceAndNotForKnownKinds(t *testing.T) {
	t.Parallel()
	server := clienttest.Serve(t, clienttest.JSON(object.Object{"kind": "APIResourceList", "resources": []object.Object{
		{"name": "deployments/status", "kind": "Deployment"},
		{"name": "deployments", "kind": "Deployment", "namespaced": true, "shortNames": []string{"deploy"}},
	}}))
	for _, kind := range []string{"Deployment", "deployments", "deploy"} {
		found, err := server.Client.Discover(t.Context(), "apps/v1", kind)
		require.NoError(t, err)
		assert.Equal(t, object.Resource{APIVersion: "apps/v1", Kind: "Deployment", Plural: "deployments"}, found)
	}
	_, err := server.Client.Discover(t.Context(), "v1", "Secret")
	require.NoError(t, err)
	_, err = server.Client.Discover(t.Context(), "batch/v1", "Job")
	require.NoError(t, err)
	assert.Equal(t, []clienttest.Request{{Method: "GET", Path: "/apis/apps/v1"}}, server.Requests())

	_, err = server.Client.Discover(t.Context(), "apps/v1", "Widget")
	assert.True(t, client.IsAPIMissing(err))
}

func TestARefusalRightAfterAnOutageIsDoubted(t *testing.T) {
	t.Parallel()
	for _, refusal := range []http.HandlerFunc{
		clienttest.Refuse(apierrors.NewUnauthorized("")),
		clienttest.Refuse(apierrors.NewForbidden(vms, "web", errors.New("roles are loading"))),
		clienttest.Text(404, "text/plain", "404 page not found\n"),
	} {
		found, err := clienttest.Serve(t, unavailable, refusal, clienttest.JSON(web.Stub())).Client.Get(t.Context(), web)
		require.NoError(t, err)
		assert.Equal(t, web.Stub(), found)

		_, err = clienttest.Serve(t, refusal, clienttest.JSON(web.Stub())).Client.Get(t.Context(), web)
		assert.Error(t, err)
	}
}

func TestAPauseLongerThanTheRequestTimeoutIsNamed(t *testing.T) {
	t.Parallel()
	for _, header := range []string{"3600", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat)} {
		server := clienttest.Serve(t, clienttest.WithHeader("Retry-After", header, clienttest.Refuse(apierrors.NewTooManyRequests("slow down", 0))))
		_, err := server.Client.Get(t.Context(), web)
		assert.ErrorContains(t, err, "more than is left of request_timeout (1m0s)")
		assert.Greater(t, client.AsError(err).RetryAfter, 50*time.Minute)
		assert.Len(t, server.Requests(), 1)
	}
}
