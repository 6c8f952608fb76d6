package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/sandbox/process"
)

// TestMain lets the test executable be the background process that up starts.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "serve") {
		main()
		return
	}
	m.Run()
}

func TestFailedStartLeavesOnlyLogs(t *testing.T) {
	programs := t.TempDir()
	dir, err := resolve(filepath.Join(t.TempDir(), "with space"))
	require.NoError(t, err)
	etcd := process.Process{PIDFile: filepath.Join(programs, "etcd.pid"), Mark: dir}
	// This API server notes which etcd was running, and gives up.
	broken := "#!/bin/sh\ncp '" + dir + "/run/etcd.pid' '" + etcd.PIDFile + "'\necho out of order\nexit 1\n"
	require.NoError(t, os.WriteFile(filepath.Join(programs, "kube-apiserver"), []byte(broken), 0o700))
	t.Setenv("PATH", programs+string(filepath.ListSeparator)+os.Getenv("PATH"))
	t.Setenv("SANDBOX_CRDS", "")

	require.ErrorContains(t, run([]string{"up", "--dir", dir}), "starting kube-apiserver")

	require.FileExists(t, etcd.PIDFile)
	_, running := etcd.PID()
	assert.False(t, running, "etcd was left running")
	assert.NoFileExists(t, filepath.Join(dir, "kubeconfig"))
	assert.NoDirExists(t, filepath.Join(dir, "etcd-data"))
	log, err := os.ReadFile(filepath.Join(dir, "logs", "kube-apiserver.log"))
	require.NoError(t, err)
	assert.Equal(t, "out of order\n", string(log))

	assert.ErrorContains(t, run([]string{"--dir", dir, "restart-apiserver"}), "no sandbox is running")
	assert.NoError(t, run([]string{"--dir", dir, "down"}))
}

func TestMissingProgramsAreNamed(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	assert.ErrorContains(t, run([]string{"up", "--dir", t.TempDir()}), "not on the PATH: etcd, kube-apiserver, kube-controller-manager")
}
