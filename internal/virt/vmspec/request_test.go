package vmspec

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
		"labels: {a: b}, annotations: {a: b}, running: true": false,
		"state: absent, memory: 1GB, force: true":            false,
		"state: stopped, run_strategy: RerunOnFailure":       false,
		"spec: {}":                  true,
		"definition: {}":            true,
		"preference: {name: a}":     true,
		"data_volume_templates: []": true,
		"hostname: a":               true,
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

func TestExplainNamesOnlyWhatTheTaskLeftStored(t *testing.T) {
	stored := objecttest.Parse(t, `
spec:
  instancetype: {name: small, revisionName: r1}
  dataVolumeTemplates: [{metadata: {name: a}}]
  template: {spec: {domain: {cpu: {cores: 1}, memory: {guest: 1Gi}}}}`)
	const both = "VM field(s) spec.template.spec.domain.cpu.cores, spec.template.spec.domain.memory.guest conflicts with selected instance type"
	for _, c := range []struct{ options, field, message, want string }{
		{"instancetype: {name: big}", "spec.instancetype.revisionName", "", "set instancetype.revisionName to null"},
		{"instancetype: {name: big}", "spec.template.spec.domain.cpu.cores", both, "set spec.domain.cpu.cores and spec.domain.memory.guest to null"},
		{"spec: {volumes: []}", "spec.dataVolumeTemplate[0]", "", "set definition.spec.dataVolumeTemplates to null"},
		{"cpu_cores: 999", "spec.template.spec.domain.cpu.cores", "", ""},
		{"datavolumes: [{name: b}]", "spec.dataVolumeTemplates[1]", "", ""},
	} {
		refusal, answer := errors.New("refused"), metav1.Status{Details: &metav1.StatusDetails{Causes: []metav1.StatusCause{{Field: c.field, Message: c.message}}}}
		explained := mustPrepare(t, c.options).Explain(refusal, answer, stored)
		require.ErrorIs(t, explained, refusal)
		if c.want == "" {
			assert.Equal(t, refusal.Error(), explained.Error())
		} else {
			assert.ErrorContains(t, explained, c.want)
		}
	}
}
