// Package keeper holds the connections of one playbook run, as ssh's ControlMaster does.
//
// The keeper is our executable in a second role, behind a Unix socket. It passes requests on, and remembers what
// credential plugins answered. It reads no kubeconfig, runs no plugin and caches no object: each task still works
// out its own settings, and sends them with every request. Whatever the keeper cannot send, the task sends itself.
package keeper

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"
)

// Command is the first argument of the executable when it is the keeper.
const Command = "keeper"

// patience is how long a keeper may take to greet a task, also on a loaded machine.
const patience = 10 * time.Second

// Keeper is a task's way to the keeper of its run, which is started on first use. It is safe for concurrent use.
type Keeper struct {
	folder, socket string
	playbook       int
	environment    []string
	// givenUp is set once the keeper has failed this task, which then connects directly.
	givenUp atomic.Bool
}

// Of returns the keeper that listens in a private folder and ends with the process playbook.
func Of(folder string, playbook int) *Keeper {
	k := &Keeper{folder: folder, playbook: playbook, environment: processSettings()}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q", k.environment))
	k.socket = fmt.Sprintf("keeper-%x", digest[:8])
	return k
}

// processSettings are the variables that affect every connection of a process, so tasks that differ in them
// get different keepers. A keeper has no other variable, and so none of a task's secrets.
func processSettings() []string {
	settings := []string{}
	for _, name := range []string{
		"SSL_CERT_FILE", "SSL_CERT_DIR", "GODEBUG", "DISABLE_HTTP2", "LOCALDOMAIN", "RES_OPTIONS", "HOSTALIASES", "GOCOVERDIR", "GORACE",
	} {
		if value, set := os.LookupEnv(name); set {
			settings = append(settings, name+"="+value)
		}
	}
	return settings
}

// open returns a line to the keeper, or nil if there is none to be had.
func (k *Keeper) open(ctx context.Context) *line {
	if k.givenUp.Load() {
		return nil
	}
	conn, err := k.connect()
	if err != nil {
		k.givenUp.Store(true)
		return nil
	}
	l := newLine(conn)
	limited, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	stop := context.AfterFunc(limited, l.close)
	if !isUser(conn, os.Geteuid()) || l.expect(greeting, nil) != nil || !stop() {
		l.close()
		if ctx.Err() == nil { // A request that was called off says nothing about the keeper.
			k.givenUp.Store(true)
		}
		return nil
	}
	return l
}

func (k *Keeper) connect() (*net.UnixConn, error) {
	folder, err := os.Open(k.folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = folder.Close() }() // This also ends the lock.
	address := &net.UnixAddr{Net: "unix", Name: socketPath(folder, k.socket)}
	if conn, err := net.DialUnix("unix", nil, address); !isVacant(err) {
		return conn, err
	}

	// Of many forks, the first to get the lock starts the keeper, and the others then find it.
	if err := syscall.Flock(int(folder.Fd()), syscall.LOCK_EX); err != nil {
		return nil, err
	}
	if conn, err := net.DialUnix("unix", nil, address); !isVacant(err) {
		return conn, err
	}
	if err := k.start(address); err != nil {
		_ = os.Remove(address.Name)
		return nil, err
	}
	return net.DialUnix("unix", nil, address)
}

func isVacant(err error) bool {
	return errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.ECONNREFUSED)
}

// start hands the keeper a socket that listens already, so that nobody has to poll for it.
func (k *Keeper) start(address *net.UnixAddr) error {
	birth, alive := birthOf(k.playbook)
	if !alive {
		return errors.New("the playbook's process cannot be watched")
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	_ = os.Remove(address.Name) // A keeper that was killed has left it.
	listener, err := net.ListenUnix("unix", address)
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer func() { _ = listener.Close() }()
	socket, err := listener.File()
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	if err := os.Chmod(address.Name, 0o600); err != nil {
		return err
	}

	// Its standard streams are /dev/null. In a session of its own, it outlives a task that is stopped.
	command := exec.Command(executable, Command, filepath.Join(k.folder, k.socket), strconv.Itoa(k.playbook), birth)
	command.Env, command.Dir, command.ExtraFiles = k.environment, "/", []*os.File{socket}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return err
	}
	return command.Process.Release()
}

// isUser asks the kernel who is at the other end.
func isUser(conn *net.UnixConn, uid int) (same bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			peer, err := peerOf(int(fd))
			same = err == nil && peer == uid
		})
	}
	return same
}
