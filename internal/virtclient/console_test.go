package virtclient

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASilentConsoleIsPingedUntilItIsClosed(t *testing.T) {
	t.Parallel()
	pings := make(chan string)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(pings)
		socket, err := new(websocket.Upgrader).Upgrade(w, r, nil)
		if !assert.NoError(t, err) {
			return
		}
		defer socket.Close()
		socket.SetPingHandler(func(text string) error {
			pings <- text
			return nil
		})
		_, _, err = socket.ReadMessage()
		assert.Error(t, err, "nothing is typed")
	}))
	defer server.Close()
	socket, _, err := websocket.DefaultDialer.Dial(strings.Replace(server.URL, "http", "ws", 1), nil)
	require.NoError(t, err)

	ticks, ended := make(chan time.Time), make(chan struct{})
	go func() {
		defer close(ended)
		keepAlive(socket, ticks)
	}()
	ticks <- time.Time{}
	_, pinged := <-pings
	assert.True(t, pinged)
	require.NoError(t, socket.Close())
	for open := true; open; {
		select {
		case ticks <- time.Time{}:
		case _, open = <-ended:
		}
	}
	<-pings
}
