package inventory

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASavedSnapshotOpens(t *testing.T) {
	saved, err := os.ReadFile("testdata/snapshot-v1.json")
	require.NoError(t, err)
	c, _ := configOf(t, `{append_base_domain: true, create_groups: true}`)
	s := openSnapshot(saved, c.query())
	require.NotNil(t, s, "the query's digest is %s", c.query())

	built, err := json.Marshal(build(s, c, nil, func(warning string) { t.Error(warning) }))
	require.NoError(t, err)
	assert.JSONEq(t, `{"cluster": "192.168.64.4:8443", "hosts": [{
		"name": "shop-web", "groups": ["namespace_shop", "label_app_web", "label_kubevirt.io/domain_web"],
		"vars": {
			"ansible_host": "node01.example.com", "ansible_port": 30022, "virtgo_vm_name": "web", "virtgo_vm_namespace": "shop",
			"vm_uid": "11111111-1", "vm_resource_version": "7", "vm_labels": {"app": "web"}, "vm_printable_status": "Running",
			"vmi_uid": "22222222-2", "vmi_labels": {"kubevirt.io/domain": "web"}, "vmi_annotations": {"note": "{{ 7*7 }}"},
			"vmi_phase": "Running", "vmi_node_name": "node01", "vmi_interfaces": [{"name": "default", "ipAddress": "10.0.0.1"}]
		}}]}`, string(built))
	written, err := json.Marshal(s)
	require.NoError(t, err)
	assert.JSONEq(t, string(saved), string(written), "a change of format needs a new version")

	for name, stored := range map[string]string{
		"empty": "", "cut short": string(saved[:200]), "newer": strings.Replace(string(saved), `"version": 1`, `"version": 2`, 1),
	} {
		assert.Nil(t, openSnapshot([]byte(stored), c.query()), name)
	}
}

func TestASnapshotServesOnlyTheSameQuery(t *testing.T) {
	plain, _ := configOf(t, `{}`)
	for file, same := range map[string]bool{
		`{host_format: "{name}", name: lab, create_groups: true, ssh_tunnel: true, api_key: renewed}`: true,
		`namespaces: [a]`: false, `label_selector: a=b`: false, `use_service: false`: false,
		`context: other`: false, `host: other.example.com`: false, `kubeconfig: /other`: false,
	} {
		c, _ := configOf(t, file)
		assert.Equal(t, same, c.query() == plain.query(), file)
	}
}

func TestHoldsSecrets(t *testing.T) {
	holdsSecrets := secretAnnotations()
	const applied = "kubectl.kubernetes.io/last-applied-configuration"
	for value, want := range map[string]bool{
		`{"cloudInitNoCloud":{"userData":"x"}}`:                                          true,
		`{"cloudInitConfigDrive":{"networkDataBase64":"eA=="}}`:                          true,
		`{"dataVolumeTemplates":[{"http":{"url":"https://me:hunter22@example.com/a"}}]}`: true,
		`{"dataVolumeTemplates":[{"http":{"url":"https://example.com/a"}}]}`:             false,
		`{"cloudInitNoCloud":{"secretRef":{"name":"x"}}}`:                                false,
	} {
		assert.Equal(t, want, holdsSecrets(applied, value), value)
	}
	assert.True(t, holdsSecrets("kubevirt.io/ignitiondata", "{}"))
}
