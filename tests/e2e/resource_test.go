package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const (
	resourceModule     = "kubevirt_resource"
	resourceInfoModule = "kubevirt_resource_info"

	deploymentKind harness.Kind = "apps/v1/Deployment"
	crdKind        harness.Kind = "apiextensions.k8s.io/v1/CustomResourceDefinition"
)

// manifests returns the arguments for a definition of these documents, with more given as YAML.
func manifests(h *harness.Harness, more string, documents ...string) harness.Args {
	args, text := harness.Args(h.Parse("{"+more+"}")), ""
	for _, document := range documents {
		text += "---\n" + h.Text(document) + "\n"
	}
	args["definition"] = text
	return args
}

func configMapManifest(name, data string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}`, name, data)
}

func workloadManifest(kind, image string) string {
	return fmt.Sprintf(`
		apiVersion: apps/v1
		kind: %s
		metadata: {name: web}
		spec:
		  selector: {matchLabels: {app: %[1]s}}
		  template:
		    metadata: {labels: {app: %[1]s}}
		    spec:
		      containers:
		        - {name: app, image: %s, ports: [{containerPort: "80"}], env: [{name: PORT, value: 80}], resources: {requests: {cpu: 0.01}}}`, kind, image)
}

func machineManifest(strategy, cores string) string {
	return fmt.Sprintf(`
		apiVersion: kubevirt.io/v1
		kind: VirtualMachine
		metadata: {name: web, labels: {tier: 1}}
		spec:
		  runStrategy: %s
		  template:
		    spec:
		      domain:
		        cpu: {cores: %s}
		        memory: {guest: 1024Mi}
		        devices: {disks: [{name: root, disk: {readonly: false}}]}
		      volumes:
		        - {name: root, containerDisk: {image: fedora}}
		        - {name: init, cloudInitNoCloud: {userData: "#cloud-config\npassword: open-sesame"}}`, strategy, cores)
}

// deleteAtEnd removes a cluster-wide object, if it is still there when the test ends.
func deleteAtEnd(t *testing.T, h *harness.Harness, kind harness.Kind, name string) {
	objects, ctx := h.Resource(kind), context.WithoutCancel(t.Context())
	t.Cleanup(func() {
		if err := objects.Delete(ctx, h.Text(name), metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			assert.NoError(t, err)
		}
	})
}

// widgetDefinition defines a kind in a group of the test's own, and removes it when the test ends.
func widgetDefinition(t *testing.T, h *harness.Harness, version string) string {
	deleteAtEnd(t, h, crdKind, "widgets.$NS.example.org")
	return `
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: widgets.$NS.example.org}
		spec:
		  group: $NS.example.org
		  scope: Namespaced
		  names: {kind: Widget, plural: widgets}
		  versions:
		    - {name: v1, served: true, storage: true, ` + version + `}`
}

const (
	anySchema      = `schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}`
	withStatus     = `subresources: {status: {}}, ` + anySchema
	widgetManifest = `{apiVersion: $NS.example.org/v1, kind: Widget, metadata: {name: w}, spec: {parts: [a]}}`
	theWidget      = `api_version: $NS.example.org/v1, kind: Widget, name: w`
)

func TestResourceCreatesUpdatesAndDeletes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.FourRuns(resourceModule, manifests(h, "", configMapManifest("a", "port: 80, old: x"))).Real.
		Equal("method", "create").Equal("result.data.port", "80").NoWarnings()
	h.FourRuns(resourceModule, `{kind: cm, name: a, state: patched, definition: {data: {old: null, new: z}}}`).Real.
		Equal("method", "update").Equal("result.data", harness.Args{"port": "80", "new": "z"}).
		Equal("diff.before.data", harness.Args{"old": "x"})
	h.FourRuns(resourceModule, manifests(h, "force: true", configMapManifest("a", "only: this"))).Real.
		Equal("method", "replace").Equal("result.data", harness.Args{"only": "this"})
	deleted := h.FourRuns(resourceModule, `{kind: ConfigMap, name: a, state: absent, wait: true}`)
	deleted.Again.Equal("method", "delete").Equal("result", harness.Args{})

	h.Run(resourceModule, manifests(h, "state: patched", configMapManifest("a", ""))).Unchanged().Warned("does not exist")
	h.Run(resourceModule, `{definition: "# nothing"}`).Unchanged().Warned("no objects").Equal("result.results", []any{})
	generated := h.Run(resourceModule, `{kind: ConfigMap, generate_name: made-}`).Changed()
	assert.Regexp(t, `^made-\w{5}$`, generated.Text("result.metadata.name"))
}

func TestResourceWithNothingToDoCostsOneReadPerObject(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	args := manifests(h, "wait: true",
		workloadManifest("Deployment", "app"), machineManifest("Halted", `"2"`), configMapManifest("a", ""),
		`{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: value}}`,
		`{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {selector: {a: b}, ports: [{port: 80}]}}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}`)
	h.Run(resourceModule, args).Changed().Equal("result.results[*].result.kind", []string{"Deployment", "VirtualMachine", "ConfigMap", "Secret", "Service", "Role"})

	proxy := h.Proxy()
	h.Run(resourceModule, args, harness.Through(proxy)).Unchanged().NoWarnings()
	assert.Len(t, proxy.Requests(), 6, proxy.Requests().Lines())
}

func TestResourceKeepsASidecarAndFinalizers(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	h.Run(resourceModule, manifests(h, "", workloadManifest("Deployment", "one"))).Changed()
	h.Apply(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: sidecar, image: side}]}}}}`)

	const images = "result.spec.template.spec.containers[*].image"
	assert.ElementsMatch(t, []string{"two", "side"}, h.FourRuns(resourceModule, manifests(h, "", workloadManifest("Deployment", "two"))).Real.Texts(images))
	h.FourRuns(resourceModule, manifests(h, "merge_type: merge", workloadManifest("Deployment", "two"))).Real.Equal(images, []string{"two"})
	h.WaitUntil(deploymentKind, "web", func(o harness.Object) bool { return o.Has("metadata.annotations[deployment.kubernetes.io/revision]") })
	h.Run(resourceModule, manifests(h, "force: true", workloadManifest("Deployment", "two"))).Unchanged()

	const web = `api_version: apps/v1, kind: Deployment, name: web`
	h.Run(resourceModule, `{`+web+`, definition: {spec: {replica: 2}}}`).Unchanged().Warned("did you mean `replicas`")
	h.Run(resourceModule, `{`+web+`, definition: {spec: {strategy: {type: Recreate}}}}`).Failed("rollingUpdate", "to null")

	h.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, finalizers: [example.org/theirs]}}`)
	h.FourRuns(resourceModule, `{kind: ConfigMap, name: a, definition: {metadata: {finalizers: [example.org/ours]}}}`).Real.
		Equal("result.metadata.finalizers", []string{"example.org/theirs", "example.org/ours"})
	h.Run(resourceModule, `{kind: ConfigMap, name: a, state: absent, wait: true, wait_timeout: 0}`).Failed("example.org/theirs").Equal("changed", true)
	h.Run(resourceModule, `{kind: ConfigMap, name: a}`, harness.Check).Changed().Equal("method", "create")
	successor := watching(h, resourceModule, `{kind: ConfigMap, name: a}`)
	h.Run(resourceModule, `{kind: ConfigMap, name: a, definition: {metadata: {finalizers: []}}}`).Changed()
	successor.Result().Changed().Equal("method", "create").Equal("result.metadata.deletionTimestamp", nil)
}

func TestResourceTellsAPortsProtocolsApart(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	dns := func(ports string) harness.Args {
		return manifests(h, "name: dns",
			`{kind: Service, spec: {ports: [`+strings.ReplaceAll(ports, "NUMBER", "port")+`]}}`,
			`{apiVersion: apps/v1, kind: ReplicaSet, spec: {replicas: 0, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}},
				spec: {containers: [{name: a, image: a, ports: [`+strings.ReplaceAll(ports, "NUMBER", "containerPort")+`]}]}}}}`)
	}
	h.Run(resourceModule, dns(`{name: tcp, NUMBER: 53}`)).Changed()
	for _, name := range []string{"udp", "renamed"} {
		run := h.FourRuns(resourceModule, dns(`{name: tcp, NUMBER: 53}, {name: `+name+`, NUMBER: 53, protocol: UDP}`)).Real
		for _, ports := range []string{"result.results[0].result.spec.ports[*].", "result.results[1].result.spec.template.spec.containers[0].ports[*]."} {
			run.Equal(ports+"name", []string{"tcp", name}).Equal(ports+"protocol", []string{"TCP", "UDP"})
		}
	}
}

func TestResourceAppliesOnTheServer(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const ours = "apply: true, server_side_apply: {field_manager: ours}"
	h.FourRuns(resourceModule, manifests(h, ours, configMapManifest("a", "a: x, b: x"))).Real.Equal("method", "apply")
	h.FourRuns(resourceModule, manifests(h, ours, configMapManifest("a", "a: x"))).Real.Equal("result.data", harness.Args{"a": "x"})
	h.Run(resourceModule, manifests(h, "server_side_apply: {}", configMapManifest("a", "a: z"))).Failed("conflict", "ours")
	h.FourRuns(resourceModule, manifests(h, "server_side_apply: {force_conflicts: true}", configMapManifest("a", "a: z")))
}

func TestResourceMasksSecrets(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	secret := func(more, fields string) harness.Args {
		return manifests(h, "_ansible_verbosity: 4, "+more, `{apiVersion: v1, kind: Secret, metadata: {name: a}, `+fields+`}`)
	}
	for _, password := range []string{"first-secret", "second-secret"} {
		runs := h.FourRuns(resourceModule, secret("", "stringData: {password: "+password+"}"))
		encoded := base64.StdEncoding.EncodeToString([]byte(password))
		for _, run := range []*harness.Result{runs.Check, runs.Real, runs.Again} {
			run.Hides(password, encoded)
		}
		assert.Equal(t, encoded, h.Get(harness.Secret, "a").Text("data.password"))
		h.Run(resourceModule, harness.Args{"definition": runs.Real.Get("result")}).Failed("mask")
		h.Run(resourceModule, secret("mask_secrets: false", "type: Opaque")).Unchanged().Equal("result.data.password", encoded)
	}
	h.Run(resourceModule, secret("", "data: {password: not-encoded}")).Failed(`data["password"]`, "stringData").Hides("not-encoded")
	h.Run(resourceModule, secret("", "stringData: {pin: 98765432}")).Changed().Warned("quotes").Hides("98765432")
	h.Run(resourceModule, secret("", "stringData: {pin: 9876.5432}")).Changed().Warned("quotes").Hides("9876.5432")
}

func TestResourceTypesAndProtectsMachines(t *testing.T) {
	t.Parallel()
	for name, way := range map[string]string{"merged": "", "replaced": "force: true", "applied": "server_side_apply: {force_conflicts: true}"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			const spec = "result.spec.template.spec."
			created := h.FourRuns(resourceModule, manifests(h, way, machineManifest("Halted", `"2"`))).Real.
				Equal(spec+"domain.cpu.cores", 2).Equal("result.metadata.labels.tier", "1").Hides("open-sesame")
			code, _ := h.Request("PUT", "/apis/subresources.kubevirt.io/v1/namespaces/$NS/virtualmachines/web/addvolume", h.Parse(
				`{name: extra, disk: {disk: {bus: scsi}}, volumeSource: {persistentVolumeClaim: {claimName: extra, hotpluggable: true}}}`))
			assert.Equal(t, 202, code)

			h.FourRuns(resourceModule, manifests(h, way, machineManifest("Halted", "4"))).Real.
				Equal(spec+"domain.firmware", created.Get(spec+"domain.firmware")).
				Equal(spec+"volumes[*].name", []string{"root", "init", "extra"}).Equal("kept_volumes", []string{"extra"})
		})
	}
}

func TestResourceNamesAMachinesDisksAndConflicts(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const web = `api_version: kubevirt.io/v1, kind: VirtualMachine, name: web`
	h.Run(resourceModule, manifests(h, "", machineManifest("Halted", "1"))).Changed()
	h.Run(resourceModule, `{`+web+`, definition: {spec: {template: {spec: {domain: {cpu: {corse: 2}}}}}}}`).Unchanged().Warned("corse", "cores")
	h.Create(`{apiVersion: instancetype.kubevirt.io/v1beta1, kind: VirtualMachineInstancetype, metadata: {name: small}, spec: {cpu: {guest: 1}, memory: {guest: 1Gi}}}`)
	h.Run(resourceModule, `{`+web+`, definition: {spec: {instancetype: {kind: VirtualMachineInstancetype, name: small}}}}`).
		Failed("spec.template.spec.domain.memory", "to null")

	h.Run(resourceModule, `{`+web+`, definition: {spec: {
		dataVolumeTemplates: [{metadata: {name: disk}, spec: {source: {blank: {}}, storage: {resources: {requests: {storage: 1Gi}}}}}],
		template: {spec: {volumes: [{name: root, dataVolume: {name: disk}}]}}}}}`).Changed()
	h.WaitFor(harness.DataVolume, "disk", "metadata.name", "disk")
	h.Run(resourceModule, `{`+web+`, state: absent}`, harness.Check).Changed().Equal("deleted_volumes", []string{"disk"})

	h.Patch(harness.VM, "web", `metadata: {finalizers: [example.org/stuck]}`)
	h.Delete(harness.VM, "web")
	h.Run(resourceModule, `{`+web+`, state: patched, definition: {metadata: {finalizers: []}}}`).Changed()
	h.WaitGone(harness.VM, "web")
}

func TestResourceTakesBackWhatKubectlPrints(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(resourceModule, manifests(h, "wait: true", workloadManifest("Deployment", "app"), machineManifest("Halted", "1"))).Changed()
	saved := h.Parse(harness.Args{"apiVersion": "v1", "kind": "List", "items": []any{h.Get(deploymentKind, "web"), h.Get(harness.VM, "web")}})
	src := h.WriteFile("saved.yml", saved.YAML())

	h.Run(resourceModule, harness.Args{"src": src}).Unchanged()
	h.Run(resourceModule, harness.Args{"src": src, "state": "absent", "wait": true}).Changed()
	h.FourRuns(resourceModule, harness.Args{"src": src})
}

func TestResourceOrdersABundle(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	deleteAtEnd(t, h, harness.Namespace, "$NS-new")
	documents := []string{
		widgetManifest, configMapManifest("a", ""), widgetDefinition(t, h, anySchema), `{apiVersion: v1, kind: Namespace, metadata: {name: $NS-new}}`,
	}
	runs := h.FourRuns(resourceModule, manifests(h, "namespace: $NS-new", documents...))
	for _, run := range []*harness.Result{runs.Check, runs.Real} {
		run.Equal("result.results[*].method", []string{"create", "create", "create", "create"}).NoWarnings().
			Equal("result.results[*].result.kind", []string{"Widget", "ConfigMap", "CustomResourceDefinition", "Namespace"})
	}

	// A custom kind has no strategic merge, which only the server can say.
	const edit = `namespace: $NS-new, ` + theWidget + `, definition: {spec: {parts: [b]}}`
	h.Run(resourceModule, `{merge_type: strategic-merge, `+edit+`}`).Failed("merge_type")
	h.FourRuns(resourceModule, `{`+edit+`}`).Real.Equal("result.spec.parts", []string{"b"})
	h.Run(resourceModule, `{status: {a: b}, `+edit+`}`).Failed("no status subresource")

	removal := manifests(h, "namespace: $NS-new, state: absent, wait: true", documents[:3]...)
	h.FourRuns(resourceModule, removal).Again.NoWarnings()
	assert.Nil(t, h.Find(crdKind, h.Text("widgets.$NS.example.org")))
}

func TestResourceChecksEverythingBeforeTheFirstWrite(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy := h.Proxy()
	for document, causes := range map[string][]string{
		"kind: ConfigMap\nkind: Secret":                         {"line 5", "twice"},
		"kind: [":                                               {"line"},
		`{metadata: {name: b}}`:                                 {"object 2 of definition", "no kind"},
		`{kind: ConfigMap}`:                                     {"no name"},
		`{kind: ConfigMap, metadata: b}`:                        {"metadata must be a mapping"},
		`{kind: ConfigMap, metadata: {name: ../b}}`:             {"not a valid name"},
		`{kind: Deploymint, metadata: {name: b}}`:               {"Deploymint", "no API group"},
		`{apiVersion: no.org/v1, kind: A, metadata: {name: b}}`: {"no.org/v1"},
		machineManifest("Halted", "many"):                       {"spec.template.spec.domain.cpu.cores"},
	} {
		h.Run(resourceModule, manifests(h, "", configMapManifest("a", ""), document), harness.Through(proxy)).Failed(causes...).Equal("changed", false)
	}
	for args, cause := range map[string]string{
		`{kind: cm, name: a, namespace: null}`:                         "no namespace",
		`{kind: cm, state: absent, delete_all: true, name: ""}`:        "every match",
		`{kind: cm, state: absent}`:                                    "delete_all",
		`{kind: cm, state: absent, delete_all: true, namespace: null}`: "no namespace",
		`{kind: cm, state: absent, label_selectors: [""]}`:             "empty item",
		`{kind: cm, state: absent, label_selectors: [a in]}`:           "label_selectors is not valid",
		`{kind: cm, name: a, json_patch: [{op: add, path: /a}]}`:       "needs a value",
		`{kind: cm, name: a, conditions: [{type: A}]}`:                 "True, False or Unknown",
		`{src: nowhere.yml}`:                                           "nowhere.yml",
		`{src: a.yml, definition: {}}`:                                 "mutually exclusive",
		`{definition: a.yml}`:                                          "file's name",
		`{definition: [{kind: a}, {kind: b}], status: {a: b}}`:         "one object",
	} {
		h.Run(resourceModule, args, harness.Through(proxy)).Failed(cause)
	}
	assert.Empty(t, proxy.Requests().Writes())
}

func TestResourceSaysHowFarItCame(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	title := func(name string) string { return "ConfigMap " + h.Namespace + "/" + name }
	h.Run(resourceModule, manifests(h, "", configMapManifest("a", ""), configMapManifest("b", "no/key: x"), configMapManifest("c", ""))).
		Failed("cannot create "+title("b"), "; applied: "+title("a"), "not applied: "+title("b")+", "+title("c")).
		Equal("changed", true).Equal("status", 422).
		Equal("applied", []string{title("a")}).Equal("not_applied", []string{title("b"), title("c")}).
		Equal("result.results[*].changed", []bool{true, false, false})
	assert.Nil(t, h.Find(harness.ConfigMap, "c"))
}

func TestResourceSetsStatus(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.FourRuns(resourceModule, manifests(h, "", widgetDefinition(t, h, withStatus)))
	h.Run(resourceModule, `{`+theWidget+`, status: {a: b}}`).Failed("does not exist")
	h.FourRuns(resourceModule, manifests(h, "conditions: [{type: Theirs, status: Unknown}]", widgetManifest)).Check.
		Equal("result.status.conditions[0].type", "Theirs")

	const report = `{` + theWidget + `, status: {phase: Up}, conditions: [{type: Ready, status: %t, reason: Why, observedGeneration: "1"}]}`
	h.FourRuns(resourceModule, fmt.Sprintf(report, false)).Real.Equal("diff.after.status.phase", "Up").
		Equal("result.status.conditions[1].observedGeneration", 1)

	proxy := h.Proxy()
	proxy.Inject(faultproxy.Rule{Method: "PATCH"}, faultproxy.Before(func() {
		h.Patch(harness.Kind(h.Text("$NS.example.org/v1/Widget")), "w", `spec: {parts: [b]}`)
	}))
	h.Run(resourceModule, fmt.Sprintf(report, true), harness.Through(proxy)).Changed().
		Equal("result.status.conditions[*].status", []string{"Unknown", "True"}).Equal("result.spec.parts", []string{"b"})
	for _, line := range proxy.Requests().Lines() {
		assert.Contains(t, line, h.Text("/apis/$NS.example.org/v1"), "no other group is asked")
	}
}
