package keeper

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"virtgo.kubevirt/internal/kube/config"
)

// standIn returns a keeper that is a function in this process.
func standIn(t *testing.T, answer func(*net.UnixConn)) *Keeper {
	k := Of(t.TempDir(), 0)
	folder, err := os.Open(k.folder)
	require.NoError(t, err)
	defer folder.Close()
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: socketPath(folder, k.socket)})
	if err != nil {
		t.Skip("this system has no room for the socket's path: ", err)
	}
	listener.SetUnlinkOnClose(false)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			answer(conn)
		}
	}()
	return k
}

func TestOnlyItsUserIsServed(t *testing.T) {
	for user, served := range map[int]bool{os.Geteuid(): true, os.Geteuid() + 1: false} {
		l := standIn(t, (&server{user: user}).answer).open(t.Context())
		if assert.Equal(t, served, l != nil) && served {
			l.close()
		}
	}
}

func TestARequestThatIsCalledOffCostsTheTaskNoKeeper(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	k := standIn(t, func(conn *net.UnixConn) {
		cancel()
		_, _ = io.Copy(io.Discard, conn)
	})
	assert.Nil(t, k.open(ctx))
	assert.False(t, k.givenUp.Load())
}

type directly struct{ bodies []string }

func (d *directly) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	d.bodies = append(d.bodies, string(body))
	return httptest.NewRecorder().Result(), err
}

func TestAWriteGoesDirectlyOnlyIfTheServerCannotHaveSeenIt(t *testing.T) {
	for name, c := range map[string]struct {
		lastWords func(l *line)
		sent      bool
	}{
		"dies before it connects": {func(*line) {}, false},
		"dies once it connects":   {func(l *line) { _ = l.write(sending, nil) }, true},
		"cannot connect":          {func(l *line) { _ = l.writeJSON(failure, fault{Text: "refused"}) }, false},
		"loses the reply":         {func(l *line) { _ = l.writeJSON(failure, fault{Text: "reset", Sent: true}) }, true},
	} {
		t.Run(name, func(t *testing.T) {
			k := standIn(t, func(conn *net.UnixConn) {
				l := newLine(conn)
				defer l.close()
				if l.write(greeting, nil) == nil && l.expect(request, nil) == nil && l.expect(data, nil) == nil {
					c.lastWords(l)
				}
			})
			var direct directly
			var sent bool
			ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{WroteHeaders: func() { sent = true }})
			write, err := http.NewRequestWithContext(ctx, http.MethodPut, "https://cluster.invalid/restart", strings.NewReader("now"))
			require.NoError(t, err)

			_, err = k.Wrap(&config.Connection{Config: &rest.Config{Proxy: http.ProxyURL(nil)}})(&direct).RoundTrip(write)
			assert.Equal(t, c.sent, sent)
			if c.sent {
				assert.Error(t, err)
				assert.Empty(t, direct.bodies)
			} else {
				assert.NoError(t, err)
				assert.Equal(t, []string{"now"}, direct.bodies)
			}
		})
	}
}
