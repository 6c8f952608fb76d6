package collection_test

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/harness"
)

func TestStoppingATaskLeavesNoProcess(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("the test finds processes through /proc")
	}
	for name, way := range map[string]struct {
		timeout int
		stop    func(*harness.Process)
	}{
		"timeout":              {3, func(*harness.Process) {}},
		"Ctrl-C":               {0, (*harness.Process).Interrupt},
		"SIGINT to the parent": {0, func(playbook *harness.Process) { playbook.Signal(syscall.SIGINT) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
				h := harness.NewInert(t)
				// A credential plugin that waits for a login, with a child of its own.
				plugin := h.WriteFile("login", "#!/bin/sh\nsleep 600 &\ntouch waiting\nwait\n")
				kubeconfig := h.WriteKubeconfig(h.KubeconfigFor(&clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
					APIVersion: "client.authentication.k8s.io/v1", Command: plugin, InteractiveMode: clientcmdapi.NeverExecInteractiveMode,
				}}))
				playbook := startUntilWaiting(t, h, way.timeout, version, harness.Kubeconfig(kubeconfig))
				if way.timeout == 0 {
					require.GreaterOrEqual(t, len(processesWith(t, "STARTED_BY="+h.Namespace)), 3)
				}

				way.stop(playbook)

				playbook.Wait().Failed()
				h.Eventually("the task's processes to end", func() bool { return len(processesWith(t, "STARTED_BY="+h.Namespace)) == 0 })
			})
		})
	}
}

// startUntilWaiting returns once the task's credential plugin runs. On a busy machine the task's
// timeout can come before that, and is then doubled.
func startUntilWaiting(t *testing.T, h *harness.Harness, timeout int, options ...harness.Option) *harness.Process {
	t.Helper()
	waiting := func() bool { return len(glob(t, h.Dir, "waiting")) == 1 }
	playbook := h.StartPlaybook(`
		- hosts: localhost
		  gather_facts: false
		  tasks:
		    - virtgo.kubevirt.vmi_info: {namespace: $NS, request_timeout: 600}
		      environment: {STARTED_BY: $NS}
		      timeout: "{{ limit }}"
	`, append(options, patient, harness.Vars(harness.Args{"limit": timeout}))...)
	for playbook.Running() && !waiting() {
		time.Sleep(20 * time.Millisecond)
	}
	if waiting() {
		return playbook
	}
	require.True(t, 0 < timeout && timeout < 100, "the plugin never ran: %s", playbook.Wait())
	return startUntilWaiting(t, h, 2*timeout, options...)
}

func processesWith(t *testing.T, variable string) []string {
	t.Helper()
	return slices.DeleteFunc(glob(t, "/proc/[0-9]*"), func(process string) bool {
		environment, _ := os.ReadFile(filepath.Join(process, "environ")) // It may have ended, or be another user's.
		return !slices.Contains(strings.Split(string(environment), "\x00"), variable)
	})
}
