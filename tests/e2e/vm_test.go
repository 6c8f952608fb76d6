package e2e

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const (
	vmModule = "kubevirt_vm"
	vmKnob   = "sandbox.virtgo.kubevirt/"
	// vmSpec is where the spec option goes.
	vmSpec = "spec.template.spec."
	// vmActions matches the paths of the power actions.
	vmActions = "/subresources.kubevirt.io/"
)

// vmTask returns the options that describe a small VM named web, with the given ones, as YAML, in place of those of their names.
func vmTask(h *harness.Harness, options string) harness.Args {
	task := h.Parse(`
		name: web
		spec:
		  domain:
		    memory: {guest: 1Gi}
		    devices:
		      disks: [{name: root, disk: {bus: virtio}}]
		  volumes: [{name: root, containerDisk: {image: example.org/linux}}]`)
	maps.Copy(task, h.Parse("{"+options+"}"))
	return task
}

// vmRun runs kubevirt_vm on web with no options but the given ones.
func vmRun(h *harness.Harness, options string, how ...harness.Option) *harness.Result {
	return h.Run(vmModule, "{name: web, "+options+"}", how...)
}

// vmUp brings web up under a run strategy, and returns its VMI.
func vmUp(h *harness.Harness, strategy string) harness.Object {
	h.Run(vmModule, vmTask(h, "state: started, wait: true, run_strategy: "+strategy)).Changed()
	return h.Get(harness.VMI, "web")
}

// vmSteer sets one of the simulator's knobs on web; a nil value removes it.
func vmSteer(h *harness.Harness, kind harness.Kind, knob string, value any) {
	h.Patch(kind, "web", harness.Args{"metadata": harness.Args{"annotations": harness.Args{vmKnob + knob: value}}})
}

func TestVMCreateUpdateDelete(t *testing.T) {
	t.Parallel()
	h := harness.New(t)

	created := h.FourRuns(vmModule, vmTask(h, "labels: {tier: 1}, annotations: {owner: me}, wait: true"))
	created.Check.Equal("method", "create").Equal("duration", nil).Equal("ip_addresses", []string{}).Equal("diff.after.spec.running", true)
	vmi := h.Get(harness.VMI, "web")
	created.Real.Equal("method", "create").Equal("result.spec.running", true).Equal("result.status.ready", true).
		Equal("result.metadata.labels.tier", "1").Equal("result.spec.template.metadata.labels.tier", "1").
		Equal("result.spec.template.metadata.annotations.owner", "me").Equal("result.metadata.managedFields", nil).
		Equal("ip_address", vmi.Text("status.interfaces[0].ipAddress")).Equal("node", vmi.Text("status.nodeName"))
	assert.True(t, created.Real.Has("duration"))
	assert.NotEmpty(t, created.Real.Text("ip_address"))
	assert.Contains(t, created.Real.Text("ssh_args"), "ProxyCommand")
	created.Real.NoWarnings()
	created.Again.Equal("method", "update").NoWarnings()
	created.CheckAgain.Equal("ip_address", created.Real.Text("ip_address"))

	h.FourRuns(vmModule, "{name: web, labels: {tier: null, app: web}}").Real.
		Equal("result.metadata.labels", harness.Args{"app": "web"}).Equal("diff.before.metadata.labels", harness.Args{"tier": "1"}).
		Equal("result."+vmSpec+"volumes[*].name", []string{"root"}).Equal("restart_required", false)

	deleted := h.FourRuns(vmModule, "{name: web, state: absent, wait: true}")
	deleted.Check.Equal("diff.before.metadata.name", "web")
	deleted.Real.Equal("method", "delete").Equal("deleted_volumes", []string{}).Equal("ssh_args", nil)
	deleted.Again.Equal("method", "delete").Equal("result", harness.Args{})
	assert.Nil(t, h.Find(harness.VM, "web"))
	assert.Nil(t, h.Find(harness.VMI, "web"))
}

func TestVMSameTaskIsNoChange(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	task := `
		name: web
		run_strategy: Always
		spec:
		  hostname: ""
		  domain:
		    cpu: {cores: "2"}
		    resources: {requests: {memory: 1024Mi, cpu: 0.5}}
		    devices:
		      autoattachGraphicsDevice: false
		      disks: [{name: root, disk: {bus: virtio, readonly: false}}]
		  volumes: [{name: root, containerDisk: {image: example.org/linux}}]`
	h.Run(vmModule, task).Changed().Equal("result."+vmSpec+"domain.cpu.cores", 2).Equal("result."+vmSpec+"domain.resources.requests.memory", "1Gi")

	// The status moves meanwhile.
	proxy, runs := h.Proxy(), 0
	h.Eventually("the VM to be ready", func() bool {
		runs++
		return h.Run(vmModule, task, harness.Through(proxy)).Unchanged().Bool("result.status.ready")
	})
	assert.Len(t, proxy.Requests(), runs, "each run is one request")
}

func TestVMRequestBudget(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	costs := func(most int, task any, changed bool) {
		t.Helper()
		proxy.Forget()
		h.Run(vmModule, task, harness.Through(proxy)).OK().Equal("changed", changed)
		assert.LessOrEqual(t, len(proxy.Requests()), most, "%v: %q", task, proxy.Requests().Lines())
	}
	// A write loses a race if the controller is still at work on the last one.
	settle := func(options string) {
		vmRun(h, options+", wait: true").Unchanged()
		h.WaitUntil(harness.VM, "web", func(vm harness.Object) bool {
			running := vm.Int("status.desiredGeneration") == vm.Int("metadata.generation") && vm.Has("status.conditions[type=AgentConnected]")
			return running || !vm.Bool("status.created")
		})
	}

	costs(2, vmTask(h, "run_strategy: Always"), true)
	settle("state: started")
	costs(1, vmTask(h, "run_strategy: Always"), false)
	costs(1, vmTask(h, "state: started"), false)
	costs(1, vmTask(h, "restart_if_required: true"), false)
	costs(3, "{name: web, labels: {a: b}}", true)
	settle("state: started")
	// Some edits add a dry run or the watch for KubeVirt's judgement, and a preference adds its expansion.
	for _, edit := range []string{"annotations: {a: b}, restart_if_required: true", "cpu_cores: 2", "spec: {domain: {cpu: null}}"} {
		costs(4, "{name: web, "+edit+"}", true)
		settle("state: started")
	}
	costs(5, "{name: web, preference: {name: fedora}}", true)
	settle("state: started")
	costs(1, "{name: web, state: started}", false)
	costs(2, "{name: web, run_strategy: Halted}", true)
	settle("state: stopped")
	costs(1, "{name: web, state: stopped}", false)
	costs(2, "{name: other, state: stopped, memory: 1Gi}", true)
}

func TestVMMissing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	for _, options := range []string{"", "labels: {a: b}", "running: true", "state: started", "state: stopped", "state: restarted", "state: paused"} {
		vmRun(h, options).Failed("web not found", "spec").Equal("changed", false)
	}
	assert.Empty(t, h.List(harness.VM))

	for _, state := range []string{"restarted", "rebooted", "stopped", "paused"} {
		h.Run(vmModule, vmTask(h, "wait: true, name: "+state+", state: "+state)).Changed().
			Equal("method", "create").Equal("result.status.printableStatus", vmStatusAfter(state)).Equal("result.spec.running", state != "stopped")
	}
	assert.False(t, h.Get(harness.VMI, "rebooted").Has("metadata.annotations["+vmKnob+"soft-reboots]"), "a new guest needs no reboot")
}

func TestVMBadInputSendsNothing(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	for options, texts := range map[string][]string{
		"spec: {domain: {cpu: {cores: two}}}, memory: 1GB": {"spec.domain.cpu.cores must be a whole number", "memory", "1Gi"},
		"memory: 512m":                         {"millibytes"},
		"state: started, run_strategy: Halted": {"state: started contradicts run_strategy: Halted"},
		"state: stopped, run_strategy: Always": {"state: stopped contradicts run_strategy: Always"},
		"running: true, run_strategy: Always":  {"parameters are mutually exclusive: running|run_strategy"},
		"force: true":                          {"needs spec or definition"},
		"wait: false, wait_for: ip":            {"wait is false"},
		"cpu_shares: 1":                        {"spec.domain.resources.requests.cpu"},
		"namespace: null":                      {"missing required arguments: namespace"},
		"namespace: ../x":                      {"not a valid namespace"},
	} {
		vmRun(h, options, harness.Through(proxy)).Failed(texts...).Equal("changed", false)
	}
	assert.Empty(t, proxy.Requests())

	vmRun(h, "spec: {volumes: [{containerDisk: {image: a}}]}", harness.Through(proxy)).Failed("volumes[0].name is required")
	assert.Len(t, proxy.Requests(), 1, "only the read")
}

func TestVMUnknownFields(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	typo := "state: stopped, spec: {running: false, domain: {cpu: {coers: 4}}}"

	vmRun(h, typo+", field_validation: strict").Failed("coers", "did you mean `cores`")
	assert.Empty(t, h.List(harness.VM))
	vmRun(h, typo).Changed().Warned("coers", "did you mean `cores`").Warned("spec.template.spec.running", "the option `running`, beside `spec`")
	proxy := h.Proxy()
	vmRun(h, typo, harness.Through(proxy)).Unchanged().Warned("coers")
	assert.Empty(t, proxy.Requests().Writes())

	// This field is newer than our types, but the cluster knows it.
	const policy = "result." + vmSpec + "domain.rebootPolicy"
	vmRun(h, "run_strategy: Halted, memory: 1Gi, spec: {domain: {rebootPolicy: Terminate}}").Changed().NoWarnings().Equal(policy, "Terminate")
	vmRun(h, "run_strategy: Halted, memory: 2Gi").Changed().Equal(policy, "Terminate")
}

func TestVMMasksSecrets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const source = "source: {http: {url: 'https://me:url-secret@example.org/a.img'}}"
	for _, options := range []string{
		"datavolumes: [{name: root, pvc: {storage: 1Gi}, " + source + "}]",
		"data_volume_templates: [{metadata: {name: root}, spec: {storage: {resources: {requests: {storage: 1Gi}}}, " + source + "}}]," +
			"spec: {volumes: [{name: root, dataVolume: {name: root}}]}",
	} {
		vmRun(h, "_ansible_verbosity: 4, memory: 1Gi, "+options, harness.Check, harness.Diff).Changed().Hides("url-secret")
	}

	const userData = "result." + vmSpec + "volumes[0].cloudInitNoCloud.userData"
	task := func(password string) string {
		return "_ansible_verbosity: 4, run_strategy: Halted, cloud_init_nocloud: {userData: {password: " + password + "}}"
	}

	vmRun(h, task("first-secret"), harness.Diff).Changed().Hides("first-secret")
	changed := vmRun(h, task("second-secret"), harness.Diff).Changed().Hides("first-secret", "second-secret")
	assert.NotEqual(t, changed.Get("diff.before"), changed.Get("diff.after"))
	vmRun(h, task("second-secret")+", machine_type: pc").Failed("machine.type").Hides("second-secret")
	vmRun(h, task("second-secret")+", memory: 1GB").Failed("memory").Hides("second-secret")
	vmRun(h, "mask_secrets: false").Unchanged().Equal(userData, "#cloud-config\npassword: second-secret\n")

	h.Run(vmModule, harness.Args{"definition": changed.Map("result")}).Failed("mask")
	vmRun(h, "run_strategy: Halted, cloud_init_nocloud: {userData: 'hostname: web'}").Changed().Warned("header")
}

func TestVMDefinition(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	definition := h.Text(`
		apiVersion: kubevirt.io/v1alpha3
		kind: VirtualMachine
		metadata: {name: web, namespace: $NS, labels: {app: web}}
		spec:
		  running: false
		  template:
		    spec:
		      domain:
		        cpu: {cores: 1}
		        resources: {requests: {memory: 1Gi}}
		        devices: {}`)

	h.FourRuns(vmModule, harness.Args{"definition": definition, "namespace": nil}).Real.
		Equal("result.spec.running", false).Equal("result.spec.template.metadata.labels", nil)
	h.FourRuns(vmModule, harness.Args{"definition": definition, "cpu_cores": "2", "run_strategy": "Manual", "wait": true}).Real.
		Equal("result."+vmSpec+"domain.cpu.cores", 2).Equal("result.spec.runStrategy", "Manual")
	h.Run(vmModule, harness.Args{"resource_definition": h.Get(harness.VM, "web")}).Unchanged()
}

func TestVMGenerateName(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	// The first reply is lost, which must not make a second VM.
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "POST"}, faultproxy.LoseReply())
	for range 2 {
		created := h.Run(vmModule, vmTask(h, "name: null, generate_name: web-, running: false"), harness.Through(proxy)).Changed().
			Equal("method", "create").Equal("result.metadata.generateName", "web-")
		assert.Regexp(t, `^web-\w{5}$`, created.Text("result.metadata.name"))
	}
	assert.Len(t, h.List(harness.VM), 2)
}

func TestVMCreatedAgainWhileBeingDeleted(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	vmUp(h, "Always")
	old := h.Get(harness.VM, "web").Text("metadata.uid")
	vmSteer(h, harness.VM, "stop-delay", "hold")
	vmRun(h, "state: absent").Changed()
	vmRun(h, "state: absent").Unchanged()

	vmRun(h, "state: started").Failed("is being deleted")
	h.Run(vmModule, vmTask(h, ""), harness.Check).Changed().Equal("method", "create")
	task := vmWaiting(h, vmTask(h, "run_strategy: Halted"))
	vmSteer(h, harness.VM, "stop-delay", nil)
	assert.NotEqual(t, old, task.Result().Changed().Equal("method", "create").Text("result.metadata.uid"))
}
