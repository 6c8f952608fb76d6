// Package process finds and ends a sandbox's processes by their pid files.
package process

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is a program that a sandbox started.
type Process struct {
	PIDFile string
	// Mark is text in its command line. It tells the process from a later one with the same id.
	Mark string
}

// PID returns the id of the process, if it still runs.
func (p Process) PID() (int, bool) {
	text, err := os.ReadFile(p.PIDFile)
	if err != nil {
		return 0, false
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || pid <= 1 {
		return 0, false
	}
	return pid, strings.Contains(commandLine(pid), p.Mark)
}

// Kill ends the process at once, waits for that, and removes the pid file.
// A sandbox holds nothing worth a graceful stop, which open watches would drag out.
func (p Process) Kill() error {
	if pid, running := p.PID(); running {
		if err := syscall.Kill(pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
			return fmt.Errorf("ending process %d: %w", pid, err)
		}
		for deadline := time.Now().Add(time.Minute); !ended(pid); {
			if time.Now().After(deadline) {
				return fmt.Errorf("process %d did not end", pid)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	if err := os.Remove(p.PIDFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// ended reports whether a killed process has let go of its ports. It loses its command line before that.
func ended(pid int) bool {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err == nil {
		return strings.Contains(string(status), "State:\tZ") && strings.Contains(string(status), "Threads:\t1\n")
	}
	return syscall.Kill(pid, 0) != nil
}

// commandLine is empty for a process that has ended, even one not yet reaped.
func commandLine(pid int) string {
	if _, err := os.Stat("/proc/self"); err == nil {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
		return strings.ReplaceAll(string(text), "\x00", " ")
	}
	text, _ := exec.Command("ps", "-ww", "-o", "args=", "-p", strconv.Itoa(pid)).Output()
	return string(text)
}
