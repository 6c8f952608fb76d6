package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"virtgo.kubevirt/tests/faultproxy"
	"virtgo.kubevirt/tests/harness"
)

const inventoryModule = "_inventory"

// plantGuest stores a VMI with that metadata and status, in a namespace that the simulator leaves alone.
// Unless it is alone, it gets a VM with cloud-init data.
func plantGuest(h *harness.Harness, name, metadata, status string, alone bool) {
	if !alone {
		plantStopped(h, name)
	}
	meta := h.Parse("{" + metadata + "}")
	meta["name"] = name
	h.Create(harness.Args{
		"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance", "metadata": meta,
		"spec": h.Parse(`{networks: [{name: default, pod: {}}],
			domain: {devices: {interfaces: [{name: default, masquerade: {}}]}, memory: {guest: 64Mi}}}`),
	})
	h.PatchStatus(harness.VMI, name, "{phase: Running, nodeName: node01, "+status+"}")
}

func plantStopped(h *harness.Harness, name string) {
	h.Create(fmt.Sprintf(`
		apiVersion: kubevirt.io/v1
		kind: VirtualMachine
		metadata: {name: %s, labels: {app.kubernetes.io/part-of: shop, test: $NS}, annotations: {note: plain}}
		spec:
		  runStrategy: Halted
		  template:
		    spec:
		      domain: {memory: {guest: 64Mi}, devices: {}}
		      volumes: [{name: init, cloudInitNoCloud: {userData: "#cloud-config\npassword: swordfish"}}]`, name))
	h.PatchStatus(harness.VM, name, `{printableStatus: Stopped, observedGeneration: 1, conditions: [{type: Ready, status: "False"}]}`)
}

func plantGuestService(h *harness.Harness, name, domain, serviceType string, target int, ingress string) {
	h.Create(fmt.Sprintf(`{apiVersion: v1, kind: Service, metadata: {name: %s},
		spec: {type: %s, selector: {kubevirt.io/domain: %s}, ports: [{port: %d, targetPort: %d}]}}`, name, serviceType, domain, target+1000, target))
	if ingress != "" {
		h.PatchStatus(harness.Service, name, "loadBalancer: {ingress: [{"+ingress+"}]}")
	}
}

// askInventory calls the executable as the plugin does.
func askInventory(h *harness.Harness, config any, options ...harness.Option) *harness.Result {
	return h.Run(inventoryModule, harness.Args{"namespace": nil, "config": h.Parse(config)}, options...)
}

func listInventory(h *harness.Harness, config string, options ...harness.Option) *harness.Output {
	return h.Ansible("ansible-inventory", slices.Concat(options, []harness.Option{
		harness.Inventory("test.kubevirt.yml", config), harness.Flags("--list"), harness.Env("ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED", "true"),
	})...)
}

func TestInventoryEqualsThePeers(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	const nics = `interfaces: [{name: default, ipAddress: 10.0.0.%[1]d, ipAddresses: [10.0.0.%[1]d]}, {name: lan, ipAddress: 192.0.2.%[1]d}]`
	for i, guest := range []struct{ name, annotations, status string }{
		{"plain", "", "guestOSInfo: {id: fedora}, VSOCKCID: 3, currentCPUTopology: {cores: 2}"},
		{"balanced", "", ""},
		{"named", "", ""},
		{"pending", "", ""},
		{"nodeport", "", ""},
		{"alone", "", ""},
		{"windows", "", "guestOSInfo: {id: mswindows}"},
		{"preferred", "kubevirt.io/cluster-preference-name: windows.11", ""},
		{"mislabelled", "vm.kubevirt.io/os: windows10", "guestOSInfo: {id: rhel}"},
	} {
		metadata := fmt.Sprintf(`labels: {kubevirt.io/domain: %s}, annotations: {%s}`, guest.name, guest.annotations)
		plantGuest(h, guest.name, metadata, fmt.Sprintf(nics, i+1)+", "+guest.status, guest.name == "alone")
	}
	plantGuest(h, "booting", "", `interfaces: [{name: default}], guestOSInfo: {id: mswindows}`, false)
	plantStopped(h, "stopped")
	plantGuestService(h, "balanced", "balanced", "LoadBalancer", 22, "ip: 198.51.100.1")
	plantGuestService(h, "named", "named", "LoadBalancer", 22, "hostname: lb.example.com, ip: 198.51.100.2")
	plantGuestService(h, "pending", "pending", "LoadBalancer", 22, "")
	plantGuestService(h, "nodeport", "nodeport", "NodePort", 22, "")
	plantGuestService(h, "inside", "plain", "ClusterIP", 22, "")
	plantGuestService(h, "windows-a", "windows", "NodePort", 5985, "")
	plantGuestService(h, "windows-b", "windows", "LoadBalancer", 5986, "ip: 198.51.100.3")
	plantGuestService(h, "preferred", "preferred", "NodePort", 5985, "")

	for name, options := range map[string]string{
		"services": `namespaces: [$NS], create_groups: true, append_base_domain: true, base_domain: example.com,
			compose: {state: "vm_printable_status | default('none')"}, groups: {running: "vmi_phase is defined"},
			keyed_groups: [{key: vmi_node_name, prefix: node}]`,
		"secondary DNS": `connections: [{namespaces: [$NS], name: my-lab, network_name: lan, kube_secondary_dns: true,
			base_domain: example.com, host_format: "{name}.{uid:.8}"}]`,
		"addresses": `namespaces: [$NS], use_service: false, unset_ansible_port: false, label_selector: "!unused"`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := h.For(t)
			h.Dir = t.TempDir()
			list := func(collection string) harness.Object {
				return listInventory(h, "{plugin: "+collection+".kubevirt, "+options+"}", harness.On(harness.Peer), harness.Env("TMPDIR", h.Dir)).OK().JSON()
			}
			theirs := list("kubevirt.core")
			require.Len(t, theirs.Map("_meta.hostvars"), 11)
			ours := list("virtgo.kubevirt")
			for _, variables := range ours.Map("_meta.hostvars") {
				for _, added := range []string{"virtgo_vm_name", "virtgo_vm_namespace", "ansible_winrm_scheme"} {
					delete(variables.(map[string]any), added)
				}
			}
			assert.Equal(t, theirs.YAML(), ours.YAML())
		})
	}
}

func TestInventoryTextIsNeverTemplatedAndTheCacheHoldsNoSecret(t *testing.T) {
	t.Parallel()
	harness.EachAnsible(t, func(t *testing.T, version harness.Option) {
		h := harness.NewInert(t)
		plantGuest(h, "web", `annotations: {sum: "{{ 7*7 }}"}`, `interfaces: [{ipAddress: 10.0.0.1}], guestOSInfo: {name: "{{ 6*6 }}"}`, false)
		h.Patch(harness.VM, "web", `metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"userData":"password: swordfish"}'}}`)
		plantGuest(h, "own", `annotations: {sum: ""}`, `guestOSInfo: {name: other}`, true)
		earlier := harness.Inventory("hosts.ini", `$NS-own ansible_ssh_args="-o Mine={{ 1+1 }}" ansible_ssh_timeout="{{ 5*5 }}"`)
		account := h.LeastPrivileged("inventory")
		inventory := harness.Inventory("kubevirt.yml", fmt.Sprintf(`
			plugin: virtgo.kubevirt.kubevirt
			host: %s
			api_key: %s
			ca_cert: %s
			namespaces: [$NS]
			ssh_tunnel: true
			compose: {composed: "vmi_annotations.sum ~ '!'"}
			strict: true
			cache: true
			cache_plugin: jsonfile
			cache_connection: cache`, h.Config.Host, account.Token, h.CAFile()))
		show := func() {
			h.Playbook(`
				- hosts: all
				  gather_facts: false
				  tasks:
				    - debug: {msg: "<{{ vmi_annotations.sum }}|{{ vmi_guest_os_info.name }}|{{ composed }}> {{ ansible_ssh_args }}"}`,
				earlier, inventory, version, harness.NoCredentials, harness.Flags("--timeout", "40")).
				OK().Shows("<{{ 7*7 }}|{{ 6*6 }}|{{ 7*7 }}!>", "--needs=K8S_AUTH_API_KEY", "ssh_tunnel cannot use").
				Shows("/web %p' -C -o ControlMaster=auto", "/own %p' -o Mine=2", "--ssh-timeout=40 ", "--ssh-timeout=25 ").Hides(account.Token)
		}
		show()
		h.Patch(harness.VMI, "web", `metadata: {annotations: {sum: changed}}`)
		show()

		files, err := filepath.Glob(filepath.Join(h.Dir, "cache", "*"))
		require.NoError(t, err)
		require.Len(t, files, 1)
		cached := harness.ReadFile(t, files[0])
		assert.Contains(t, cached, "10.0.0.1")
		assert.NotContains(t, cached, "swordfish")
		assert.NotContains(t, cached, account.Token)
	})
}

func TestInventoryIsWholeOrFails(t *testing.T) {
	t.Parallel()
	h, other := harness.NewInert(t), harness.NewInert(t)
	plantStopped(h, "web")
	plantStopped(other, "web")
	ours := fmt.Sprintf(`label_selector: "test in ($NS,%s)"`, other.Namespace)
	const hosts = "hosts[*].name"

	proxy := h.Proxy()
	everywhere := askInventory(h, ours, harness.Through(proxy)).OK().NoWarnings()
	assert.ElementsMatch(t, []string{h.Namespace + "-web", other.Namespace + "-web"}, everywhere.Texts(hosts))
	assert.Len(t, proxy.Requests(), 5, "three kinds, and in each namespace the VMIs that the selector may have missed")
	askInventory(h, "{host_format: '{name}', "+ours+"}").Warned("several VMs one name", h.Namespace+"/web", other.Namespace+"/web")

	account := h.LeastPrivileged("inventory")
	askInventory(h, `namespaces: $NS`, harness.As(account)).OK().NoWarnings().Equal(hosts, []string{h.Namespace + "-web"})
	askInventory(h, "namespaces: [$NS, "+other.Namespace+"]", harness.As(account)).Failed("403", other.Namespace)
	askInventory(h, ours, harness.As(account)).Failed("403", "name them in the namespaces option")
	mayDiscover := harness.Allow("", "namespaces", "list")
	askInventory(h, ours, harness.As(account.Grant("", mayDiscover))).OK().
		Equal(hosts, []string{h.Namespace + "-web"}).Warned("403", "no hosts come from there")
	askInventory(h, ours, harness.As(h.ServiceAccount().Grant("", mayDiscover))).Failed("no namespace can be read")

	for _, kind := range []string{"virtualmachines", "virtualmachineinstances", "services"} {
		limited := faultproxy.Start(t, account.Kubeconfig)
		limited.Inject(faultproxy.Rule{Path: other.Namespace + "/" + kind + "$"}, faultproxy.Status(http.StatusBadRequest))
		askInventory(h, ours, harness.Through(limited)).Failed("cannot list", other.Namespace).Equal("hosts", nil)
	}
	listInventory(h, `{plugin: virtgo.kubevirt.kubevirt, api_version: kubevirt.io/v9, use_servce: false}`).Failed("kubevirt.io/v9", "use_service?")
}

func TestInventoryHonoursEarlierSources(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	plantGuest(h, "win", `labels: {kubevirt.io/domain: win}`, `interfaces: [{ipAddress: 10.0.0.1}], guestOSInfo: {id: mswindows}`, true)
	plantGuestService(h, "ssh", "win", "LoadBalancer", 22, "ip: 198.51.100.1")
	plantGuestService(h, "winrm", "win", "LoadBalancer", 5986, "ip: 198.51.100.2")
	host := listInventory(h, `{plugin: virtgo.kubevirt.kubevirt, namespaces: [$NS], host_format: "{name}"}`,
		harness.Inventory("hosts.ini", "win ansible_connection=ssh"), harness.On(harness.Oldest)).OK().JSON().Map("_meta.hostvars.win")
	assert.Equal(t, "ssh", host.Text("ansible_connection"))
	assert.Equal(t, 1022, host.Int("ansible_port"))
}

func TestInventoryFindsTheServiceModulesService(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	for i, name := range []string{"web", "other"} {
		plantGuest(h, name, "", fmt.Sprintf(`interfaces: [{name: default, ipAddress: 10.0.0.%d}]`, i+1), false)
	}
	exposed := h.Run(serviceModule, `{vm: web, name: web, type: NodePort, ports: [{port: 80}, {port: 22}]}`).Changed()

	hosts := listInventory(h, `{plugin: virtgo.kubevirt.kubevirt, namespaces: [$NS], host_format: "{name}"}`,
		harness.On(harness.Oldest)).OK().JSON().Map("_meta.hostvars")
	assert.Equal(t, "node01", hosts.Text("web.ansible_host.__ansible_unsafe"))
	require.NotZero(t, hosts.Int("web.ansible_port"))
	exposed.Equal("ports[1].node_port", hosts.Int("web.ansible_port"))
	assert.Equal(t, "10.0.0.2", hosts.Text("other.ansible_host.__ansible_unsafe"))
}

func TestInventoryJoinsAVMAndItsVMIWhicheverMatched(t *testing.T) {
	t.Parallel()
	h := harness.NewInert(t)
	for i, name := range []string{"by-vm", "by-vmi", "neither", "bare"} {
		plantGuest(h, name, "", fmt.Sprintf(`interfaces: [{name: default, ipAddress: 10.0.0.%d}]`, i+1), name == "bare")
	}
	const label = `metadata: {labels: {tier: db}}`
	h.Patch(harness.VM, "by-vm", label)
	h.Patch(harness.VMI, "by-vmi", label)
	h.Patch(harness.VMI, "bare", label)

	askInventory(h, `{namespaces: [$NS], label_selector: tier=db}`, harness.As(h.LeastPrivileged("inventory"))).OK().NoWarnings().
		Equal("hosts[*].vars.virtgo_vm_name", []string{"by-vm", "by-vmi", "bare"}).
		Equal("hosts[*].vars.ansible_host", []string{"10.0.0.1", "10.0.0.2", "10.0.0.4"}).
		Equal("hosts[1].vars.vm_printable_status", "Stopped").Equal("hosts[2].vars.virtgo_vm_namespace", h.Namespace)

	askInventory(h, `{namespaces: [$NS, $NS-typo], label_selector: tier=none}`).OK().
		Equal("warnings", []string{"a namespace in the namespaces option does not exist: " + h.Namespace + "-typo"})
}
