package faultproxy

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// rig is a proxy between a client and a server that counts requests, streams watches and echoes upgrades.
type rig struct {
	*Proxy
	client *http.Client
	served atomic.Int32
}

func newRig(t *testing.T, protocol Protocol) *rig {
	r := &rig{}
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.served.Add(1)
		switch {
		case request.URL.Query().Has("watch"):
			_, _ = fmt.Fprint(w, "one\ntwo\n")
			_ = http.NewResponseController(w).Flush()
			<-request.Context().Done()
		case request.Header.Get("Upgrade") != "":
			conn, stream, err := http.NewResponseController(w).Hijack()
			if assert.NoError(t, err) {
				_, _ = fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n")
				_, _ = io.Copy(conn, stream)
				_ = conn.Close()
			}
		default:
			_, _ = fmt.Fprint(w, request.Header.Get("Authorization"))
		}
	}))
	t.Cleanup(server.Close)
	kubeconfig := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `{current-context: c,
		contexts: [{name: c, context: {cluster: c, user: u}}], users: [{name: u, user: {token: upstream}}],
		clusters: [{name: c, cluster: {server: %q, insecure-skip-tls-verify: true}}]}`, server.URL), 0o600))

	r.Proxy = Start(t, kubeconfig, protocol)
	config, err := clientcmd.BuildConfigFromFlags("", r.Kubeconfig)
	require.NoError(t, err)
	r.client, err = rest.HTTPClientFor(config)
	require.NoError(t, err)
	return r
}

func (r *rig) send(ctx context.Context, method, path string) (*http.Response, string, error) {
	request, err := http.NewRequestWithContext(ctx, method, r.URL+path, strings.NewReader("{}"))
	if err != nil {
		return nil, "", err
	}
	response, err := r.client.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return response, string(body), err
}

func TestFaults(t *testing.T) {
	t.Parallel()
	const noReply = 0
	for name, test := range map[string]struct {
		fault  Fault
		code   int
		body   string
		served int32
	}{
		"conflict":     {Status(409), 409, `"reason":"Conflict"`, 0},
		"retry after":  {RetryAfter(429, 3), 429, `"retryAfterSeconds":3`, 0},
		"webhook":      {WebhookDown(), 500, "failed calling webhook", 0},
		"html":         {HTML(502), 502, "<html>", 0},
		"reset":        {Reset(), noReply, "", 0},
		"lost reply":   {LoseReply(), noReply, "", 1},
		"late timeout": {Instead(Status(504)), 504, `"code":504`, 1},
		"expired":      {ExpireWatch(), 200, `"reason":"Expired"`, 0},
		"delay":        {Delay(time.Millisecond), 200, "Bearer upstream", 1},
	} {
		for _, protocol := range []Protocol{HTTP2, HTTP1, PlainHTTP} {
			t.Run(fmt.Sprint(name, protocol), func(t *testing.T) {
				t.Parallel()
				r := newRig(t, protocol)
				r.Inject(Rule{}, test.fault)
				response, body, err := r.send(t.Context(), http.MethodPost, "/x")
				assert.Equal(t, test.served, r.served.Load())
				if test.code == noReply {
					require.Error(t, err)
					return
				}
				require.NoError(t, err)
				assert.Equal(t, test.code, response.StatusCode)
				assert.Equal(t, protocol == HTTP2, response.ProtoMajor == 2)
				assert.Contains(t, body, test.body)
			})
		}
	}
}

func TestRulePicksByMethodPathAndCount(t *testing.T) {
	t.Parallel()
	r := newRig(t, HTTP2)
	rule := r.Inject(Rule{Method: Write, Path: "/a$", Nth: 2, Times: 2}, Status(503))
	var codes []int
	for _, line := range []string{"PUT /a", "GET /a", "PUT /b", "PUT /a?dryRun=All", "PUT /a", "POST /a", "PUT /a"} {
		method, path, _ := strings.Cut(line, " ")
		response, _, err := r.send(t.Context(), method, path)
		require.NoError(t, err)
		codes = append(codes, response.StatusCode)
	}
	assert.Equal(t, []int{200, 200, 200, 200, 503, 503, 200}, codes)
	assert.Equal(t, 2, rule.Hits())
	assert.Equal(t, []string{"PUT /a", "PUT /b", "PUT /a", "POST /a", "PUT /a"}, r.Requests().Writes().Lines())
}

func TestAnActionIsAWriteEvenAsADryRun(t *testing.T) {
	t.Parallel()
	action := Request{
		Method: http.MethodPut, Query: map[string][]string{"dryRun": {"All"}},
		Path: "/apis/subresources.kubevirt.io/v1/namespaces/n/virtualmachines/a/start",
	}
	assert.True(t, action.IsWrite())
	assert.False(t, Request{Method: http.MethodDelete, Body: []byte(`{"dryRun":["All"]}`)}.IsWrite())
}

func TestCallbacksSurroundTheServer(t *testing.T) {
	t.Parallel()
	r := newRig(t, HTTP2)
	seen := make(chan int32, 2)
	r.Inject(Rule{}, Before(func() { seen <- r.served.Load() }))
	r.Inject(Rule{Nth: 2}, After(func() { seen <- r.served.Load() }))
	for _, want := range []int32{0, 2} {
		_, _, err := r.send(t.Context(), http.MethodPut, "/a")
		require.NoError(t, err)
		assert.Equal(t, want, <-seen)
	}
}

func TestHangNeverAnswers(t *testing.T) {
	t.Parallel()
	r := newRig(t, HTTP2)
	r.Inject(Rule{Optional: true}, Hang())
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	_, _, err := r.send(ctx, http.MethodPut, "/a")
	require.ErrorIs(t, err, context.DeadlineExceeded)
	assert.Zero(t, r.served.Load())
}

func TestWatchIsStreamedAndCut(t *testing.T) {
	t.Parallel()
	r := newRig(t, HTTP2)
	r.Inject(Rule{Method: Watch, Nth: 2}, CutWatch(1))

	whole, err := r.client.Get(r.URL + "/a?watch=true")
	require.NoError(t, err)
	_, err = io.ReadFull(whole.Body, make([]byte, len("one\ntwo\n")))
	require.NoError(t, err)
	require.NoError(t, whole.Body.Close())

	_, body, err := r.send(t.Context(), http.MethodGet, "/a?watch=true")
	require.Error(t, err)
	assert.Equal(t, "one\n", body)
}

func TestUpgradePasses(t *testing.T) {
	t.Parallel()
	r := newRig(t, HTTP1)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.URL+"/console", nil)
	require.NoError(t, err)
	request.Header = http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}
	response, err := r.client.Do(request)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()

	_, err = fmt.Fprintln(response.Body.(io.Writer), "hello")
	require.NoError(t, err)
	line, err := bufio.NewReader(response.Body).ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, "hello\n", line)
}
