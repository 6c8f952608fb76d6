package e2e

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const lastApplied = "metadata.annotations[kubectl.kubernetes.io/last-applied-configuration]"

func TestClientSideApplyTakesTurnsWithKubectl(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	service := func(labels, ports string) string {
		return fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: a, namespace: $NS%s}, spec: {ports: [%s]}}`, labels, ports)
	}
	kubectl := func(manifest string) {
		h.Command([]string{"kubectl", "--kubeconfig", h.Kubeconfig, "apply", "--validate=false", "-f", h.WriteFile("service.yml", "---\n"+h.Text(manifest))}).OK()
	}
	const tcp, udp = `{name: tcp, port: 53}`, `{name: udp, port: 53, protocol: UDP}`
	first := service(", labels: {ours: x}", `{name: old, port: 80}`)
	kubectl(first)
	h.Patch(harness.Service, "a", `metadata: {labels: {theirs: x}}`)
	proxy := h.Proxy()
	h.Run(resourceModule, manifests(h, "apply: true", first), harness.Through(proxy)).Unchanged()
	assert.Len(t, proxy.Requests(), 1)

	h.FourRuns(resourceModule, manifests(h, "apply: true", service("", tcp+","+udp))).Real.Equal("method", "apply").
		Equal("result.metadata.labels", harness.Args{"theirs": "x"}).Equal("result.spec.ports[*].name", []string{"tcp", "udp"})
	h.FourRuns(resourceModule, manifests(h, "apply: true", service("", udp))).Real.Equal("result.spec.ports[*].protocol", []string{"UDP"})
	kubectl(service("", `{name: new, port: 81}`))
	assert.Equal(t, []string{"new"}, h.Get(harness.Service, "a").Texts("spec.ports[*].name"))
}

func TestClientSideApplyRemovesOnlyWhatItDeclared(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	bundle := func(container, key, domain string) harness.Args {
		return manifests(h, "apply: true, name: web",
			`{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0, selector: {matchLabels: {a: b}},
				template: {metadata: {labels: {a: b}}, spec: {containers: [{name: `+container+`, image: app}]}}}}`,
			`{kind: Secret, stringData: {`+key+`: open-sesame}}`,
			`{apiVersion: kubevirt.io/v1, kind: VirtualMachine, spec: {runStrategy: Halted, template: {spec: {domain: {memory: {guest: 1Gi}`+domain+`}}}}}`)
	}
	const domain = "result.results[2].result.spec.template.spec.domain."
	created := h.Run(resourceModule, bundle("one", "old", ", cpu: {cores: 2}, firmware: {bootloader: {bios: {}}}")).Changed()
	h.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: sidecar, image: side}]}}}}`)

	run := h.FourRuns(resourceModule, bundle("two", "new", "")).Real.Hides("open-sesame", "b3Blbi1zZXNhbWU").
		Equal(domain+"cpu", nil).Equal(domain+"firmware.bootloader", nil).Equal(domain+"firmware.uuid", created.Text(domain+"firmware.uuid"))
	assert.ElementsMatch(t, []string{"two", "sidecar"}, run.Texts("result.results[0].result.spec.template.spec.containers[*].name"))
	assert.Equal(t, harness.Object{"new": "b3Blbi1zZXNhbWU="}, h.Get(harness.Secret, "web").Map("data"))
	var recorded harness.Object
	require.NoError(t, json.Unmarshal([]byte(h.Get(harness.VM, "web").Text(lastApplied)), &recorded))
	assert.False(t, recorded.Has("spec.template.spec.domain.firmware"), "what the cluster added is not recorded")
}

func TestJSONPatch(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	patch := func(operations string) string {
		return `{kind: VirtualMachine, name: web, wait: true, json_patch: [` + operations + `]}`
	}
	const spec = "/spec/template/spec"
	h.Run(resourceModule, patch(`{op: remove, path: /spec/running}`)).Failed("not found")
	h.Run(resourceModule, manifests(h, "", machineManifest("Halted", "1"))).Changed()

	h.FourRuns(resourceModule, patch(`{op: replace, path: /spec/runStrategy, value: Always},
		{op: replace, path: `+spec+`/domain/cpu/cores, value: "2"}, {op: add, path: `+spec+`/domain/memory/guest, value: 2048Mi},
		{op: add, path: /metadata/labels/blank, value: ""}`)).Real.
		Equal("result.status.ready", true).Equal("diff.after.spec.template.spec.domain.cpu.cores", 2).Equal("result.metadata.labels.blank", "")
	h.Run(resourceModule, patch(`{op: test, path: /spec/runStrategy, value: Halted}, {op: remove, path: /metadata/labels}`)).
		Failed("operation 1", "another value").Equal("changed", false)
	h.Run(resourceModule, patch(`{op: remove, path: /metadata/labels/a/b}`)).Failed("no such path")
	h.Run(resourceModule, patch(`{op: remove, path: /status/ready}`)).Failed("status and conditions")
	h.Run(resourceModule, patch(`{op: replace, path: /metadata/resourceVersion, value: "1"}, {op: remove, path: /metadata/labels}`)).
		Failed("meant for metadata.resourceVersion 1").Equal("changed", false)
	h.Run(resourceModule, patch("")).Unchanged()
	h.Run(resourceModule, `{kind: ConfigMap, name: a, json_patch: []}`).Failed("not found")
	h.Run(resourceModule, `{kind: ConfigMap, name: a, json_patch: ""}`).Failed("json_patch").Equal("changed", false)

	h.Create(`{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {app: web}}, data: {}}`)
	h.Run(resourceModule, `{_ansible_verbosity: 4, _ansible_diff: true, kind: Secret, label_selectors: [app=web],
		patch: [{op: add, path: /data, value: {key: b3Blbi1zZXNhbWU=}}]}`).Changed().Hides("b3Blbi1zZXNhbWU")

	h.Create(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}, imagePullSecrets: [{name: one}]}`)
	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: faultproxy.Write}, faultproxy.LoseReply())
	h.Run(resourceModule, `{kind: ServiceAccount, name: a, json_patch: [{op: add, path: /imagePullSecrets/-, value: {name: two}}]}`, harness.Through(proxy)).
		Changed().Equal("result.imagePullSecrets[*].name", []string{"one", "two"})
}

func TestResourceSelectsByLabel(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	secrets := func(more string) harness.Args {
		return manifests(h, "kind: Secret, "+more,
			`{metadata: {name: a, labels: {tier: 1}}}`, `{metadata: {name: b, labels: {tier: 2}}}`, `{metadata: {name: c}}`)
	}
	left := func() (names []string) {
		for _, secret := range h.List(harness.Secret) {
			names = append(names, secret.Text("metadata.name"))
		}
		return names
	}
	run := h.FourRuns(resourceModule, secrets(`label_selectors: ["tier in (1,2)"]`)).Real.Equal("result.results[*].changed", []bool{true, true, false})
	assert.Contains(t, run.Text("result.results[2].msg"), "filtered by label_selectors")
	h.Run(resourceModule, secrets("")).Changed()

	for _, blank := range []string{
		`name: "", delete_all: true`, `src: "", delete_all: true`, `name: " ", label_selectors: [tier]`, `label_selectors: "", delete_all: true`,
		`definition: {metadata: {name: ""}}, label_selectors: [tier]`, `definition: {metadata: {name: null}}, label_selectors: [tier]`,
	} {
		h.Run(resourceModule, `{kind: Secret, state: absent, `+blank+`}`).Failed("empty", "every").Equal("changed", false)
	}
	h.Run(resourceModule, `{kind: Secret, name: b, src: "", state: absent, label_selectors: [tier=1]}`).Unchanged()
	h.FourRuns(resourceModule, `{kind: Secret, state: absent, label_selectors: [tier=1], wait: true}`)
	assert.Equal(t, []string{"b", "c"}, left())
	h.Run(resourceModule, `{kind: Secret, name: a, state: absent, delete_all: true}`).Unchanged()
	h.FourRuns(resourceModule, `{kind: Secret, state: absent, delete_all: true}`)
	assert.Empty(t, left())
}

func TestResourceContinuesOnError(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	run := h.Run(resourceModule, manifests(h, "continue_on_error: true, wait: true, wait_timeout: 0, validate: {fail_on_error: true}",
		`{kind: Nothing, metadata: {name: a}}`, `{kind: ConfigMap, metadata: {name: a, namespace: $NS-missing}}`,
		`{kind: ConfigMap, metadata: {name: a}, extra: x}`, `{kind: Service, metadata: {name: a}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`,
		configMapManifest("b", ""),
	)).Changed().Warned("passed over").Equal("result.results[*].changed", []bool{false, false, false, true, true}).
		Equal("result.results[1].error.status", 404).Equal("result.results[4].error", nil)
	for i, cause := range []string{"Nothing", "-missing", "extra", "timed out"} {
		assert.Contains(t, run.Text(fmt.Sprintf("result.results[%d].error.msg", i)), cause)
	}
	h.Run(resourceModule, `{kind: ConfigMap, name: c, definition: {extra: x}, validate: {fail_on_error: true, strict: false}}`).Changed()
	stranger := h.WriteKubeconfig(h.KubeconfigFor(&clientcmdapi.AuthInfo{Token: "unknown"}))
	h.Run(resourceModule, `{kind: ConfigMap, name: c, continue_on_error: true}`, harness.Kubeconfig(stranger)).Failed("401")
}

func TestResourceAppendsAHash(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	bundle := func(more string) harness.Args {
		return manifests(h, "append_hash: true"+more, configMapManifest("a", "hello: world"), `{kind: ServiceAccount, metadata: {name: a}}`)
	}
	h.FourRuns(resourceModule, bundle("")).Real.Equal("result.results[*].result.metadata.name", []string{"a-k49gh987ck", "a"})
	h.Run(resourceModule, bundle(", state: absent")).Equal("result.results[*].changed", []bool{true, true})
	h.Run(resourceModule, `{kind: Secret, name: a, append_hash: true, definition: {stringData: {a: text}}}`).Changed().Warned("not stringData")
}

func TestResourceSubmitsAReview(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	user := harness.As(h.User(harness.Allow("", "secrets", "get")))
	review := func(verb string) harness.Args {
		return manifests(h, "wait: true", `{apiVersion: authorization.k8s.io/v1, kind: SelfSubjectAccessReview,
			spec: {resourceAttributes: {namespace: $NS, resource: secrets, verb: `+verb+`}}}`)
	}
	h.Run(resourceModule, review("get"), user, harness.Check).Unchanged().Equal("result.status.allowed", true)
	h.Run(resourceModule, review("delete"), user).Unchanged().NoWarnings().Equal("result.status.allowed", false)
	h.Run(resourceModule, `{kind: TokenReview, definition: {spec: {token: open-sesame}}}`).Unchanged().Hides("open-sesame")
	h.Run(resourceModule, `{kind: TokenReview, name: a, state: absent}`).Failed("never stored")
}

func TestANullForAllKeysSparesKubeVirts(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	kept := harness.Args{"cdi.kubevirt.io/a": "x", "virtgo.kubevirt/a": "x"}
	for _, way := range []string{"", "force: true", "merge_type: merge", "apply: true"} {
		h.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: &keys {cdi.kubevirt.io/a: x, virtgo.kubevirt/a: x, other: x}, annotations: *keys}}`)
		args := manifests(h, way, `{kind: ConfigMap, metadata: {name: a, labels: null, annotations: null}}`)
		h.Run(resourceModule, args).Changed().Equal("result.metadata.labels", kept).
			Equal("result.metadata.annotations.other", nil).Equal("result.metadata.annotations[virtgo.kubevirt/a]", "x")
		h.Run(resourceModule, args).Unchanged()
	}
}

func TestResourceWaitsForAJobThatIsDeletedAtItsEnd(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const jobs harness.Kind = "batch/v1/Job"
	// The test stands in for the Job controller, so that it decides what the task gets to see.
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {managedBy: example.org/test, ttlSecondsAfterFinished: 0,
		template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}`
	task := watching(h, resourceModule, manifests(h, "wait: true", job))
	reader := watching(h, resourceInfoModule, `{kind: Job, wait: true}`)
	h.PatchStatus(jobs, "a", `{startTime: "2020-01-01T00:00:00Z", completionTime: "2020-01-01T00:00:01Z",
		conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True", lastTransitionTime: "2020-01-01T00:00:01Z"}]}`)
	task.Result().Changed().Equal("result.status.conditions[1].type", "Complete")
	reader.Result().Equal("resources[*].metadata.name", []string{"a"})
	h.WaitGone(jobs, "a")

	for reason, check := range map[string]func(*harness.Result){
		"Completed":            func(r *harness.Result) { r.Changed() },
		"BackoffLimitExceeded": func(r *harness.Result) { r.Failed("has failed", "BackoffLimitExceeded") },
	} {
		proxy := h.Proxy()
		proxy.Inject(faultproxy.Rule{Method: "GET", Path: "/jobs$"}, faultproxy.Before(func() {
			h.Create(fmt.Sprintf(`{apiVersion: v1, kind: Event, metadata: {generateName: a}, reason: %s, involvedObject: {namespace: $NS, uid: %s}}`,
				reason, h.Get(jobs, "a").Text("metadata.uid")))
			assert.NoError(t, h.Resource(jobs).Delete(t.Context(), "a", metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}))
		}))
		check(h.Run(resourceModule, manifests(h, "wait: true", job), harness.Through(proxy)))
	}
}

func TestCheckModePredictsTheSuccessorOfAService(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(resourceModule, manifests(h, "", machineManifest("Halted", "1"))).Changed()
	tasks := map[string]any{
		resourceModule:        manifests(h, "wait: true", `{kind: Service, metadata: {name: a}, spec: {ports: [{port: 22}]}}`),
		"kubevirt_vm_service": `{name: b, vm: web, ports: [{port: 22}]}`,
	}
	for module, args := range tasks {
		name := h.Run(module, args).Changed().Text("result.metadata.name")
		h.Patch(harness.Service, name, `metadata: {finalizers: [example.org/hold]}`)
		h.Delete(harness.Service, name)
		h.Run(module, args, harness.Check).Changed().Equal("result.metadata.deletionTimestamp", nil).Equal("result.spec.ports[0].port", 22)
		h.Patch(harness.Service, name, `metadata: {finalizers: null}`)
	}
}
