package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

// The simulator takes 8 s over whatever is slow, so each such task outlasts the 5 s before the first line.
const progressPlaybook = `
	- hosts: all
	  connection: local
	  gather_facts: false
	  strategy: free
	  module_defaults:
	    group/virtgo.kubevirt.kubevirt: {namespace: $NS, name: "{{ inventory_hostname }}", wait: true}
	  tasks:
	    - virtgo.kubevirt.kubevirt_pvc:
	        size: 100Mi
	        cdi_source: {http: {url: "https://images.example.com/slow.qcow2"}}
	        progress: "{{ inventory_hostname != 'muted' }}"
	      no_log: "{{ inventory_hostname == 'secret' }}"
	      when: inventory_hostname in ['import', 'muted', 'secret']
	    - virtgo.kubevirt.kubevirt_cdi_upload:
	        path: ~/disk.img
	        size: 100Mi
	        upload_host_validate_certs: false
	        annotations: {sandbox.virtgo.kubevirt/behavior: slow}
	        progress: "{{ inventory_hostname != 'muted-upload' }}"
	      when: inventory_hostname in ['upload', 'muted-upload']
	    - virtgo.kubevirt.kubevirt_vm:
	        data_volume_templates:
	          - metadata: {name: root}
	            spec:
	              source: {http: {url: "https://images.example.com/slow.qcow2"}}
	              storage: {resources: {requests: {storage: 100Mi}}}
	        spec:
	          domain: {devices: {}, memory: {guest: 128Mi}}
	          volumes: [{name: root, dataVolume: {name: root}}]
	      when: inventory_hostname == 'vm'
	`

func runProgressPlaybook(h *harness.Harness, hosts string, options ...harness.Option) *harness.Output {
	h.WriteFile("disk.img", uploadContent())
	return h.Playbook(progressPlaybook, append(options, harness.Flags("--forks", "6", "--inventory", hosts))...).OK()
}

func TestProgressIsPrintedUnlessSilenced(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	output := runProgressPlaybook(h, "import,muted,secret,upload,muted-upload,vm")
	assert.Equal(t, 6, output.Recap("changed"))
	assert.Regexp(t, `DataVolume \S+/import: phase ImportInProgress, progress \d+\.\d+%`, output.Stderr)
	assert.Regexp(t, `PersistentVolumeClaim \S+/upload: sent \d+% of 585.9 KiB`, output.Stderr)
	assert.Regexp(t, `VirtualMachine \S+/vm: `, output.Stderr)
	assert.NotRegexp(t, `muted|secret`, output.Stderr)
	assert.NotContains(t, output.Stdout, "ImportInProgress")
}

func TestProgressLeavesAJSONCallbackWhole(t *testing.T) {
	t.Parallel()
	output := runProgressPlaybook(harness.New(t), "import,", harness.On(harness.Peer), harness.Env("ANSIBLE_STDOUT_CALLBACK", "ansible.posix.json"))
	result := output.JSON().Map("plays[0].tasks[0].hosts.import")
	assert.True(t, result.Bool("populated"))

	lines := regexp.MustCompile(`(?m)^.*DataVolume \S+/import: .*$`).FindAllString(output.Stderr, -1)
	require.NotEmpty(t, lines)
	assert.LessOrEqual(t, len(lines), (result.Int("duration")+1)/5, "at most one line in 5 s, and none before:\n%s", strings.Join(lines, "\n"))
}
