package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const fleetModule = "kubevirt_fleet"

// fleetTask returns the options that describe small VMs web-0, web-1 and so on, with the given ones, as YAML,
// in place of those of their names. defaults does the same to vm_defaults.
func fleetTask(h *harness.Harness, count int, defaults, options string) harness.Args {
	shared := h.Parse(`
		labels: {app: web}
		memory: 64Mi
		disks: [{name: root, volume: {containerDisk: {image: example.org/linux}}}]
		interfaces: [{name: default, masquerade: {}, network: {pod: {}}}]`)
	maps.Copy(shared, h.Parse("{"+defaults+"}"))
	task := harness.Args{"vm_defaults": shared, "vms": fleetNames(count)}
	maps.Copy(task, h.Parse("{"+options+"}"))
	return task
}

func fleetNames(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint("web-", i)
	}
	return names
}

func fleetOutcomes(result *harness.Result, outcomes string) *harness.Result {
	return result.Equal("vms[*].outcome", strings.Fields(outcomes))
}

func fleetSteer(h *harness.Harness, name, knob string, value any) {
	h.Patch(harness.VM, name, harness.Args{"metadata": harness.Args{"annotations": harness.Args{vmKnob + knob: value}}})
}

func TestFleetLifeUnderItsRole(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	as := harness.As(h.LeastPrivileged(fleetModule))

	created := h.FourRuns(fleetModule, fleetTask(h, 0, "", `wait_for: ip, vms: [
		web-0, {name: web-1, memory: 128Mi, labels: {tier: 1}}, {name: db, labels: {app: db}}]`), as)
	created.Check.Equal("vms[*].method", []string{"create", "create", "create"}).Equal("diff[2].after.metadata.name", "db")
	created.Real.Equal("vms[*].name", []string{"web-0", "web-1", "db"}).
		Equal("counts", harness.Args{"total": 3, "changed": 3, "unchanged": 0, "skipped": 0, "failed": 0, "pending": 0}).
		Equal("vms[1].ip_address", h.Get(harness.VMI, "web-1").Text("status.interfaces[0].ipAddress"))
	fleetOutcomes(created.Again, "unchanged unchanged unchanged")
	created.CheckAgain.Equal("vms", created.Again.Get("vms"))
	larger := h.Get(harness.VM, "web-1")
	assert.Equal(t, "128Mi", larger.Text(vmSpec+"domain.resources.requests.memory"))
	assert.Equal(t, harness.Args{"app": "web", "tier": "1"}, larger.Get("metadata.labels"))

	stopped := h.FourRuns(fleetModule, "{label_selectors: app=web, state: stopped}", as)
	stopped.Real.Equal("vms[*].name", fleetNames(2)).Equal("diff.after.power", "stopped")
	assert.Contains(t, stopped.Real.Text("diff.after_header"), "likewise for 1 more")
	assert.Len(t, h.List(harness.VMI), 1)

	h.Run(fleetModule, fleetTask(h, 1, "", ""), as).Unchanged()
	h.Run(fleetModule, fleetTask(h, 1, "keep_power: false", ""), as).Changed().Warned("this task starts it")
	fleetOutcomes(h.FourRuns(fleetModule, "{label_selectors: ['app in (web,db)'], state: running}", as).Real, "unchanged unchanged changed")
	h.FourRuns(fleetModule, "{label_selectors: app=db, state: paused}", as)
	assert.Equal(t, "Paused", h.Get(harness.VM, "db").Text("status.printableStatus"))
	h.Run(fleetModule, "{vms: [db], state: started}", as).Changed()
	fleetOutcomes(h.Run(fleetModule, "{label_selectors: app=web, state: rebooted}", as, harness.Check), "changed changed")
	fleetOutcomes(h.Run(fleetModule, "{label_selectors: app=web, state: rebooted}", as), "changed changed")
	for _, name := range fleetNames(2) {
		assert.Equal(t, "1", h.Get(harness.VMI, name).Text("metadata.annotations["+vmKnob+"soft-reboots]"))
	}
	h.Run(fleetModule, "{vms: [db], state: restarted, started_before: '2999-01-01'}", as).Changed().Warned("in the future")

	h.FourRuns(fleetModule, "{vms: [web-0, web-1, db], state: absent}", as).Real.Equal("counts.changed", 3).Equal("vms[0].method", "delete")
	assert.Empty(t, h.List(harness.VM))
}

func TestFleetRequestBudget(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const size = 4
	proxy := h.Proxy()
	run := func(options string, how ...harness.Option) *harness.Result {
		proxy.Forget()
		return h.Run(fleetModule, fleetTask(h, size, "", options), append(how, harness.Through(proxy))...)
	}

	run("").Changed()
	assert.Len(t, proxy.Requests().Matching("POST", ""), size)
	assert.Len(t, proxy.Requests().Matching("GET", "/virtualmachines$"), 1)
	assert.Len(t, proxy.Requests().Matching("GET", "/virtualmachineinstances$"), 1)
	assert.Len(t, proxy.Requests().Matching("GET", ""), 2, proxy.Requests().Lines())
	// The server ends a watch after half a minute, so a slow run renews each.
	assert.LessOrEqual(t, len(proxy.Requests().Matching(faultproxy.Watch, "")), 4)

	run("wait: false").Unchanged()
	assert.Len(t, proxy.Requests(), 1, proxy.Requests().Lines())
	run("state: started").Unchanged()
	assert.Len(t, proxy.Requests(), 2, proxy.Requests().Lines())
	run("", harness.Check).Unchanged()
	assert.Len(t, proxy.Requests(), 2, proxy.Requests().Lines())
}

func TestFleetConcurrencyBoundsTheWrites(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	const concurrency = 3
	var mutex sync.Mutex
	var inFlight, most int
	full := make(chan struct{})
	reached := sync.OnceFunc(func() { close(full) })
	count := func(step int) {
		mutex.Lock()
		defer mutex.Unlock()
		inFlight += step
		if most = max(most, inFlight); most == concurrency {
			reached()
		}
	}
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write, Times: faultproxy.Always}, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		count(1)
		select {
		case <-full:
			faultproxy.After(func() { count(-1) })(w, r, server)
		case <-r.Context().Done():
		}
	})

	h.Run(fleetModule, fleetTask(h, 20, "", fmt.Sprint("wait: false, concurrency: ", concurrency)), harness.Through(proxy)).Changed()
	mutex.Lock()
	defer mutex.Unlock()
	assert.Equal(t, concurrency, most)
	assert.Len(t, proxy.Requests(), 21)
}

func TestFleetWaitsTakeNoTurnAndShowProgress(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	task := h.Start(fleetModule, fleetTask(h, 3, "annotations: {"+vmKnob+"ready-delay: hold}", "concurrency: 1, _virtgo_progress: true"))
	h.WaitFor(harness.VMI, "web-2", "status.phase", "Running")
	fleetSteer(h, "web-0", "ready-delay", "0s")
	h.Eventually("a progress line", func() bool { return strings.Contains(task.Stderr(), "1 of 3 VMs done") })
	fleetSteer(h, "web-1", "ready-delay", "0s")
	fleetSteer(h, "web-2", "ready-delay", "0s")
	task.Result().Changed()
}

func TestFleetFollowsAMachineThatLosesItsLabel(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 1, "running: false, annotations: {"+vmKnob+"ready-delay: hold}", "")).Changed()
	task := h.Start(fleetModule, "{label_selectors: app=web, state: started}")
	h.WaitFor(harness.VMI, "web-0", "status.phase", "Running")
	h.Patch(harness.VM, "web-0", "metadata: {labels: {app: other}}")
	fleetSteer(h, "web-0", "ready-delay", "0s")
	fleetOutcomes(task.Result().Changed(), "changed")
}

func TestFleetObeysRetryAfter(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	arrivals := make(chan time.Time, 2)
	note := func() { arrivals <- time.Now() }
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "POST"}, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		note()
		faultproxy.RetryAfter(429, 1)(w, r, server)
	})
	proxy.Inject(faultproxy.Rule{Method: "POST", Nth: 2}, faultproxy.Before(note))

	h.Run(fleetModule, fleetTask(h, 3, "", "wait: false, concurrency: 1"), harness.Through(proxy)).Changed().Equal("counts.changed", 3)
	refused, next := <-arrivals, <-arrivals
	assert.GreaterOrEqual(t, next.Sub(refused), time.Second)
	assert.Len(t, h.List(harness.VM), 3)
}

func TestFleetOneFailureLeavesTheOthers(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const password = "fleet-marked-password"
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "POST"}, faultproxy.Refuse(422, "refused: #cloud-config\npassword: "+password))
	task := func(image string) harness.Args {
		return fleetTask(h, 0, `cloud_init_nocloud: {userData: "#cloud-config\npassword: `+password+`"}`, `
			concurrency: 1, stuck_timeout: 1, _ansible_verbosity: 3,
			vms: [refused, good, {name: broken, disks: [{name: root, volume: {containerDisk: {image: example.org/`+image+`}}}]}]`)
	}

	result := h.Run(fleetModule, task("missing"), harness.Through(proxy), harness.Diff).
		Failed("2 of 3 VMs failed", "/refused", "/broken", "Image").Hides(password).
		Equal("changed", true).Equal("vms[*].changed", []bool{false, true, true})
	fleetOutcomes(result, "failed changed failed")
	assert.Contains(t, result.Text("vms[0].msg"), "refused: ")

	h.Run(fleetModule, "{vms: [broken], state: absent}").Changed()
	fleetOutcomes(h.Run(fleetModule, task("linux")).Changed(), "changed unchanged changed")
}

func TestFleetStopsInAnOutage(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	proxy := h.Proxy()
	outage := proxy.Inject(faultproxy.Rule{Method: "POST", Nth: 3, Times: faultproxy.Always}, faultproxy.RetryAfter(503, 3600))
	task := fleetTask(h, 12, "", "wait: false, concurrency: 1")
	h.Run(fleetModule, task, harness.Through(proxy)).Failed("5 of 12", "likewise for 4 more", "5 pending").
		Equal("counts", harness.Args{"total": 12, "changed": 2, "unchanged": 0, "skipped": 0, "failed": 5, "pending": 5})
	outage.Remove()
	h.Run(fleetModule, task, harness.Through(proxy)).Changed().Equal("counts.changed", 10)
}

func TestFleetInterrupted(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	proxy := h.Proxy()
	hang := proxy.Inject(faultproxy.Rule{Method: "POST", Nth: 2}, faultproxy.Hang())
	task := h.Start(fleetModule, fleetTask(h, 4, "", "wait: false, concurrency: 1"), harness.Through(proxy))
	h.Eventually("the second create", func() bool { return hang.Hits() == 1 })
	task.Interrupt()
	fleetOutcomes(task.Result().Failed("interrupted").Equal("changed", true), "changed failed pending pending")
}

func TestFleetAcrossNamespaces(t *testing.T) {
	t.Parallel()
	h, other := harness.New(t), harness.New(t)
	h.Run(fleetModule, fleetTask(h, 0, "labels: {fleet: $NS}, running: false", "vms: [web, {name: web, namespace: "+other.Namespace+"}]")).Changed()
	h.Run(fleetModule, "{namespace: null, all_namespaces: true, label_selectors: fleet=$NS, state: started}").Changed().Equal("counts.changed", 2)
	assert.True(t, other.Get(harness.VM, "web").Bool("status.ready"))

	h.Run(fleetModule, "{label_selectors: app=none, state: stopped}").Unchanged().Warned("there are no", "app=none").Equal("vms", []any{})
	h.Run(fleetModule, "{vms: []}").Unchanged().Equal("counts.total", 0)
	fleetOutcomes(h.Run(fleetModule, "{vms: [typo, web], state: stopped}").Failed("typo not found"), "failed changed")
}

func TestFleetSaysEachWarningOnce(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	result := h.Run(fleetModule, fleetTask(h, 10, "spec: {domain: {cpu: {coers: 2}}}", "wait: false")).Changed().
		Warned("coers", "likewise for 9 more")
	assert.Len(t, result.Warnings(), 1)
}

func TestFleetValidatesBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	proxy := h.Proxy()
	for options, want := range map[string][]string{
		"vms: [a, {name: b, memroy: 1Gi}]":                              {"vms[1].memroy", "Did you mean memory"},
		"vms: [a, {name: b, memory: 1GB}, {name: c, cpu_cores: two}]":   {"2 invalid entries", "vms[1]: memory", "vms[2]"},
		"vms: [a, b, c], vm_defaults: {memory: 1GB}":                    {"vms[0]: memory", "likewise for 2 more"},
		"vm_defaults: {memroy: 1Gi}":                                    {"vm_defaults.memroy"},
		"vms: [a, b, {name: a}]":                                        {"vms[2]", "listed already, as vms[0]"},
		"vms: [a, Web_1]":                                               {"vms[1]", "not a valid name"},
		"vms: [a, [b]]":                                                 {"vms[1] must be a name"},
		"vms: [a, {name: b, spec: {volumes: [{containerDisk: {}}]}}]":   {"vms[1]", "is required"},
		"vms: [a, {name: b, hostname: VALUE_MASKED_BY_VIRTGO}]":         {"vms[1]", "holds the mask"},
		"field_validation: strict, vms: [a, {name: b, spec: {foo: 1}}]": {"vms[1]", "does not know the field"},
		"concurrency: 0":                                                {"concurrency must be 1 or more"},
		"state: migrated":                                               {"not vms"},
		"started_before: '2025-01-01'":                                  {"needs state: restarted"},
		"state: restarted, started_before: yesterday":                   {"must be a time"},
	} {
		h.Run(fleetModule, fleetTask(h, 2, "", options), harness.Through(proxy)).Failed(want...).Equal("changed", false)
	}
	require.Empty(t, proxy.Requests().Writes().Lines())

	proxy.Forget()
	for options, want := range map[string]string{
		"state: stopped":                                                     "one of the following is required",
		"label_selectors: [], state: stopped":                                "label_selectors is empty",
		"label_selectors: '', state: stopped":                                "label_selectors is empty",
		"label_selectors: [a=b, ' '], state: stopped":                        "empty item",
		"label_selectors: 'a b c', state: stopped":                           "is not valid",
		"label_selectors: a=b, state: absent":                                "never deletes",
		"label_selectors: a=b":                                               "needs a state",
		"label_selectors: a=b, state: stopped, namespace: null":              "need namespace",
		"label_selectors: a=b, state: stopped, namespace: ''":                "need namespace",
		"label_selectors: a=b, state: stopped, all_namespaces: true":         "contradicts",
		"label_selectors: a=b, state: stopped, vm_defaults: {force: 1}":      "required by 'vm_defaults'",
		"label_selectors: a=b, state: patched":                               "needs vm_defaults",
		"label_selectors: a=b, state: patched, vm_defaults: {memory: 1GB}":   "vm_defaults: memory",
		"label_selectors: a=b, state: patched, vm_defaults: {state: absent}": "vm_defaults.state does not go",
		"label_selectors: a=b, state: patched, vm_defaults: {namespace: b}":  "vm_defaults.namespace does not go",
		"label_selectors: a=b, state: migrated, on_unmigratable: stop":       "needs source_node",
		"label_selectors: a=b, state: restarted, started_before: ''":         "must be a time",
		"label_selectors: a=b, state: migrated, source_node: ' '":            "source_node is empty",
		"label_selectors: '', state: migrated, source_node: node1":           "label_selectors is empty",
		"source_node: Node1, state: migrated":                                "did you mean node1",
		"vms: [{name: a, namespace: ''}], state: absent":                     "missing required arguments: namespace",
		"label_selectors: a=b, vms: [a]":                                     "mutually exclusive",
		"source_node: '', state: migrated":                                   "source_node is empty",
		"source_node: node1, state: migrated, namespace: null":               "need namespace",
		"source_node: node1, state: stopped":                                 "needs state: migrated",
	} {
		h.Run(fleetModule, "{"+options+"}", harness.Through(proxy)).Failed(want)
	}
	assert.Empty(t, proxy.Requests().Lines())
}
