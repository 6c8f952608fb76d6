package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const heldConfigMap = "{apiVersion: v1, kind: ConfigMap, metadata: {name: held, finalizers: [example.org/hold]}}"

func releaseConfigMap(h *harness.Harness) {
	h.Patch(harness.ConfigMap, "held", "metadata: {finalizers: null}")
}

func TestFaultsWaitsOutlastARestartOfTheAPIServer(t *testing.T) {
	t.Parallel()
	alone := harness.NewAlone(t)
	h := alone.Harness
	h.Create(heldConfigMap)
	h.Create(strings.Replace(heldConfigMap, "held", "kept", 1))
	// Unlike an administrator, these accounts are refused until the new server has loaded its roles.
	start := func(module string, args any) *harness.Task {
		patient := harness.Args{"wait": true, "wait_timeout": 600, "stuck_timeout": 0, "_virtgo_progress": true}
		account := h.LeastPrivileged(module).Grant(h.Namespace, harness.Allow("", "configmaps", "get list watch delete"))
		return h.Start(module, overlaid(h.Parse(args), patient), harness.As(account), harness.Timeout(vmPlaybookLimit))
	}
	machine := start(vmModule, vmTask(h, "annotations: {"+vmKnob+"ready-delay: hold}"))
	instances := start("vmi_info", "wait_count: 1")
	volume := start(pvcModule, pvcArgs(h, "storage_class_name: direct, annotations: {"+vmKnob+"behavior: stalled}, "+pvcImport("disk")))
	removal := start("kubevirt_resource", "{api_version: v1, kind: ConfigMap, name: held, state: absent}")
	// A second server would cost too much, so the tasks with a keeper wait for the same things.
	h = h.InOneRun()
	keptInstances := start("vmi_info", "wait_count: 1")
	keptRemoval := start("kubevirt_resource", "{api_version: v1, kind: ConfigMap, name: kept, state: absent}")
	for _, task := range []*harness.Task{machine, instances, volume, removal, keptInstances, keptRemoval} {
		h.Eventually("the task to wait", func() bool { return strings.Contains(task.Stderr(), "virtgo-progress: ") || !task.Running() })
		assert.True(t, task.Running(), task.Stdout())
	}

	alone.RestartAPIServer()

	vmSteer(h, harness.VM, "ready-delay", "0s")
	h.Patch(harness.DataVolume, "disk", "metadata: {annotations: {"+vmKnob+"behavior: none}}")
	h.Patch(harness.PVC, "disk", "metadata: {annotations: {"+vmKnob+"behavior: none}}")
	releaseConfigMap(h)
	h.Patch(harness.ConfigMap, "kept", "metadata: {finalizers: null}")
	keptInstances.Result().Unchanged().Equal("resources[*].metadata.name", []string{"web"})
	keptRemoval.Result().Changed()
	machine.Result().Changed().Equal("result.status.ready", true)
	instances.Result().Unchanged().Equal("resources[*].metadata.name", []string{"web"})
	volume.Result().Changed().Equal("populated", true)
	removal.Result().Changed()
	assert.True(t, h.Get(harness.VM, "web").Bool("status.ready"))
	assert.Equal(t, "Succeeded", h.Get(harness.DataVolume, "disk").Text("status.phase"))
	assert.Nil(t, h.Find(harness.ConfigMap, "held"))
}

func TestFaultsWaitsOutlastWhatOneRequestDoesNot(t *testing.T) {
	t.Parallel()
	harness.EachWay(t, faultsWaitsOutlastWhatOneRequestDoesNot)
}

func faultsWaitsOutlastWhatOneRequestDoesNot(t *testing.T, way func(*harness.Harness) *harness.Harness) {
	const lists = "/configmaps$"
	// A request gives up after five answers of 500, and at the first 403 or 404.
	for name, c := range map[string]struct {
		first, times int
		fault        faultproxy.Fault
	}{
		"an outage as it begins": {1, 6, faultproxy.Status(http.StatusInternalServerError)},
		"an outage later":        {2, 7, faultproxy.Status(http.StatusInternalServerError)},
		"403 for a moment":       {2, 3, faultproxy.Status(http.StatusForbidden)},
		"no such kind for a bit": {2, 3, faultproxy.Refuse(http.StatusNotFound, "the server could not find the requested resource")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := way(harness.NewInert(t))
			h.Create(heldConfigMap)
			proxy := h.Proxy()
			faults := proxy.Inject(faultproxy.Rule{Path: lists, Nth: c.first, Times: c.times}, c.fault)
			task := h.Start("kubevirt_resource", "{api_version: v1, kind: ConfigMap, name: held, state: absent, wait: true, wait_sleep: 0}", harness.Through(proxy))
			h.Eventually("a watch after the faults", func() bool {
				sent := proxy.Requests()
				return !task.Running() || faults.Hits() == c.times && sent[len(sent)-1].IsWatch() && !sent[len(sent)-1].Faulted
			})
			assert.True(t, task.Running(), task.Stdout())
			releaseConfigMap(h)
			task.Result().Changed()
			assert.Nil(t, h.Find(harness.ConfigMap, "held"))
		})
	}
}

func TestFaultsAWaitEndsOnTimeWhenTheServerStaysAway(t *testing.T) {
	t.Parallel()
	harness.EachWay(t, faultsAWaitEndsOnTimeWhenTheServerStaysAway)
}

func faultsAWaitEndsOnTimeWhenTheServerStaysAway(t *testing.T, way func(*harness.Harness) *harness.Harness) {
	h := way(harness.NewInert(t))
	h.Create(heldConfigMap)
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Path: "/configmaps$", Nth: 2, Times: faultproxy.Always}, faultproxy.Reset())
	// The requests' own limit is beyond the test's.
	h.Run("kubevirt_resource", "{api_version: v1, kind: ConfigMap, name: held, state: absent, wait: true, wait_timeout: 5, request_timeout: 3600}", harness.Through(proxy)).
		Failed("timed out after 5 s", "example.org/hold", "this may be out of date").Equal("changed", true)
	releaseConfigMap(h)
	h.WaitGone(harness.ConfigMap, "held")
}
