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
	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/jsonvalue"
	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

// openTask connects in this process, for the parts of the VM flow that kubevirt_vm does not use.
func openTask(t *testing.T, proxy *faultproxy.Proxy) *task.Task {
	t.Helper()
	opened, err := task.Open(&ansible.Runner{}, task.Options{
		Connection: config.Options{Kubeconfig: proxy.Kubeconfig, RequestTimeout: 30}, Waiting: wait.Options{WaitTimeout: 100},
	})
	require.NoError(t, err)
	return opened
}

func TestVMJobsShareMirrorsThatLag(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	opened := openTask(t, proxy)
	const machines = 2
	runAll := func(options string) []vmflow.Result {
		proxy.Forget()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		mirrors, err := wait.Follow(ctx, opened.Client, time.Second,
			wait.Source{Query: virt.VMs.In(h.Namespace)}, wait.Source{Query: virt.VMIs.In(h.Namespace)})
		require.NoError(t, err)
		shared := &vmflow.Shared{VMs: mirrors[0], VMIs: func() *wait.Mirror { return mirrors[1] }}

		results := make([]vmflow.Result, machines)
		var running errgroup.Group
		for i := range results {
			raw := jsonvalue.Copy(vmTask(h, fmt.Sprintf("namespace: $NS, name: web%d, %s", i, options))).(map[string]any)
			opts, given, err := ansible.Decode[vmflow.Options](&ansible.Runner{}, "", raw, nil)
			require.NoError(t, err)
			job, err := vmflow.Prepare(*opts, func(option string) bool { return given[option] })
			require.NoError(t, err)
			running.Go(func() error { return vmflow.Run(ctx, opened.Within(job.Waiting), job, shared, &results[i]) })
		}
		require.NoError(t, running.Wait())
		assert.LessOrEqual(t, len(proxy.Requests().Matching(faultproxy.Watch, "")), 2)
		return results
	}
	// Until its watch begins, a mirror shows the cluster as it was before every write.
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Watch, Times: faultproxy.Always}, faultproxy.Delay(300*time.Millisecond))

	for _, result := range runAll("wait: true") {
		assert.True(t, result.Stored.Bool("status", "ready"))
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
	control := vmflow.NewControl(openTask(t, h.Proxy()), virt.VMs.Named(h.Namespace, "web"), nil)
	defer control.Close()

	require.NoError(t, control.Reach(t.Context(), power.Goal{State: power.Stopped}, status.Target{}))
	assert.Nil(t, h.Find(harness.VMI, "web"))
	require.ErrorContains(t, control.Await(t.Context(), power.Goal{State: power.Started}, status.Target{}), "it is stopped")

	require.NoError(t, control.Power(t.Context(), power.Goal{State: power.Started}))
	require.NoError(t, control.Await(t.Context(), power.Goal{State: power.Started}, status.Target{}))
	assert.Equal(t, h.Get(harness.VMI, "web").Text("metadata.uid"), control.Pair().LiveUID())
	assert.NotEqual(t, old, control.Pair().LiveUID())
}
