package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"virtgo.kubevirt/tests/harness"
)

func TestANameThatNothingCanHaveIsRefused(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	proxy := h.Proxy()
	refused := func(module string, args any) {
		t.Log(module, args)
		h.Run(module, args, harness.Through(proxy)).Failed("not a valid name", "did you mean web01?").Equal("changed", false)
	}
	for module, args := range everyTask(h) {
		for _, option := range []string{"name", "vm", "vms", "source_node"} {
			if args[option] != nil {
				refused(module, overlaid(args, harness.Args{option: "WEB01"}))
			}
		}
	}
	refused(vmModule, "{state: absent, definition: {metadata: {name: WEB01}}}")
	refused(resourceModule, "{state: absent, api_version: kubevirt.io/v1, kind: VirtualMachine, name: WEB01}")
	assert.Empty(t, proxy.Requests().Lines())

	h.Run(resourceModule, "{state: absent, api_version: rbac.authorization.k8s.io/v1, kind: Role, name: 'team:Reader'}").Unchanged().NoWarnings()
	h.Run(resourceModule, "{state: absent, api_version: networking.k8s.io/v1, kind: Ingress, name: WEB01}").Unchanged().Warned("check its spelling")
}

func TestAnotherManagerIsNamedOnce(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Run(fleetModule, fleetTask(h, 2, "run_strategy: Halted, labels: {app: web, argocd.argoproj.io/instance: shop}", "")).Changed().NoWarnings()
	once := func(result *harness.Result, texts ...string) {
		assert.Len(t, result.Changed().Warned(texts...).Warnings(), 1)
	}
	const argo = "managed by the Argo CD application shop"

	runs := h.FourRuns(vmModule, "{name: web-0, labels: {tier: a}, state: started, wait: true}")
	once(runs.Check, argo)
	once(runs.Real, argo)
	runs.Again.NoWarnings()
	once(h.Run(vmModule, "{name: web-0, state: stopped, wait: true}"), argo)
	once(h.Run(fleetModule, "{label_selectors: app=web, state: patched, vm_defaults: {labels: {tier: b}}}"), argo, "likewise for 1 more")

	h.Create(`{apiVersion: pool.kubevirt.io/v1beta1, kind: VirtualMachinePool, metadata: {name: workers}, spec: {
		replicas: 1, selector: {matchLabels: {app: w}}, virtualMachineTemplate: {metadata: {labels: {app: w}}, spec: {runStrategy: Halted,
		template: {metadata: {labels: {app: w}}, spec: {domain: {memory: {guest: 64Mi}, devices: {}}}}}}}}`)
	h.WaitFor(harness.VM, "workers-0", "metadata.name", "workers-0")
	once(h.Run(vmModule, "{name: workers-0, state: absent}"), "the VirtualMachinePool workers, which may create it again")
}

func TestABlankNeverWidensADelete(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	h.Create("{apiVersion: v1, kind: Secret, metadata: {name: keys, labels: {app: web}}}")
	for _, blank := range []string{"name: '', delete_all: true", "src: ' ', delete_all: true", "name: '', label_selectors: app=web", "label_selectors: '', delete_all: true"} {
		h.Run(resourceModule, "{kind: Secret, state: absent, "+blank+"}").Failed("empty").Equal("changed", false)
	}
	h.Run(resourceModule, "{kind: Secret, state: absent, name: keys, definition: ''}").Unchanged()
	assert.Len(t, h.List(harness.Secret), 1)
	h.Run(credentialsModule, "{vm: web, guest_user: me, state: absent, guest_password: ''}").Failed("guest_password is empty")
}

func TestAnOptionWithoutEffectWarns(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	for _, c := range []struct{ module, args, warning string }{
		{"kubevirt_vm_info", "{wait_timeout: 60}", "wait_timeout and stuck_timeout have no effect"},
		{migrateModule, "{vm: web, state: cancelled, source_node: node1}", "source_node has no effect"},
		{resourceModule, "{kind: ConfigMap, name: a, force: true, merge_type: merge}", "merge_type has no effect"},
		{resourceModule, "{kind: ConfigMap, name: a, delete_all: true}", "delete_all has no effect"},
	} {
		h.Run(c.module, c.args, harness.Check).Warned(c.warning)
	}
}
