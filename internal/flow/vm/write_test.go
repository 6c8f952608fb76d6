package vm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/tests/tasktest"
)

// warningsOf runs a task that has to succeed, and returns its warnings as one text.
func warningsOf(t *testing.T, cluster *tasktest.Cluster, options string) string {
	t.Helper()
	_, opened, err := runTask(t, cluster, false, options)
	require.NoError(t, err, options)
	return strings.Join(opened.Changes.Warnings(), "\n")
}

func TestPatchedCreatesNothingAndNamesTheNearestVM(t *testing.T) {
	t.Parallel()
	cluster := tasktest.Serve(t, "{kind: VirtualMachine, metadata: {name: wbe}}", "{kind: VirtualMachine, metadata: {name: database}}")
	_, _, err := runTask(t, cluster, false, "state: patched, memory: 1Gi")
	require.ErrorContains(t, err, "VirtualMachine ns/web not found, and state: patched does not create it: did you mean wbe?")
	cluster.Drop("VirtualMachine", "wbe")
	_, _, err = runTask(t, cluster, false, "state: patched, memory: 1Gi")
	require.ErrorContains(t, err, "does not create it: check the name")
	assert.Empty(t, cluster.Writes())
}

func TestAStoppedVMStaysStopped(t *testing.T) {
	t.Parallel()
	for options, warning := range map[string]string{
		"state: patched":                                      "",
		"state: patched, run_strategy: Always":                "keeps its run strategy Manual",
		"state: patched, definition: {spec: {running: true}}": "keeps its run strategy Manual",
		"state: restarted, keep_power: true, wait_for: ip":    "is stopped, so it is not restarted",
		"state: rebooted, keep_power: true":                   "is stopped, so it is not rebooted",
		"state: paused, keep_power: true":                     "is stopped, so it is not paused",
	} {
		cluster := tasktest.Serve(t, stopped)
		warnings := warningsOf(t, cluster, "hostname: a, "+options)
		assert.Contains(t, warnings, warning, options)
		assert.Equal(t, warning == "", warnings == "", options)
		assert.Equal(t, []string{"PATCH virtualmachines/web"}, cluster.Writes(), options)
		assert.EqualValues(t, "Manual", status.RunStrategy(cluster.Get("VirtualMachine", "web")), options)
	}
}

func TestAnOptionWithoutEffectWarns(t *testing.T) {
	t.Parallel()
	for options, warning := range map[string]string{
		"state: absent, grace_period_seconds: 0":         "grace_period_seconds has no effect with state: absent",
		"state: patched, grace_period_seconds: 0":        "grace_period_seconds has no effect with state: patched",
		"delete_options: {propagationPolicy: Orphan}":    "delete_options has no effect with state: present",
		"state: absent, force: true":                     "force has no effect",
		"state: started, keep_power: true":               "keep_power has no effect",
		"state: stopped, wait_for: ip":                   "wait_for has no effect",
		"state: absent, wait_condition: {type: Ready}":   "wait_condition has no effect",
		"keep_power: true, run_strategy: RerunOnFailure": "in spite of keep_power",
	} {
		_, opened, err := runTask(t, tasktest.Serve(t, stopped), true, options)
		require.NoError(t, err, options)
		assert.Contains(t, strings.Join(opened.Changes.Warnings(), "\n"), warning)
	}
}
