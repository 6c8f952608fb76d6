package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

const isAPrediction = "so this result is a prediction"

// previewing returns a function that runs the tasks of one playbook in check mode. None of them may write.
func previewing(t *testing.T, h *harness.Harness) func(module string, args any) *harness.Result {
	h, proxy := h.InOneRun(), h.Proxy()
	t.Cleanup(func() { assert.Empty(t, proxy.Requests().Writes().Lines()) })
	return func(module string, args any) *harness.Result {
		t.Helper()
		return h.Run(module, args, harness.Check, harness.Diff, harness.Through(proxy))
	}
}

func TestFirstRunPredictsEachTaskOnAVM(t *testing.T) {
	t.Parallel()
	preview := previewing(t, harness.New(t))
	preview(vmModule, serverTask("web", "Halted", "")).Changed().NoWarnings()
	preview(pvcModule, "{name: data, size: 1Gi, cdi_source: {blank: true}}").Changed().NoWarnings()

	// Each task passes with the first name in place of @, and fails with the second.
	for _, c := range []struct{ module, args, predicted, mistyped string }{
		{vmModule, "{name: @, state: started, wait_for: ip}", "web", "wep"},
		{vmModule, "{name: @, state: patched, labels: {a: b}}", "web", "wep"},
		{vmModule, "{name: @, cpu_cores: 2, run_strategy: Always}", "web", "wep"},
		{fleetModule, "{vms: [@], state: restarted}", "web", "wep"},
		{fleetModule, "{vms: [@], vm_defaults: {cpu_cores: 2, run_strategy: Always}}", "web", "wep"},
		{pvcModule, "{name: @, labels: {a: b}}", "data", "date"},
		{diskModule, "{vm: @, name: data}", "web", "wep"},
		{diskModule, "{vm: web, name: @}", "data", "date"},
		{diskModule, "{vm: @, name: more, size: 1Gi}", "web", "wep"},
		{diskModule, "{vm: web, name: @}", "more", "mare"},
		{serviceModule, "{vm: @, name: ssh, ports: [{port: 22}]}", "web", "wep"},
		{migrateModule, "{vm: @}", "web", "wep"},
		{snapshotModule, "{vm: @, name: before}", "web", "wep"},
		{snapshotModule, "{name: @, state: restored, stop_vm: true}", "before", "befor"},
		{cloneModule, "{snapshot: @, name: copy}", "before", "befor"},
		{cloneModule, "{vm: @, name: second}", "copy", "cop"},
		{vmModule, "{name: @, state: started}", "second", "secnd"},
		{"kubevirt_vm_credentials", "{vm: @, guest_user: root, guest_password: not-a-real-one}", "web", "wep"},
		{snapshotModule, "{name: before, vm: @, state: restored}", "web", "wep"},
		{snapshotModule, "{latest: true, vm: @, state: restored}", "web", "wep"},
		{"kubevirt_image", "{vm: @, name: golden}", "web", "wep"},
		{"kubevirt_image", "{snapshot: @, name: silver}", "before", "befor"},
		{resourceModule, "{kind: DataSource, name: @, conditions: [{type: Seen, status: true}]}", "golden", "goldn"},
		{"kubevirt_vm_export", "{vm: @, dest: disk.img}", "web", "wep"},
		{"kubevirt_vm_console", "{vm: @, dialog: [{send: hello}]}", "web", "wep"},
		{resourceModule, "{kind: Service, name: @, json_patch: [{op: add, path: /metadata/labels, value: {}}]}", "ssh", "shh"},
	} {
		t.Log(c.module, c.args)
		preview(c.module, strings.ReplaceAll(c.args, "@", c.mistyped)).Failed(c.mistyped).Equal("changed", false)
		preview(c.module, strings.ReplaceAll(c.args, "@", c.predicted)).Changed().Warned(isAPrediction)
	}
	labelled := preview(resourceModule, "{kind: VirtualMachine, name: web, state: patched, definition: {metadata: {labels: {a: b}}}}").Changed()
	assert.Len(t, labelled.Warnings(), 1, "what is unknown of a VM is not missing")
	for module, args := range map[string]string{
		"kubevirt_vm_info":          "{name: web, wait: true}",
		"vmi_info":                  "{label_selectors: [a=b], wait_count: 1}",
		"kubevirt_resource_info":    "{kind: PersistentVolumeClaim, name: data, wait: true}",
		"kubevirt_vm_snapshot_info": "{vm: web}",
		"kubevirt_vm_guest_info":    "{vm: web, wait: true}",
		"kubevirt_vm_console_info":  "{vm: web}",
	} {
		preview(module, args).Unchanged().Warned(isAPrediction)
	}

	for _, c := range [][2]string{{snapshotModule, "before"}, {serviceModule, "ssh"}, {pvcModule, "data"}, {vmModule, "web"}} {
		absent := harness.Args{"name": c[1], "state": "absent"}
		preview(c[0], absent).Changed().Warned(isAPrediction)
		preview(c[0], absent).Unchanged()
	}
	preview(vmModule, "{name: web, state: started}").Failed("not found")
}

func TestFirstRunPredictsNamespacesKindsAndInstancetypes(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	preview := previewing(t, h)
	const inNew, widget = "{namespace: $NS-new, name: a, ", "api_version: $NS.example.org/v1, kind: Widget, "
	later := [][2]string{
		{vmModule, inNew + "memory: 1Gi, state: started, wait: true}"},
		{pvcModule, inNew + "size: 1Gi, cdi_source: {blank: true}, wait: true}"},
		{fleetModule, "{namespace: $NS-new, vms: [b, c], vm_defaults: {memory: 1Gi}}"},
		{resourceModule, inNew + "kind: ConfigMap, wait: true}"},
		{resourceModule, "{" + widget + "name: a, definition: {spec: {size: 1}}, wait: true}"},
		{vmModule, "{name: typed, instancetype: {kind: VirtualMachineInstancetype, name: tiny}, spec: {domain: {devices: {}}}}"},
	}
	for _, c := range later[:5] {
		preview(c[0], c[1]).Failed()
	}
	preview(resourceModule, "{kind: Namespace, name: $NS-new}").Changed()
	preview(resourceModule, `{api_version: instancetype.kubevirt.io/v1beta1, kind: VirtualMachineInstancetype, name: tiny,
		definition: {spec: {cpu: {guest: 1}, memory: {guest: 1Gi}}}}`).Changed()
	preview(resourceModule, `{api_version: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, name: widgets.$NS.example.org, definition: {spec: {
		group: $NS.example.org, scope: Namespaced, names: {kind: Widget, plural: widgets},
		versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}}`).Changed()
	for _, c := range later {
		preview(c[0], c[1]).Changed()
	}
	preview(resourceModule, "{"+widget+"name: a, conditions: [{type: Ready, status: true, reason: Done}]}").Changed().Warned(isAPrediction)
	preview("kubevirt_resource_info", "{"+widget+"name: a, wait: true}").Unchanged().Warned(isAPrediction)
	preview(resourceModule, "{"+widget+"name: a, state: absent}").Changed()
	preview(resourceModule, "{api_version: $NS.example.org/v1, kind: Wodget, name: a}").Failed("Wodget")
}

func TestFirstRunPredictionsBindNoRealTask(t *testing.T) {
	t.Parallel()
	h := harness.New(t).InOneRun()
	create, start, absent := serverTask("web", "Halted", ""), "{name: web, state: started}", "{name: web, state: absent, wait: true}"
	h.Run(vmModule, create, harness.Check).Changed()
	h.Run(vmModule, start).Failed("not found")
	h.Run(vmModule, start, harness.Check).Changed()
	h.InOneRun().Run(vmModule, start, harness.Check).Failed("not found")

	h.Run(vmModule, create).Changed()
	h.Run(vmModule, create, harness.Check).Unchanged().NoWarnings()
	// The VM is real now, and what it would be given is predicted.
	h.Run(pvcModule, "{name: data, size: 1Gi, cdi_source: {blank: true}}", harness.Check).Changed()
	h.Run(diskModule, "{vm: web, name: data}", harness.Check).Changed().Equal("result.spec.template.spec.volumes[name=data].dataVolume.name", "data")
	h.Run(vmModule, start, harness.Check).Changed()
	h.Run(migrateModule, "{vm: web}", harness.Check).Changed().Warned(isAPrediction)
	h.Run("kubevirt_vm_info", "{name: web, wait: true}", harness.Check).Unchanged().Warned(isAPrediction)

	h.Run(vmModule, absent).Changed()
	h.Run(vmModule, absent, harness.Check).Unchanged()
}

func TestFirstRunOfEveryExample(t *testing.T) {
	t.Parallel()
	imports := func(examples ...string) (playbook string) {
		for _, example := range examples {
			playbook += "- import_playbook: " + harness.Repository(t, "examples", example) + "\n"
		}
		return playbook
	}
	// They use the namespace default, in which no test leaves anything.
	playbooks := map[string]string{}
	examples, err := filepath.Glob(harness.Repository(t, "examples", "*.yml"))
	require.NoError(t, err)
	for _, example := range examples {
		playbooks[filepath.Base(example)] = imports(filepath.Base(example))
	}
	// These work on what they do not create.
	for _, name := range []string{"node-maintenance.yml", "patch-with-rollback.yml", "wait-for-instances.yml"} {
		require.Contains(t, playbooks, name)
		delete(playbooks, name)
	}
	playbooks["provision-and-configure.yml"] += imports("patch-with-rollback.yml")
	playbooks["molecule"] = imports("molecule/default/create.yml", "molecule/default/converge.yml", "molecule/default/destroy.yml")
	playbooks["roles"] = fmt.Sprintf(`
		- hosts: localhost
		  gather_facts: false
		  vars: {ansible_operator_meta: {name: edge, namespace: $NS-new}}
		  pre_tasks:
		    - virtgo.kubevirt.kubevirt_resource: {kind: Namespace, name: $NS-new}
		    - virtgo.kubevirt.kubevirt_resource: {src: %[1]s/node_agent/crd.yml}
		    - virtgo.kubevirt.kubevirt_resource: {api_version: example.org/v1, kind: NodeAgent, namespace: $NS-new, name: edge}
		  roles: [%[1]s/appliance, %[1]s/node_agent]`, harness.Repository(t, "examples", "roles"))

	for name, playbook := range playbooks {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			h.WriteFile(".ssh/id_ed25519.pub", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n")
			proxy := h.Proxy()
			hosts := harness.Flags("--inventory", harness.Repository(t, "examples/molecule/default/inventory"))
			output := h.Playbook(playbook, hosts, harness.Check, harness.Diff, harness.Through(proxy)).OK()
			assert.Positive(t, output.Recap("changed"))
			assert.Zero(t, output.Recap("rescued"), output)
			assert.Empty(t, proxy.Requests().Writes().Lines())
		})
	}
}
