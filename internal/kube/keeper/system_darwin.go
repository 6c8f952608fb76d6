package keeper

import (
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// socketPath may be too long for a socket, and tasks then connect directly.
func socketPath(folder *os.File, name string) string { return filepath.Join(folder.Name(), name) }

func peerOf(socket int) (uid int, err error) {
	peer, err := unix.GetsockoptXucred(socket, unix.SOL_LOCAL, unix.LOCAL_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}

// birthOf returns when a process started, which tells it from a later one with its id. A zombie is not alive.
func birthOf(pid int) (birth string, alive bool) {
	const zombie = 5 // SZOMB in sys/proc.h
	process, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", false
	}
	return strconv.FormatInt(process.Proc.P_starttime.Nano(), 10), process.Proc.P_stat != zombie
}

// forbidDumps keeps the credentials out of core files.
func forbidDumps() { _ = unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}) }
