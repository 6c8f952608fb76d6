package e2e

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func TestResourceWaitsUntilPodsAreReady(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	workloads := func(more, image string) harness.Args {
		return manifests(h, "wait: true, "+more, workloadManifest("DaemonSet", image), workloadManifest("Deployment", image))
	}
	h.Run(resourceModule, workloads("stuck_timeout: 1", "missing")).Failed("stuck", "Pod ", "failed to pull").Equal("changed", true)
	h.WaitFor("apps/v1/DaemonSet", "web", "status.currentNumberScheduled", 2)
	h.Run(resourceInfoModule, `{api_version: apps/v1, kind: DaemonSet, name: web, wait: true, wait_timeout: 0}`).Failed("0/2")

	h.Run(resourceModule, workloads("", "mended")).Changed().
		Equal("result.results[0].result.status.numberReady", 2).Equal("result.results[1].result.status.readyReplicas", 1)
}

func TestResourceScalesPoolsAndReplicaSets(t *testing.T) {
	t.Parallel()
	const instance = `{metadata: {labels: {a: b}}, spec: {domain: {memory: {guest: 128Mi}, devices: {}}, volumes: [{name: root, containerDisk: {image: %s}}]}}`
	for kind, rest := range map[string]string{
		"VirtualMachinePool":               `pool.kubevirt.io/v1beta1, spec: {virtualMachineTemplate: {metadata: {labels: {a: b}}, spec: {runStrategy: Always, template: ` + instance + `}}`,
		"VirtualMachineInstanceReplicaSet": `kubevirt.io/v1, spec: {template: ` + instance,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			set := func(more, image string, replicas int) harness.Args {
				return manifests(h, "wait: true, name: set, kind: "+kind+more, fmt.Sprintf(`{apiVersion: `+rest+`, selector: {matchLabels: {a: b}}, replicas: "%d"}}`, image, replicas))
			}
			h.FourRuns(resourceModule, set("", "fedora", 2)).Real.Equal("result.status.readyReplicas", 2)
			h.FourRuns(resourceModule, set("", "fedora", 0)).Real.Equal("result.status.replicas", nil)
			h.Run(resourceModule, set(", stuck_timeout: 1", "missing", 1)).Failed("0 of 1", "missing")
		})
	}
}

func TestResourceWaitsForGuestsThatAnEarlierTaskLeft(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const set = "{kind: VirtualMachineInstanceReplicaSet, name: set, "
	h.Run(resourceModule, set+`wait: true, definition: {spec: {replicas: 2, selector: {matchLabels: {a: b}}, template: {
		metadata: {labels: {a: b}, annotations: {`+vmKnob+`stop-delay: hold}}, spec: {terminationGracePeriodSeconds: 600, domain: {memory: {guest: 128Mi}, devices: {}}}}}}}`).Changed()

	h.Run(resourceModule, set+"definition: {spec: {replicas: 1}}}").Changed()
	h.WaitFor("kubevirt.io/v1/VirtualMachineInstanceReplicaSet", "set", "status.replicas", 1)
	h.Run(resourceModule, set+"definition: {spec: {replicas: 1}}, wait: true, wait_timeout: 0}").Failed("1 too many still exist")

	h.Run(resourceModule, set+"state: absent}").Changed()
	h.Run(resourceModule, set+"state: absent, wait: true, wait_timeout: 0}").Failed("2 too many still exist").Equal("changed", false)
	for _, vmi := range h.List(harness.VMI) {
		h.Patch(harness.VMI, vmi.Text("metadata.name"), "metadata: {annotations: {"+vmKnob+"stop-delay: null}}")
	}
	h.Run(resourceModule, set+"state: absent, wait: true}").Unchanged().NoWarnings()
	assert.Empty(t, h.List(harness.VMI))
}

func TestResourceWarnsThatItCannotSeeAPoolsGuests(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Create(`{apiVersion: pool.kubevirt.io/v1alpha1, kind: VirtualMachinePool, metadata: {name: set}, spec: {replicas: 1, selector: {matchLabels: {a: b}},
		virtualMachineTemplate: {metadata: {labels: {a: b}}, spec: {runStrategy: Halted, template: {spec: {domain: {devices: {}}}}}}}}`)
	user := h.User(harness.Allow("pool.kubevirt.io", "virtualmachinepools", "get delete"))
	h.Run(resourceModule, `{kind: VirtualMachinePool, name: set, state: absent, wait: true, wait_sleep: 0}`, harness.As(user)).
		Changed().Warned("list virtualmachines")
}

func TestResourceWaitsForStorageAndMachines(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	const size = `accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Mi}}`
	h.Run(resourceModule, manifests(h, "wait: true",
		machineManifest("Always", "1"),
		`{apiVersion: cdi.kubevirt.io/v1beta1, kind: DataVolume, metadata: {name: a}, spec: {source: {blank: {}}, pvc: {`+size+`}}}`,
		`{kind: PersistentVolumeClaim, metadata: {name: b}, spec: {storageClassName: late, `+size+`}}`,
	)).Changed().NoWarnings().Equal("result.results[0].result.status.ready", true).
		Equal("result.results[1].result.status.phase", "Succeeded").Equal("result.results[2].result.status.phase", "Pending")

	h.Run(resourceModule, manifests(h, "wait: true", `{kind: PersistentVolumeClaim, metadata: {name: c}, spec: {`+size+`}}`)).Changed()
	h.Run(resourceModule, manifests(h, "force: true", `{kind: PersistentVolumeClaim, metadata: {name: c}, spec: {`+size+`}}`)).Unchanged()

	h.Run(resourceModule, manifests(h, "", machineManifest("Always", "2"))).Changed().Warned("restarted")
	h.Run(resourceModule, manifests(h, "wait: true", machineManifest("Halted", "2"))).Changed()
	assert.Nil(t, h.Find(harness.VMI, "web"))
}

func TestResourceInfoReads(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Create(`{apiVersion: v1, kind: Secret, metadata: {name: a, labels: {app: web}}, data: {key: dmFsdWU=}}`)
	h.Create(`{apiVersion: v1, kind: Secret, metadata: {name: b}}`)

	h.Run(resourceInfoModule, `{kind: secrets, label_selectors: [app=web]}`).Unchanged().Equal("resources[*].data.key", []string{"dmFsdWU="})
	h.Run(resourceInfoModule, `{kind: Secret, name: c}`).Unchanged().Equal("api_found", true).Equal("resources", []any{})
	h.Run(resourceInfoModule, `{kind: Node, field_selectors: [metadata.name=node1]}`).Equal("resources[*].kind", []string{"Node"})
	h.Run(resourceInfoModule, `{api_version: no.org/v1, kind: A}`).Unchanged().Equal("api_found", false)
	h.Run(resourceInfoModule, `{api_version: no.org/v1, kind: A, wait: true, wait_timeout: 0}`).Failed("to be served", "no.org/v1")
	h.Run(resourceInfoModule, `{kind: Deploymint, wait: true, wait_timeout: 0}`).Failed("no API group")
	h.Run(resourceInfoModule, `{kind: Secret, wait_count: 3, wait_timeout: 0}`).Failed("2 of the 3")
}

func TestResourceInfoOutlastsAMissingKindAndObject(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	proxy, widgets := h.Proxy(), harness.Kind(h.Text("$NS.example.org/v1/Widget"))
	task := h.Start(resourceInfoModule, `{`+theWidget+`, wait_condition: {type: Ready}}`, harness.Through(proxy))
	h.Eventually("the module to look for the kind", func() bool { return len(proxy.Requests()) > 1 })

	definition := widgetDefinition(t, h, withStatus)
	h.Run(resourceModule, manifests(h, "wait: true, wait_timeout: 4", definition, widgetManifest)).Changed().Warned("no status yet")
	h.Eventually("the module to watch", func() bool { return len(proxy.Requests().Matching(faultproxy.Watch, "")) > 0 })
	h.Run(resourceModule, manifests(h, "state: absent, wait: true", definition)).Changed()
	h.Run(resourceModule, manifests(h, "", definition, widgetManifest)).Changed()
	assert.True(t, task.Running())

	h.PatchStatus(widgets, "w", `conditions: [{type: Ready, status: "True"}]`)
	task.Result().Unchanged().Equal("api_found", true).Equal("resources[0].metadata.uid", h.Get(widgets, "w").Text("metadata.uid"))
}
