package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/view"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/vmtask"
	"virtgo.kubevirt/internal/wait"
	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// vmWriter connects in this process, for the parts of vmtask that kubevirt_vm does not use.
func vmWriter(t *testing.T, proxy *faultproxy.Proxy) *converge.Writer {
	t.Helper()
	task := &ansible.Task{}
	writer, err := converge.Open(task, connection.Options{Kubeconfig: proxy.Kubeconfig, RequestTimeout: 30}, view.Options{})
	require.NoError(t, err)
	return writer
}

func TestVMJobsShareMirrorsThatLag(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	writer := vmWriter(t, proxy)
	const machines = 2
	runAll := func(options string) []vmtask.Result {
		proxy.Forget()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		mirrors, err := wait.Follow(ctx, writer.Client, time.Second,
			wait.Source{Query: cluster.VirtualMachines.In(h.Namespace)}, wait.Source{Query: cluster.VirtualMachineInstances.In(h.Namespace)})
		require.NoError(t, err)
		runner := vmtask.Runner{Writer: writer, Shared: &vmtask.Mirrors{VMs: mirrors[0], Instances: func() *wait.Mirror { return mirrors[1] }}}

		results := make([]vmtask.Result, machines)
		var running errgroup.Group
		for i := range results {
			raw := object.Copy(vmTask(h, fmt.Sprintf("namespace: $NS, name: web%d, %s", i, options))).(map[string]any)
			opts, given, err := ansible.Decode[vmtask.Options](&ansible.Task{}, "", raw, nil)
			require.NoError(t, err)
			job, err := vmtask.Prepare(*opts, func(option string) bool { return given[option] })
			require.NoError(t, err)
			running.Go(func() error { return runner.Run(ctx, job, &results[i]) })
		}
		require.NoError(t, running.Wait())
		assert.LessOrEqual(t, len(proxy.Requests().Matching(faultproxy.Watch, "")), 2)
		return results
	}
	// Until its watch begins, a mirror shows the cluster as it was before every write.
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Watch, Times: faultproxy.Always}, faultproxy.Delay(300*time.Millisecond))

	for _, result := range runAll("wait: true") {
		assert.True(t, result.Object.Bool("status", "ready"))
	}
	assert.Empty(t, proxy.Requests().Matching("GET", "/web"), "a create reads nothing of its own")
	runAll("state: started, wait: true")
	assert.Len(t, proxy.Requests(), 2, "nothing but the two lists")

	for i, result := range runAll("cpu_cores: 2, restart_if_required: true, wait: true") {
		vmi := h.Get(harness.VMI, fmt.Sprint("web", i))
		assert.Equal(t, 2, vmi.Int("spec.domain.cpu.cores"))
		assert.Equal(t, vmi.Texts("status.interfaces[0].ipAddresses"), result.IPAddresses)
	}
	assert.Len(t, proxy.Requests().Matching("", vmActions), machines)

	runAll("state: stopped, wait: true")
	assert.Empty(t, h.List(harness.VMI))
	runAll("state: absent, wait: true")
	assert.Empty(t, h.List(harness.VM))
}

func TestVMControlStopsAndStartsAgain(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	old := vmUp(h, "Manual").Text("metadata.uid")
	control := vmtask.Runner{Writer: vmWriter(t, h.Proxy())}.Control(cluster.VirtualMachines.Named(h.Namespace, "web"), wait.Options{WaitTimeout: 100})
	defer control.Close()

	require.NoError(t, control.Reach(t.Context(), vm.Goal{State: vm.Stopped}, vmstate.Target{}))
	assert.Nil(t, h.Find(harness.VMI, "web"))
	require.ErrorContains(t, control.Await(t.Context(), vm.Goal{State: vm.Started}, vmstate.Target{}), "it is stopped")

	require.NoError(t, control.Power(t.Context(), vm.Goal{State: vm.Started}))
	require.NoError(t, control.Await(t.Context(), vm.Goal{State: vm.Started}, vmstate.Target{}))
	assert.Equal(t, h.Get(harness.VMI, "web").Text("metadata.uid"), control.Machine().LiveUID())
	assert.NotEqual(t, old, control.Machine().LiveUID())
}
