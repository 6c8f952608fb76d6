package keeper

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"syscall"
)

// socketPath goes through the open folder, because a socket's path may have only about 100 bytes.
func socketPath(folder *os.File, name string) string {
	return fmt.Sprintf("/proc/self/fd/%d/%s", folder.Fd(), name)
}

func peerOf(socket int) (uid int, err error) {
	peer, err := syscall.GetsockoptUcred(socket, syscall.SOL_SOCKET, syscall.SO_PEERCRED)
	if err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}

// birthOf returns when a process started, which tells it from a later one with its id. A zombie is not alive.
func birthOf(pid int) (birth string, alive bool) {
	const state, startTime = 0, 19 // counted from the end of the command's name; see proc_pid_stat(5)
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if err != nil || len(fields) <= startTime {
		return "", false
	}
	return fields[startTime], fields[state] != "Z"
}

// forbidDumps keeps the credentials out of core files, and out of reach of the user's debuggers.
func forbidDumps() { _, _, _ = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_DUMPABLE, 0, 0) }
