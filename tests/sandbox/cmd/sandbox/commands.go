package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"virtgo.kubevirt/tests/sandbox/controlplane"
	"virtgo.kubevirt/tests/sandbox/process"
)

// folder is the absolute path under which a sandbox keeps its files.
type folder string

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) daemon() process.Process {
	return process.Process{PIDFile: f.path("pid"), Mark: "--dir " + string(f) + " serve"}
}

// ready returns the value of SANDBOX_CRDS with which the sandbox came up, and whether it has.
func (f folder) ready() (string, bool) {
	crds, err := os.ReadFile(f.path("ready"))
	return string(crds), err == nil
}

func locked(command func(folder) error) func(folder) error {
	return func(f folder) error {
		lock, err := os.Create(f.path("lock"))
		if err != nil {
			return err
		}
		if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
			return fmt.Errorf("locking %s: %w", f, err)
		}
		return errors.Join(command(f), lock.Close())
	}
}

func up(f folder) error {
	_, running := f.daemon().PID()
	if crds, ready := f.ready(); running && ready {
		if wanted := os.Getenv("SANDBOX_CRDS"); wanted != "" && wanted != crds {
			return fmt.Errorf("already running with other CRDs (SANDBOX_CRDS=%q): take it down first", crds)
		}
		fmt.Println("The sandbox is already running:", f.path("kubeconfig"))
		return nil
	}
	if err := controlplane.CheckPrograms(); err != nil {
		return err
	}
	if err := down(f); err != nil {
		return err
	}
	if err := startDaemon(f); err != nil {
		return errors.Join(err, down(f))
	}
	fmt.Println("The sandbox is ready:", f.path("kubeconfig"))
	return nil
}

func down(f folder) error {
	return errors.Join(f.daemon().Kill(), destroy(f))
}

func destroy(f folder) error {
	return errors.Join(os.RemoveAll(f.path("ready")), os.RemoveAll(f.path("kubeconfig")), controlplane.Destroy(string(f)))
}

func restartAPIServer(f folder) error {
	pid, running := f.daemon().PID()
	if _, ready := f.ready(); !running || !ready {
		return fmt.Errorf("no sandbox is running in %s", f)
	}
	if err := os.Remove(f.path("ready")); err != nil {
		return err
	}
	if err := syscall.Kill(pid, syscall.SIGUSR1); err != nil {
		return err
	}
	return awaitReady(f, func() bool {
		_, running := f.daemon().PID()
		return running
	})
}

func startDaemon(f folder) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.Create(f.path("logs/sandbox.log"))
	if err != nil {
		return err
	}
	daemon := exec.Command(self, "--dir", string(f), "serve")
	daemon.Stdout, daemon.Stderr = log, log
	daemon.Env = append(os.Environ(), "KUBE_FEATURE_WatchListClient=false") // Streamed lists need a recent etcd.
	daemon.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := errors.Join(daemon.Start(), log.Close()); err != nil {
		return err
	}
	if err := os.WriteFile(f.daemon().PIDFile, []byte(strconv.Itoa(daemon.Process.Pid)+"\n"), 0o600); err != nil {
		return errors.Join(err, daemon.Process.Kill())
	}
	alive, ended := context.WithCancel(context.Background())
	go func() {
		_ = daemon.Wait() // Its log says why.
		ended()
	}()
	return awaitReady(f, func() bool { return alive.Err() == nil })
}

// awaitReady needs no deadline: each of the daemon's steps has one.
func awaitReady(f folder, running func() bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for running() {
		if _, ready := f.ready(); ready {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.New("interrupted")
		case <-time.After(50 * time.Millisecond):
		}
	}
	log, _ := os.ReadFile(f.path("logs/sandbox.log"))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("did not come up; the logs are in %s\n%s", f.path("logs"), strings.Join(lines[max(0, len(lines)-10):], "\n"))
}
