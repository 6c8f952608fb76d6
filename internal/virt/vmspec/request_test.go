package vmspec

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/object/objecttest"
)

// prepare reads options, given as the inside of a YAML flow mapping, for the VM ns/web.
func prepare(t *testing.T, options string) (*Request, error) {
	t.Helper()
	raw := object.Object{"name": "web", "namespace": "ns"}
	for key, value := range objecttest.Parse(t, "{"+options+"}") {
		raw[key] = value
	}
	opts, _, err := ansible.Decode[Options](&ansible.Runner{}, "", raw, nil)
	if err != nil {
		return nil, err
	}
	return Prepare(*opts)
}

func mustPrepare(t *testing.T, options string) *Request {
	t.Helper()
	request, err := prepare(t, options)
	require.NoError(t, err)
	return request
}

func TestPrepareRefuses(t *testing.T) {
	const cloudInit = "spec: {volumes: [{name: ci, cloudInitNoCloud: {userData: '#!one'}}]}, "
	for options, want := range map[string]string{
		"namespace: null": "missing required arguments: namespace",
		"name: null":      "one of the following is required: name, generate_name",
		"name: 'a?b'":     "not a valid name",
		"name: null, generate_name: a, state: absent": "missing: name",

		"state: paused, running: false":             "state: paused contradicts running: false",
		"state: restarted, run_strategy: Halted":    "contradicts run_strategy: Halted",
		"state: stopped, run_strategy: Once":        "contradicts run_strategy: Once",
		"force: true, memory: 1Gi":                  "needs spec or definition",
		"state: stopped, grace_period_seconds: -1":  "0 or more",
		"state: restarted, grace_period_seconds: 5": "only grace_period_seconds: 0",

		"definition: {kind: Pod, apiVersion: v1}":                               "not v1 Pod",
		"definition: [{kind: VirtualMachine}, {kind: Secret}]":                  "holds 2 objects",
		`definition: "a: 1\na: 2"`:                                              "cannot read definition: line 2",
		"definition: {spec: {template: {spec: {domain: {cpu: {cores: two}}}}}}": "definition.spec.template.spec.domain.cpu.cores must be",
		"spec: {template: {spec: {domain: {}}}}":                                "spec is the spec of the VMI",

		"disks: [{volume: {}}]":                                                 "disks[0] needs a name",
		"disks: [{name: a, bootOrder: first}]":                                  "disks[0].bootOrder must be",
		"disks: [{name: a, volume: text}]":                                      "disks[0].volume must be a mapping",
		"datavolumes: [{name: a, pvc: {storage: 1GB}}]":                         "datavolumes[0].pvc.storage",
		"disks: [{name: a, volume: {emptyDisk: {}}}], datavolumes: [{name: a}]": "disks[0].volume and datavolumes[0] both have the name a",

		"cpu_cores: 0":    "cpu_cores must be 1 or more",
		"vcpus: 0":        "vcpus must be 1 or more",
		"guest_memory: 0": "guest_memory must be a size",
		"guest_memory: 4": "guest_memory is 4, which means 4 bytes",
		"name: null, generate_name: a, state: patched":                                                 "missing: name",
		"disks: [{name: '', state: absent}]":                                                           "disks[0] needs a name",
		"disks: [{name: DATA, state: absent}]":                                                         `"DATA" is not a valid name`,
		"disks: [{name: a, state: gone}]":                                                              "disks[0].state must be present or absent",
		"datavolumes: [{name: '{VM}-root'}]":                                                           "is not a valid name",
		"datavolumes: [{name: a, boot_order: 0}]":                                                      "boot_order must be a whole number of 1 or more",
		"datavolumes: [{name: a, source: {blank: {}}, data_source: {name: b}}]":                        "exclude each other",
		"datavolumes: [{name: a}], disks: [{name: a, state: absent}]":                                  "disks[0] removes a, which datavolumes[0] gives",
		"datavolumes: [{name: a, state: absent}], spec: {volumes: [{name: b, dataVolume: {name: a}}]}": "removes a, which spec.volumes gives",
		cloudInit + "cloud_init_nocloud: {state: absent}":                                              "removes the volume ci",
		"template: a/b/c":                            "template must be a name",
		"template: a, force: true, spec: {}":         "would drop all that template gave",
		"template: a, template_parameters: {A: [b]}": "template_parameters.A must be text",

		"cpu_cores: 2, spec: {domain: {cpu: {cores: 4}}}":                       "cpu_cores contradicts spec.domain.cpu.cores",
		"bootloader: efi, spec: {domain: {firmware: {bootloader: {bios: {}}}}}": "bootloader contradicts spec.domain.firmware.bootloader.bios",
		"datavolumes: [{name: a}], spec: {volumes: [{name: a, emptyDisk: {}}]}": "datavolumes[0] contradicts spec.volumes.emptyDisk",
		cloudInit + "cloud_init_nocloud: {userData: '#!two'}":                   "cloud_init_nocloud contradicts spec.volumes.cloudInitNoCloud.userData; give it",
	} {
		_, err := prepare(t, options)
		assert.ErrorContains(t, err, want, options)
	}
}

func TestPrepareNamesAllFaultsAtOnce(t *testing.T) {
	_, err := prepare(t, "memory: 1GB, labels: {a: [b]}, spec: {domain: {cpu: {cores: two}}}, state: stopped, running: true")
	for _, fault := range []string{"memory ", "labels.a ", "spec.domain.cpu.cores ", "contradicts running"} {
		assert.ErrorContains(t, err, fault)
	}
}

func TestPrepareAccepts(t *testing.T) {
	for options, describes := range map[string]bool{
		"labels: {a: b}, annotations: {a: b}, running: true":           false,
		"state: absent, memory: 1GB, force: true":                      false,
		"state: stopped, run_strategy: RerunOnFailure":                 false,
		"disks: [{name: a, state: absent}]":                            false,
		"instancetype: {name: ''}, cloud_init_nocloud: {userData: ''}": false,
		"state: patched, memory: 1Gi":                                  false,
		"spec: {}":                                                     true,
		"definition: {}":                                               true,
		"preference: {name: a}":                                        true,
		"data_volume_templates: []":                                    true,
		"hostname: a":                                                  true,
		"memory: 1Gi, spec: {domain: {resources: {requests: {memory: 1024Mi}}}}":                true,
		"bootloader: efi, spec: {domain: {firmware: {bootloader: {efi: {secureBoot: false}}}}}": true,
		"datavolumes: [{name: a}], disks: [{name: a, disk: {bus: sata}}]":                       true,
	} {
		assert.Equal(t, describes, mustPrepare(t, options).Describes, options)
	}
}

func TestIdentityComesFromTheOptionsFirst(t *testing.T) {
	const definition = "definition: {metadata: {name: 7, namespace: theirs}}"
	assert.Equal(t, "VirtualMachine ns/web", mustPrepare(t, definition).Ref.String())
	assert.Equal(t, "VirtualMachine theirs/7", mustPrepare(t, definition+", name: null, namespace: null").Ref.String())
	assert.Regexp(t, `^new-\w{5}$`, mustPrepare(t, definition+", name: null, generate_name: new-").Ref.Name)
}

func TestRunFields(t *testing.T) {
	const restarting = ", status: {stateChangeRequests: [{action: Stop}, {action: Start}]}"
	for _, c := range []struct{ options, stored, want string }{
		{"memory: 1Gi", "", "running: true"},
		{"memory: 1Gi, keep_power: true", "", "running: true"},
		{"memory: 1Gi, state: stopped", "", "running: false"},
		{"memory: 1Gi, run_strategy: Manual", "", "runStrategy: Manual"},
		{"definition: {spec: {running: null}}", "", "running: true"},
		{"definition: {spec: {running: false}}, run_strategy: Once", "", "runStrategy: Once"},
		{"definition: {spec: {runStrategy: Halted}}, state: started", "", "runStrategy: Always"},
		{"definition: {spec: {running: true}}, state: stopped", "spec: {running: true}", "running: false"},
		{"definition: {spec: {runStrategy: Halted}}", "spec: {running: true}", "runStrategy: Halted"},
		{"memory: 1Gi", "spec: {running: false}", "running: true"},
		{"memory: 1Gi", "spec: {runStrategy: Halted}", "runStrategy: Always"},
		{"memory: 1Gi", "spec: {runStrategy: Manual}", "runStrategy: Manual"},
		{"memory: 1Gi, keep_power: true", "spec: {running: false}", "running: false"},
		{"memory: 1Gi, state: stopped", "spec: {runStrategy: Halted}", "runStrategy: Halted"},
		{"spec: {}, force: true", "spec: {runStrategy: Manual}", "runStrategy: Manual"},
		{"labels: {a: b}", "spec: {runStrategy: Halted}", "runStrategy: Halted"},
		{"running: true", "spec: {runStrategy: Always}", "running: true"},
		{"running: false", "spec: {runStrategy: Always}" + restarting, "runStrategy: Always"},
	} {
		var stored object.Object
		if c.stored != "" {
			stored = objecttest.Parse(t, "{"+c.stored+"}")
		}
		spec := merge(t, c.options, stored).Object.Map("spec")
		delete(spec, "template")
		assert.Equal(t, objecttest.Parse(t, c.want), spec, "%s on %s", c.options, c.stored)
	}
}

func TestHintSpeaksOfOptions(t *testing.T) {
	request := mustPrepare(t, "")
	for path, want := range map[string]string{
		"spec.template.spec.domain.cpu.coers": "did you mean `cores`?",
		"spec.template.spec.runStrategy":      "the option `run_strategy`, beside `spec`",
		"spec.template.spec.domain.volumes":   "which in a task is `spec.volumes`",
	} {
		assert.Contains(t, request.Hint(path), want)
	}
}
