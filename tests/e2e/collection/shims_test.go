package collection_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/harness"
)

func TestOtherCollectionsNamesRunUneditedThroughTheShims(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	developerRuns(t, "make", "shims", "DIST="+dist)
	tarballs := glob(t, dist, "shims", "*.tar.gz")
	require.Len(t, tarballs, 2)
	shims := filepath.Join(dist, "installed")
	harness.NewInert(t).Ansible("ansible-galaxy", harness.Flags("collection", "install", "--offline", "-p", shims), harness.Flags(tarballs...)).OK()

	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		h.WriteFile("roles/report/meta/main.yml", "collections: [kubevirt.core]")
		h.WriteFile("roles/report/tasks/main.yml", h.Text(`
			- kubevirt_vmi_info: {namespace: $NS, name: web}
			  register: found
			  failed_when: found.resources | length != 1`))

		h.Playbook(`
			- hosts: localhost
			  gather_facts: false
			  module_defaults:
			    kubevirt.core.kubevirt_vm: {namespace: $NS}
			  tasks:
			    - kubevirt.core.kubevirt_vm:
			        name: web
			        run_strategy: Always
			        spec: {domain: {devices: {}, memory: {guest: 64Mi}}, volumes: [{name: root, containerDisk: {image: example.org/disk}}]}
			        wait: true
			    - redhat.openshift_virtualization.kubevirt_vm_info: {namespace: $NS}
			      register: found
			      failed_when: found.resources | length != 1
			    - include_role: {name: report}
			    - meta: refresh_inventory
			    - assert: {that: ["'core-web' in groups.all", "'redhat-web' in groups.all"]}`,
			version, patient, harness.Env("ANSIBLE_COLLECTIONS_PATH", shims+string(os.PathListSeparator)+harness.Collections(t)),
			harness.Inventory("core.kubevirt.yml", `{plugin: kubevirt.core.kubevirt, namespaces: [$NS], host_format: "core-{name}"}`),
			harness.Inventory("redhat.kubevirt.yml", `{plugin: redhat.openshift_virtualization.kubevirt, namespaces: [$NS], host_format: "redhat-{name}"}`),
		).OK().Hides("WARNING")
		assert.Equal(t, "Running", h.Get(harness.VMI, "web").Text("status.phase"))
	})
}
