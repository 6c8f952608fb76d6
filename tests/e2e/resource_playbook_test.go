package e2e

import (
	"encoding/binary"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

func TestResourceReadsFilesOnTheController(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		wide := []byte{0xff, 0xfe}
		for _, letter := range configMapManifest("wide", "word: grüß") + "\r\n" {
			wide = binary.LittleEndian.AppendUint16(wide, uint16(letter))
		}
		h.WriteFile("files/wide.yml", string(wide))
		h.WriteFile("templates/plain.j2", "\ufeff# {{ ansible_managed }}\r\nkind: ConfigMap\r\nmetadata: {name: plain}\r\ndata:\r\n{% include 'part.j2' %}")
		h.WriteFile("templates/part.j2", `  word: "{{ word }}\tx"`+"\n")
		h.WriteFile("templates/marks.j2", configMapManifest("marks", `word: "[[ word ]] {{ kept }}"`))
		h.WriteFile("templates/whole.j2", `{{ {'kind': 'ConfigMap', 'metadata': {'name': 'whole'}, 'data': {'word': word} } | to_json }}`)
		h.WriteFile("templates/broken.j2", "{{ unheard_of }}")
		password, vaulted := h.WriteFile("password", "key"), h.WriteFile("files/vaulted.yml", `{kind: Secret, metadata: {name: a}, stringData: {a: open-sesame}}`)
		h.Ansible("ansible-vault", version, harness.Flags("encrypt", "--vault-password-file", password, vaulted)).OK()

		h.Playbook(h.WriteFile("play.yml", h.Text(`
			- hosts: localhost
			  gather_facts: false
			  vars: {word: hello, port: 80}
			  module_defaults:
			    virtgo.kubevirt.kubevirt_resource: {namespace: $NS}
			  tasks:
			    - virtgo.kubevirt.kubevirt_resource: {src: "{{ item }}"}
			      loop: [wide.yml, vaulted.yml]
			    - virtgo.kubevirt.kubevirt_resource:
			        template: [plain.j2, whole.j2, {path: marks.j2, variable_start_string: "[[", variable_end_string: "]]"}]
			    - virtgo.kubevirt.kubevirt_resource: {kind: Service, name: a, definition: {spec: {ports: [{port: "{{ port }}"}]}}}
			    - virtgo.kubevirt.kubevirt_resource: {src: wide.yml, remote_src: true}
			      register: remote
			      failed_when: "'no such file' not in remote.msg"
			    - virtgo.kubevirt.kubevirt_resource: {template: broken.j2}`)), version, harness.Flags("-vvv", "--vault-password-file", password)).
			Failed("cannot render the template broken.j2", "unheard_of").Hides("open-sesame", "b3Blbi1zZXNhbWU", `"base64"`)

		for name, word := range map[string]string{"wide": "grüß", "plain": "hello\tx", "whole": "hello", "marks": "hello {{ kept }}"} {
			assert.Equal(t, word, h.Get(harness.ConfigMap, name).Text("data.word"), name)
		}
		assert.Equal(t, "b3Blbi1zZXNhbWU=", h.Get(harness.Secret, "a").Text("data.a"))
		assert.Equal(t, 80, h.Get("v1/Service", "a").Int("spec.ports[0].port"))
	})
}

func TestResourceDownloadsItsSource(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/raw":
			fmt.Fprint(w, configMapManifest("a", ""))
		case "/page":
			fmt.Fprint(w, "<html></html>")
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	h.FourRuns(resourceModule, harness.Args{"src": server.URL + "/raw"})
	h.Run(resourceModule, harness.Args{"src": server.URL + "/page"}).Failed("raw file")
	h.Run(resourceModule, harness.Args{"src": server.URL + "/gone?token=open-sesame"}).Failed("404").Hides("open-sesame")
	h.Run(resourceModule, harness.Args{"src": server.URL + "/raw?token=open-sesame", "state": "there", "_ansible_verbosity": 4}).Failed("state").Hides("open-sesame")
}

// operatorPlay runs a role of examples/ as an Ansible operator does for its resource "edge".
func operatorPlay(t *testing.T, role string) string {
	return fmt.Sprintf(`
		- hosts: localhost
		  gather_facts: false
		  vars: {ansible_operator_meta: {name: edge, namespace: $NS}}
		  roles: [%q]`, harness.Repository(t, "examples", "roles", role))
}

// operatorProxy starts a proxy like an Ansible operator's: plain HTTP, with a user and password in the kubeconfig's URL.
func operatorProxy(t *testing.T, h *harness.Harness, kubeconfig string) (*faultproxy.Proxy, harness.Option) {
	proxy := faultproxy.Start(t, kubeconfig, faultproxy.PlainHTTP)
	config, err := clientcmd.LoadFromFile(proxy.Kubeconfig)
	require.NoError(t, err)
	for _, cluster := range config.Clusters {
		cluster.Server = strings.Replace(proxy.URL, "http://", "http://b3duZXI:unused@", 1)
	}
	return proxy, harness.Kubeconfig(h.WriteKubeconfig(config))
}

func TestApplianceRoleRunsUnderItsNarrowRole(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		var rules [][]harness.Rule
		for document := range strings.SplitSeq(harness.ReadFile(t, harness.Repository(t, "examples/roles/appliance/rbac.yml")), "\n---\n") {
			var own []harness.Rule
			for _, rule := range h.Parse(document).Objects("rules") {
				own = append(own, harness.Rule{APIGroups: rule.Texts("apiGroups"), Resources: rule.Texts("resources"), Verbs: rule.Texts("verbs")})
			}
			rules = append(rules, own)
		}
		proxy, operator := operatorProxy(t, h, h.ServiceAccount(rules[0]...).Grant("kubevirt", rules[1]...).Kubeconfig)
		options := []harness.Option{version, operator, harness.Vars(`{appliance_probe_delay: 2}`)}

		assert.Equal(t, 2, h.Playbook(operatorPlay(t, "appliance"), options...).OK().Recap("changed"))
		machine := h.Get(harness.VM, "edge")
		assert.Equal(t, "True", machine.Text("status.conditions[type=Ready].status"))
		assert.Equal(t, []string{"root", "data", "settings", "banner", "init"}, machine.Texts("spec.template.spec.domain.devices.disks[*].serial"))

		proxy.Forget()
		assert.Equal(t, 0, h.Playbook(operatorPlay(t, "appliance"), options...).OK().Recap("changed"))
		assert.Len(t, proxy.Requests(), 6, proxy.Requests().Lines())
	})
}

const nodeAgentKind harness.Kind = "example.org/v1/NodeAgent"

// plantNodeAgent leaves the definition in place, since tests share it.
func plantNodeAgent(t *testing.T, h *harness.Harness) {
	h.Run(resourceModule, manifests(h, "", harness.ReadFile(t, harness.Repository(t, "examples/roles/node_agent/crd.yml")),
		`{apiVersion: example.org/v1, kind: NodeAgent, metadata: {name: edge}}`)).Changed()
}

func TestNodeAgentRoleRidesOutConflictsAndAVanishedObject(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantNodeAgent(t, h)
	proxy, operator := operatorProxy(t, h, h.Kubeconfig)

	// The pods never start, so the wait goes on while the DaemonSet is away.
	play := h.StartPlaybook(operatorPlay(t, "node_agent"), operator, harness.Vars(`{node_agent_image: missing, node_agent_replicas: 0}`))
	proxy.Inject(faultproxy.Rule{Method: "PATCH", Path: "/status$", Times: 2}, faultproxy.Status(http.StatusConflict))
	h.Eventually("the wait to begin", func() bool { return len(proxy.Requests().Matching(faultproxy.Watch, "daemonsets")) > 0 })
	h.Delete("apps/v1/DaemonSet", "edge-agent")
	h.WaitGone("apps/v1/DaemonSet", "edge-agent")
	assert.False(t, h.Get(nodeAgentKind, "edge").Has("status"))

	proxy.Inject(faultproxy.Rule{Method: "PATCH", Path: "/deployments/", Times: 2}, faultproxy.Status(http.StatusConflict))
	h.Playbook(operatorPlay(t, "node_agent"), operator, harness.On(harness.Oldest)).OK()
	play.Wait().OK()
	assert.Equal(t, 2, h.Get("apps/v1/DaemonSet", "edge-agent").Int("status.numberReady"))
	assert.Equal(t, 2, h.Get(deploymentKind, "edge-controller").Int("status.readyReplicas"))
	assert.Equal(t, "True", h.Get(nodeAgentKind, "edge").Text("status.conditions[type=Available].status"))

	h.Playbook(operatorPlay(t, "node_agent"), operator, harness.On(harness.Oldest), harness.Vars(`{node_agent_image: missing, node_agent_timeout: 0}`)).Failed("timed out")
	assert.Contains(t, h.Get(nodeAgentKind, "edge").Text("status.conditions[reason=DeploymentFailed].message"), "timed out")
}

func TestResourceModulesUnderTheirLeastRoles(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	plantNodeAgent(t, h)
	writer, reader := harness.As(h.LeastPrivileged(resourceModule)), harness.As(h.LeastPrivileged(resourceInfoModule))
	claim := `{kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: late, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`

	h.Run(resourceModule, manifests(h, "wait: true", configMapManifest("a", "a: b"), claim, machineManifest("Always", "1")), writer).Changed()
	h.Run(resourceModule, manifests(h, "", configMapManifest("a", "a: c")), writer).Changed()
	h.Run(resourceModule, manifests(h, "force: true", configMapManifest("a", "b: c")), writer).Changed()
	h.Run(resourceModule, `{api_version: example.org/v1, kind: NodeAgent, name: edge, status: {a: b}}`, writer).Changed()
	h.Run(resourceInfoModule, `{kind: ConfigMap, name: a}`, reader).Equal("resources[0].data.b", "c")
	h.Run(resourceInfoModule, `{kind: ConfigMap, wait_count: 1}`, reader).OK()
	h.Run(resourceInfoModule, `{kind: Secret, wait: true}`, reader).Failed("403", "secrets")
	h.Run(resourceModule, manifests(h, "state: absent, wait: true", claim, machineManifest("Always", "1")), writer).Changed()
}

func TestResourceLookup(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.New(t)
		h.Create(`{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: web}}, data: {text: "{{ 6 * 7 }}"}}`)
		h.WriteFile("files/a.yml", h.Text(`{kind: ConfigMap, metadata: {name: a, namespace: $NS}}`))
		h.Tasks(`
			- assert:
			    that:
			      - found.data.text | length == 11
			      - query(plugin, kind='cm', namespace='$NS', label_selector='app=web') == [found]
			      - lookup(plugin, src='a.yml') == found
			      - lookup(plugin, resource_definition=found) == found
			      - query(plugin, kind='cm', namespace='$NS', resource_definition=dict(metadata=dict(name=7))) == []
			      - query(plugin, kind='cm', namespace='$NS', resource_definition=[], errors='ignore') == []
			      - query(plugin, kind='VirtualMachine', namespace='$NS') == []
			      - "'kubevirt.io' in lookup(plugin, cluster_info='api_groups')"
			      - lookup(plugin, cluster_info='version').kubernetes.major == '1'
			  vars:
			    plugin: virtgo.kubevirt.resource
			    found: "{{ lookup(plugin, kind='ConfigMap', namespace='$NS', resource_name='a') }}"
			- debug: {msg: "{{ lookup('virtgo.kubevirt.resource', kind='Nothing') }}"}
			  ignore_errors: true`, version).OK().Shows("no API group")
	})
}
