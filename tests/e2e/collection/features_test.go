package collection_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestTaskKeywords(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		h.WriteFile("beside-the-playbook.kubeconfig", harness.ReadFile(t, h.Kubeconfig))

		results, output := resultsOf(t, h, `
			- hosts: unreachable
			  gather_facts: false
			  module_defaults:
			    group/virtgo.kubevirt.kubevirt: {namespace: $NS}
			  environment: {K8S_AUTH_KUBECONFIG: beside-the-playbook.kubeconfig}
			  vars:
			    spec:
			      domain: {devices: {disks: [{name: root, disk: {}}]}, memory: {guest: 64Mi}}
			      volumes: [{name: root, containerDisk: {image: example.com/os}}]
			  tasks:
			    - delegate_to: localhost
			      block:
			        - name: check
			          virtgo.kubevirt.kubevirt_vm: {name: never, run_strategy: Halted, spec: "{{ spec }}"}
			          check_mode: true
			        - name: loop
			          virtgo.kubevirt.kubevirt_pvc: {name: "{{ item }}", size: 1Gi, access_modes: [ReadWriteOnce]}
			          loop: [one, two]
			        - name: async
			          virtgo.kubevirt.kubevirt_vm:
			            name: web
			            run_strategy: Always
			            spec: "{{ spec }}"
			            annotations: {made: 2026-01-31, owner: `+vaulted+`}
			          async: 100
			          poll: 1
			        - name: until
			          virtgo.kubevirt.vmi_info: {name: web}
			          register: found
			          until: found.resources | map(attribute='status.phase', default='') | list == ['Running']
			          retries: 100
			          delay: 1
			        - name: no_log
			          virtgo.kubevirt.kubevirt_vm: {name: web, annotations: {private: not-for-logs}, run_strategy: Always}
			          no_log: true
			        - name: start
			          virtgo.kubevirt.vmi_info: {name: web, wait: true}
			          async: 100
			          poll: 0
			          register: job
			        - name: collect
			          ansible.builtin.async_status: {jid: "{{ job.ansible_job_id }}"}
			          register: job_status
			          until: job_status is finished
			          retries: 100
			          delay: 1
			    - name: local_action
			      local_action: virtgo.kubevirt.kubevirt_vmi_info name=web
		`, version, vaultPassword(h), harness.NoCredentials, harness.Flags("-vvv"),
			harness.Inventory("hosts", "unreachable ansible_connection=ssh ansible_ssh_executable=false"))

		assert.True(t, results["check"].Bool("changed"))
		assert.Nil(t, h.Find(harness.VM, "never"))
		assert.Len(t, h.List(harness.PVC), 2)
		assert.True(t, results["async"].Bool("changed"))
		assert.Subset(t, map[string]any(h.Get(harness.VM, "web").Map("metadata.annotations")),
			map[string]any{"made": "2026-01-31", "owner": "from the vault", "private": "not-for-logs"})
		assert.True(t, results["no_log"].Has("censored"))
		output.Hides("not-for-logs\"", "DEPRECATION")
		for _, task := range []string{"until", "collect", "local_action"} {
			assert.Equal(t, "Running", results[task].Text("resources[0].status.phase"), task)
		}
	})
}

func TestATaskWaitsInTheBackgroundWhileThePlayGoesOn(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)

		// Only a later task lets the VM become ready, so the first cannot end in the foreground.
		results, _ := resultsOf(t, h, `
			- hosts: localhost
			  gather_facts: false
			  module_defaults:
			    group/virtgo.kubevirt.kubevirt: {namespace: $NS}
			  tasks:
			    - virtgo.kubevirt.kubevirt_vm:
			        name: web
			        run_strategy: Always
			        annotations: {sandbox.virtgo.kubevirt/ready-delay: hold}
			        spec:
			          domain: {devices: {}, memory: {guest: 64Mi}}
			          volumes: [{name: root, containerDisk: {image: example.com/os}}]
			        wait: true
			        wait_timeout: 500
			      async: 600
			      poll: 0
			      register: job
			    - virtgo.kubevirt.vmi_info: {name: web, wait_condition: {type: Ready, status: "False"}, wait: true}
			    - name: meanwhile
			      ansible.builtin.async_status: {jid: "{{ job.ansible_job_id }}"}
			    - virtgo.kubevirt.kubevirt_vm:
			        name: web
			        run_strategy: Always
			        annotations: {sandbox.virtgo.kubevirt/ready-delay: 0s}
			        wait: true
			    - name: collect
			      ansible.builtin.async_status: {jid: "{{ job.ansible_job_id }}"}
			      register: collected
			      until: collected is finished
			      retries: 100
			      delay: 1
		`, version)

		// The oldest Ansible answers with a number.
		assert.Contains(t, []string{"0", "false"}, fmt.Sprint(results["meanwhile"].Get("finished")))
		assert.True(t, results["collect"].Bool("changed"))
		assert.True(t, results["collect"].Bool("result.status.ready"))
		assert.Equal(t, h.Get(harness.VM, "web").Text("metadata.uid"), results["collect"].Text("result.metadata.uid"))
	})
}

func TestTextFromTheClusterIsNeverTemplated(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.NewInert(t)
		const text = "{{ 6 * 7 }} {% if true %}yes{% endif %}"
		plantInstance(h, harness.Args{"note": text})

		results, _ := resultsOf(t, h, `
			- hosts: localhost
			  gather_facts: false
			  vars:
			    notes: ["{{ found.resources[0].metadata.annotations.note }}"]
			  tasks:
			    - {virtgo.kubevirt.vmi_info: {namespace: $NS}, register: found}
			    - ansible.builtin.set_fact: {kept: "{{ notes }}"}
			    - {name: show, ansible.builtin.debug: {msg: "{{ item }}"}, loop: "{{ notes + kept }}"}
		`, version)

		assert.Equal(t, []string{text, text}, results["show"].Texts("results[*].msg"))
	})
}

func TestProgressGoesToStandardErrorUnlessNoLog(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.NewInert(t)
		playbook := h.StartPlaybook(`
			- hosts: all
			  gather_facts: false
			  tasks:
			    - virtgo.kubevirt.vmi_info: {namespace: $NS, name: web, wait: true, wait_timeout: 8}
			      no_log: "{{ inventory_hostname == 'quiet' }}"
		`, version, harness.Flags("--connection=local"), harness.Inventory("hosts", "quiet\nloud"))

		output := playbook.Wait().Failed("censored")

		assert.Regexp(t, `(?m)^\[loud\] .*web`, output.Stderr)
		assert.NotContains(t, output.Stderr, "[quiet]")
		assert.NotRegexp(t, `(?m)^\[loud\] `, output.Stdout)
	})
}

func TestALocalTaskCopiesNothing(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)

	output := h.Tasks(`
		- virtgo.kubevirt.vmi_info: {namespace: $NS, no_proxy: example.com}
		  environment: {MARK: set-by-the-task}
	`, harness.Flags("-vvvv")).OK()

	output.Shows("EXEC " + filepath.Join(harness.Collections(t), collectionFolder, "libexec"))
	output.Hides("PUT ", "/bin/sh", "set-by-the-task")
}

func TestAnExecutableThatLostItsModeStillRuns(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	collections := filepath.Join(h.Dir, "unzipped")
	unzipped := copyCollection(t, collections)
	h.Command(append([]string{"chmod", "a-x"}, glob(t, collections, collectionFolder, "libexec/*/*")...)).OK()

	h.Tasks(`- virtgo.kubevirt.vmi_info: {namespace: $NS}`, unzipped).OK()

	assert.Len(t, glob(t, h.Dir, ".cache/virtgo.kubevirt/*"), 1)
}

// standIn selects a copy of the collection whose executable is this shell script.
func standIn(t *testing.T, h *harness.Harness, script string) harness.Option {
	t.Helper()
	collections := filepath.Join(h.Dir, "stand-in")
	selected := copyCollection(t, collections)
	program, err := filepath.Rel(h.Dir, glob(t, collections, collectionFolder, "libexec/*/*")[0])
	require.NoError(t, err)
	h.WriteFile(program, "#!/bin/sh\n"+script+"\n")
	return selected
}

func TestAnExecutableThatGivesNoResultFailsTheTask(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)

	h.Tasks(`- virtgo.kubevirt.vmi_info: {namespace: $NS}`, standIn(t, h, "echo out of memory >&2; kill -KILL $$")).
		Failed("was killed by signal 9 and gave no result", "out of memory")
}

func TestAResultAddsNoHostOrFactToThePlay(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	const result = `{"msg": "kept", "add_host": {"host_name": "extra", "groups": [], "host_vars": {}}, "ansible_facts": {"extra": 1}}`

	results, _ := resultsOf(t, h, `
		- hosts: localhost
		  gather_facts: false
		  tasks:
		    - {virtgo.kubevirt.vmi_info: {}, register: found}
		    - {name: show, ansible.builtin.debug: {msg: "{{ found.msg }} {{ 'extra' in groups.all }} {{ extra is defined }}"}}
	`, harness.On(harness.Oldest), standIn(t, h, "echo '"+result+"'"))

	assert.Equal(t, "kept False False", results["show"].Text("msg"))
}
