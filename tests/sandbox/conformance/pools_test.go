package conformance

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestPoolsAndReplicaSets(t *testing.T) {
	t.Parallel()
	const instance = `{metadata: {labels: {a: b}}, spec: {domain: {memory: {guest: 128Mi}, devices: {}}}}`
	for kind, c := range map[string]struct {
		apiVersion, resource, template string
		member                         harness.Kind
		names, pause, mismatch         string
	}{
		"VirtualMachinePool": {
			"pool.kubevirt.io/v1beta1", "virtualmachinepools",
			`virtualMachineTemplate: {metadata: {labels: {a: b}}, spec: {runStrategy: Always, template: ` + instance + `}}`,
			harness.VM, `^set-[01]$`, "SuccessfulPaused",
			`"virtualmachinepool-validator.kubevirt.io" denied the request: selector does not match labels., selector is immutable after creation.`,
		},
		"VirtualMachineInstanceReplicaSet": {
			"kubevirt.io/v1", "virtualmachineinstancereplicasets", `template: ` + instance,
			harness.VMI, `^set[a-z0-9]{5}$`, "Paused",
			`"virtualmachinereplicaset-validator.kubevirt.io" denied the request: selector does not match labels.`,
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			h, set := harness.New(t), harness.Kind(c.apiVersion+"/"+kind)
			created := h.Create(`{apiVersion: ` + c.apiVersion + `, kind: ` + kind + `, metadata: {name: set},
				spec: {replicas: 2, selector: {matchLabels: {a: b}}, ` + c.template + `}}`)
			assert.NotContains(t, created.Map("spec").YAML(), "firmware", "a template gets no defaults")

			ready := h.WaitFor(set, "set", "status.readyReplicas", 2)
			assert.Equal(t, harness.Object{"labelSelector": "a=b", "replicas": 2, "readyReplicas": 2}, ready.Map("status"))
			members := h.List(c.member)
			require.Len(t, members, 2)
			for _, member := range members {
				assert.Regexp(t, c.names, member.Text("metadata.name"))
			}

			h.Patch(set, "set", `spec: {paused: true, replicas: 0}`)
			paused := h.WaitFor(set, "set", "status.conditions[type=ReplicaPaused].reason", c.pause)
			assert.Equal(t, 2, paused.Int("status.replicas"))

			h.Patch(set, "set", `spec: {paused: false}`)
			empty := h.WaitUntil(set, "set", func(o harness.Object) bool { return o.Int("status.replicas") == 0 })
			assert.Equal(t, harness.Object{"labelSelector": "a=b"}, empty.Map("status"), "a count of zero is left out")

			empty.Map("spec.selector.matchLabels")["a"] = "other"
			code, refusal := h.Request(http.MethodPut, "/apis/"+c.apiVersion+"/namespaces/$NS/"+c.resource+"/set", empty)
			assert.Equal(t, http.StatusUnprocessableEntity, code)
			assert.Equal(t, "admission webhook "+c.mismatch, refusal.Text("message"))
		})
	}
}
