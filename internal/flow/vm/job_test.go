package vm

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/tests/tasktest"
)

const (
	stopped = `{kind: VirtualMachine, metadata: {name: web, uid: vm}, spec: {runStrategy: Manual, template: {spec: {domain: {devices: {}}}}},
  status: {printableStatus: Stopped, conditions: [{type: Ready, status: "False", reason: VMINotExists}]}}`
	running = `{kind: VirtualMachine, metadata: {name: web},
  status: {printableStatus: Running, created: true, ready: true, conditions: [{type: Ready, status: "True"}]}}`
	guest = `{kind: VirtualMachineInstance, metadata: {name: web},
  status: {phase: Running, nodeName: node1, interfaces: [{name: default, ipAddress: 10.0.0.5}], conditions: [{type: Ready, status: "True"}]}}`
	queued = `{kind: VirtualMachine, metadata: {name: web}, status: {stateChangeRequests: [{action: Start}]}}`
	dying  = `{kind: VirtualMachine, metadata: {name: web, deletionTimestamp: "2025-01-01T00:00:00Z"}}`
)

func runTask(t *testing.T, cluster *tasktest.Cluster, checkMode bool, options string) (Result, *task.Task, error) {
	t.Helper()
	opts, given, err := ansible.Decode[Options](&ansible.Runner{}, "", objecttest.Parse(t, "{name: web, namespace: ns, "+options+"}"), nil)
	if err != nil {
		return Result{}, nil, err
	}
	job, err := Prepare(*opts, func(option string) bool { return given[option] })
	require.NoError(t, err)
	var result Result
	opened := cluster.Open(checkMode, job.Waiting.Wait)
	err = Run(t.Context(), opened, job, nil, &result)
	return result, opened, err
}

func TestCheckModePredictsWhatARealRunSends(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stored  []string
		options string
		method  object.Method
		writes  []string
	}{
		"create":          {nil, "memory: 1Gi", object.Created, []string{"POST virtualmachines"}},
		"edit":            {[]string{stopped}, "memory: 1Gi, keep_power: true", object.Updated, []string{"PATCH virtualmachines/web"}},
		"start":           {[]string{stopped}, "state: started", object.Updated, []string{"PUT virtualmachines/web/start"}},
		"already stopped": {[]string{stopped}, "state: stopped", object.Updated, nil},
		"already running": {[]string{stopped, running, guest}, "state: started", object.Updated, nil},
		"start is queued": {[]string{stopped, queued}, "state: started", object.Updated, nil},
		"delete":          {[]string{stopped}, "state: absent", object.Deleted, []string{"DELETE virtualmachines/web"}},
		"already gone":    {nil, "state: absent", object.Deleted, nil},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := tasktest.Serve(t, c.stored...)
			cluster.React = func(request string) {
				if strings.HasSuffix(request, "/start") {
					cluster.Put(queued)
				}
			}
			for _, checkMode := range []bool{true, false} {
				assert.Empty(t, cluster.Writes())
				result, opened, err := runTask(t, cluster, checkMode, c.options)
				require.NoError(t, err)
				assert.Equal(t, c.method, result.Method)
				assert.Equal(t, c.writes != nil, opened.Changes.Changed())
			}
			assert.Equal(t, c.writes, cluster.Writes())
		})
	}
}

func TestAWaitReturnsWhereTheGuestIs(t *testing.T) {
	t.Parallel()
	cluster := tasktest.Serve(t, stopped)
	cluster.React = func(string) {
		cluster.Put(running)
		cluster.Put(guest)
	}
	result, _, err := runTask(t, cluster, false, "state: started, wait_for: ip")
	require.NoError(t, err)
	assert.Equal(t, &Guest{IPAddress: "10.0.0.5", IPAddresses: []string{"10.0.0.5"}, Node: "node1"}, result.Guest)
}

func TestAFailedWaitStillReportsTheWrite(t *testing.T) {
	t.Parallel()
	result, opened, err := runTask(t, tasktest.Serve(t), false, "memory: 1Gi, wait: true")
	require.ErrorContains(t, err, "timed out")
	assert.Equal(t, "web", result.Object.Name())
	require.Len(t, opened.Changes.Entries(), 1)
	assert.Equal(t, "VirtualMachine ns/web", opened.Changes.Entries()[0].Subject)
}

func TestAVMThatIsBeingDeletedIsNeverEdited(t *testing.T) {
	t.Parallel()
	cluster := tasktest.Serve(t, stopped, dying)
	_, _, err := runTask(t, cluster, false, "state: started")
	require.ErrorContains(t, err, "it is being deleted")

	result, _, err := runTask(t, cluster, true, "memory: 1Gi")
	require.NoError(t, err)
	assert.Equal(t, object.Created, result.Method)

	time.AfterFunc(50*time.Millisecond, func() { cluster.Drop("VirtualMachine", "web") })
	_, _, err = runTask(t, cluster, false, "memory: 1Gi")
	require.NoError(t, err)
	assert.Equal(t, []string{"POST virtualmachines"}, cluster.Writes())
}

func TestRefusalsWriteNothing(t *testing.T) {
	t.Parallel()
	for options, want := range map[string]string{
		"state: started": "VirtualMachine ns/web not found, and the task does not say what to create",
		"headless: true": "autoattachGraphicsDevice",
	} {
		cluster := tasktest.Serve(t)
		_, _, err := runTask(t, cluster, false, options)
		assert.ErrorContains(t, err, want)
		assert.Empty(t, cluster.Writes())
	}
}
