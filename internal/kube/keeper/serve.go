package keeper

import (
	"context"
	"errors"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"
)

// heartbeat is how often the keeper looks whether the playbook still runs.
const heartbeat = 100 * time.Millisecond

// Main is the keeper's process, and returns its exit status. Its arguments are the path of
// the socket, which it inherits open, and the id and start time of the playbook's process.
func Main(args []string) int {
	const inherited, usage = 3, 2
	if len(args) != 3 {
		return usage
	}
	socket, birth := args[0], args[2]
	playbook, err := strconv.Atoi(args[1])
	if err != nil {
		return usage
	}
	listener, err := net.FileListener(os.NewFile(inherited, socket))
	unix, isUnix := listener.(*net.UnixListener)
	if err != nil || !isUnix {
		return usage
	}
	forbidDumps()
	stopped, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	go func() {
		defer stop()
		(&server{user: os.Geteuid()}).serve(unix)
	}()

	for beat := time.Tick(heartbeat); ; {
		select {
		case <-stopped.Done():
			_ = os.Remove(socket)
			return 0
		case <-beat:
		}
		if now, alive := birthOf(playbook); !alive || now != birth {
			clearAway(filepath.Dir(socket))
			return 0
		}
		if _, err := os.Lstat(socket); errors.Is(err, os.ErrNotExist) {
			return 0
		}
	}
}

// clearAway removes the run's state, which a playbook that was killed has left. Nothing of ours is nested.
func clearAway(folder string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		_ = os.Remove(filepath.Join(folder, entry.Name()))
	}
	_ = os.Remove(folder)
}

type server struct {
	// user is the only one who is served.
	user   int
	pool   pool
	memory memory
}

// serve returns when it cannot take another task. Those that wait then connect directly.
func (s *server) serve(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		go s.answer(conn)
	}
}

func (s *server) answer(conn *net.UnixConn) {
	l := newLine(conn)
	defer l.close()
	if !isUser(conn, s.user) || l.write(greeting, nil) != nil {
		return
	}
	switch asked, payload, err := l.read(); {
	case err != nil:
	case asked == lease:
		s.memory.lend(l, string(payload))
	case asked == request:
		s.pool.forward(l, payload)
	}
}
