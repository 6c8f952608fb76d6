package upload

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/kube/client/clienttest"
	"virtgo.kubevirt/internal/kube/object"
)

func TestAddresses(t *testing.T) {
	t.Parallel()
	for host, want := range map[string]string{
		"proxy.example.com":                           "https://proxy.example.com",
		"proxy.example.com:8443/":                     "https://proxy.example.com:8443",
		"https://[::1]:8443/v1alpha1/upload":          "https://[::1]:8443",
		"http://example.com/cdi/v1beta1/upload-async": "http://example.com/cdi",
		"ftp://example.com":                           "",
		"https://":                                    "",
		"https://example.com/?a=b":                    "",
		"me:pw@example.com":                           "",
	} {
		address, err := parseAddress(host)
		assert.Equal(t, want, address, host)
		assert.Equal(t, want == "", err != nil, host)
	}
}

// published finds a test's server the way that CDI publishes a Route: a bare host, and its authority.
func published(t *testing.T, handler http.HandlerFunc) *Proxy {
	t.Helper()
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	api := clienttest.Serve(t, clienttest.JSON(object.Object{"kind": "CDIConfig", "status": object.Object{
		"uploadProxyURL": server.Listener.Addr().String(),
		"uploadProxyCA":  string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
	}}))
	proxy, err := FindProxy(t.Context(), api.Client, ProxyOptions{ValidateCerts: true})
	require.NoError(t, err)
	return proxy
}

func TestNoPublishedAddress(t *testing.T) {
	t.Parallel()
	api := clienttest.Serve(t, clienttest.JSON(object.Object{"kind": "CDIConfig"}))
	_, err := FindProxy(t.Context(), api.Client, ProxyOptions{})
	assert.ErrorContains(t, err, "give upload_host")
}

func TestTheWholeImageIsSentWithItsToken(t *testing.T) {
	t.Parallel()
	for _, size := range []int64{headerSize, batchSize, batchSize + 1, 2 * batchSize, 3<<20 + 17} {
		proxy := published(t, func(_ http.ResponseWriter, r *http.Request) {
			count, err := io.Copy(io.Discard, r.Body)
			assert.NoError(t, err)
			assert.Equal(t, []any{uploadPath, "Bearer token", size}, []any{r.URL.Path, r.Header.Get("Authorization"), count})
		})
		percents := make(chan int64, 101)
		require.Nil(t, proxy.send(t.Context(), zeros(t, size), "token", time.Minute, func(percent int64) { percents <- percent }))
		close(percents)
		var last int64
		for last = range percents {
			assert.LessOrEqual(t, last, int64(100))
		}
		assert.Equal(t, int64(100), last)
	}
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	text := func(code int, body string) http.HandlerFunc { return clienttest.Text(code, "text/plain", body) }
	afterReading := func(answer http.HandlerFunc) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			answer(w, r)
		}
	}
	for name, test := range map[string]struct {
		answer http.HandlerFunc
		remedy remedy
		says   string
	}{
		"too large":      {text(400, "size is larger than the reported available storage"), giveUp, "with a larger size"},
		"expired token":  {text(401, ""), retryFew, "401 Unauthorized"},
		"finished":       {text(409, ""), readPhase, "409"},
		"stream error":   {text(500, "Saving stream failed"), retryOnce, "Saving stream failed"},
		"not listening":  {text(502, "connection refused"), retryWhileStarting, "502"},
		"busy":           {text(503, ""), retryWhileBusy, "another upload"},
		"pod not ready":  {text(503, "context deadline exceeded"), retryWhileStarting, "503"},
		"no PVC":         {text(503, "rejecting Upload Request for PVC a that doesn&#39;t exist"), giveUp, "doesn't exist"},
		"filled":         {text(503, "rejecting Upload Request for PVC a that already finished uploading"), readPhase, "already finished"},
		"ingress limit":  {text(413, "<html>"), giveUp, "Ingress"},
		"a web site":     {afterReading(text(200, "<html>")), giveUp, "200 OK with an HTML page; check that upload_host"},
		"a redirect":     {clienttest.WithHeader("Location", "/login", text(307, "")), giveUp, "check that upload_host"},
		"the reply lost": {afterReading(clienttest.Drop), retryFew, "after 4096 of 4096 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			failure := published(t, test.answer).send(t.Context(), zeros(t, 4096), "token", time.Minute, func(int64) {})
			require.NotNil(t, failure)
			assert.Equal(t, test.remedy, failure.remedy())
			assert.ErrorContains(t, failure, test.says)
		})
	}
}

func TestASilentProxyIsGivenUpOn(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	defer close(released)
	proxy := published(t, func(http.ResponseWriter, *http.Request) { <-released })
	failure := proxy.send(t.Context(), zeros(t, 1<<30), "token", 100*time.Millisecond, func(int64) {})
	require.NotNil(t, failure)
	assert.ErrorContains(t, failure, "no data moved")
	assert.Equal(t, giveUp, failure.remedy())
}
