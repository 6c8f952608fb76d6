package inventory

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// oneGuest has a NodePort Service for SSH, one for WinRM, and one whose target is a name.
func oneGuest(t *testing.T, status string) *snapshot {
	t.Helper()
	const service = `{metadata: {namespace: shop}, spec: {type: NodePort, selector: {kubevirt.io/domain: web}, ports: [{nodePort: %d, targetPort: %s}]}}`
	s := &snapshot{Server: "https://api.example.com"}
	require.NoError(t, yaml.Unmarshal(fmt.Appendf(nil, `{services: [`+service+`,`+service+`,`+service+`],
		vmis: [{metadata: {name: web, namespace: shop, uid: 1-a, labels: {kubevirt.io/domain: web}}, spec: {hostname: www, networks: [{}, {pod: {vmNetworkCIDR: 10.11.12.0/24}}]}, status: {%s}}]}`,
		30000, "ssh", 30022, "22", 30985, "5985", status), s))
	return s
}

func TestHowAHostIsReached(t *testing.T) {
	const (
		nic     = `interfaces: [{name: default, ipAddress: 10.0.0.1}]`
		running = `phase: Running, nodeName: node01, `
		windows = running + `guestOSInfo: {id: mswindows}, ` + nic
	)
	for name, test := range map[string]struct{ file, status, earlier, want string }{
		"a link-local address is passed over": {status: `interfaces: [{ipAddress: "fe80::1", ipAddresses: ["fe80::1", 169.254.0.9, "fd00::5"]}]`, want: "host=fd00::5 port=<nil>"},
		"masquerade's inner address":          {status: `interfaces: [{ipAddress: 10.0.2.2, ipAddresses: [10.0.2.2, "fd10:0:2::2", 10.0.0.7]}]`, want: "host=10.0.0.7 port=<nil>"},
		"only the inner address":              {status: `interfaces: [{ipAddress: 10.0.2.2}]`},
		"the inner address of another range":  {status: `interfaces: [{ipAddress: 10.11.12.2}]`},
		"the inner address, with a Service":   {status: running + `interfaces: [{ipAddress: 10.0.2.2}]`, want: "host=node01 port=30022"},
		"only link-local":                     {status: `interfaces: [{ipAddress: "fe80::1"}]`},
		"only link-local, with a Service":     {status: running + `interfaces: [{ipAddress: "fe80::1"}]`, want: "host=node01 port=30022"},
		"an option for an address":            {status: `interfaces: [{ipAddress: "-oProxyCommand=id"}]`},
		"an option for a node":                {status: `nodeName: "-oProxyCommand=id", ` + nic, want: "host=10.0.0.1 port=<nil>"},
		"a status of the wrong shape":         {status: `interfaces: 3, guestOSInfo: []`},
		"Windows on PSRP":                     {file: `default_win_ansible_connection: ansible.builtin.psrp`, status: windows, want: "connection=ansible.builtin.psrp host=node01 port=30985 psrp_protocol=http"},
		"Windows on SSH":                      {file: `default_win_ansible_connection: ssh`, status: windows, want: "connection=ssh host=node01 port=30022"},
		"a connection of the user's":          {status: running + nic, earlier: "winrm", want: "host=node01 port=30985 winrm_scheme=http"},
		"a tunnel outranks a Service":         {file: `ssh_tunnel: true`, status: running + nic, want: "host=10.0.0.1 port=<nil> tunnel=web.shop.1"},
		"a tunnel needs no address":           {file: `ssh_tunnel: true`, status: `phase: Running`, want: "port=<nil> tunnel=web.shop.1"},
		"no tunnel before the guest runs":     {file: `ssh_tunnel: true`, status: `phase: Scheduling`},
		"no tunnel for WinRM":                 {file: `ssh_tunnel: true`, status: windows, want: "connection=winrm host=node01 port=30985 winrm_scheme=http"},
		"a tunnel for Windows on SSH":         {file: `ssh_tunnel: true`, status: windows, earlier: "ssh", want: "host=10.0.0.1 port=<nil> tunnel=web.shop.1"},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := configOf(t, "{"+test.file+"}")
			earlier := map[string]string{}
			if test.earlier != "" {
				earlier["shop-web"] = test.earlier
			}
			host := build(oneGuest(t, test.status), c, earlier, func(warning string) { t.Error(warning) }).Hosts[0]
			var got []string
			for _, variable := range []string{"connection", "host", "port", "winrm_scheme", "psrp_protocol"} {
				if value, set := host.Vars["ansible_"+variable]; set {
					got = append(got, fmt.Sprintf("%s=%v", variable, value))
				}
			}
			if host.Tunnel != nil {
				got = append(got, "tunnel="+host.Tunnel.Alias)
			}
			assert.Equal(t, "["+test.want+"]", fmt.Sprint(got))
		})
	}
}

func TestServicesThatSelectByThePodsLabels(t *testing.T) {
	c, _ := configOf(t, `{}`)
	for selector, want := range map[string]any{
		"vmi.kubevirt.io/id: web": 30022, "vm.kubevirt.io/name: www": 30022,
		"vmi.kubevirt.io/id: www": nil, "vm.kubevirt.io/name: web": nil, "kubevirt.io/domain: web": nil, "app: web": nil,
	} {
		s := oneGuest(t, `nodeName: node01, interfaces: [{ipAddress: 10.0.0.1}]`)
		s.Services = nil
		require.NoError(t, yaml.Unmarshal([]byte(`[{metadata: {namespace: shop}, spec: {type: NodePort, selector: {`+selector+`},
			ports: [{nodePort: 30001, targetPort: 22, protocol: UDP}, {nodePort: 30022, targetPort: 22}]}}]`), &s.Services))
		assert.Equal(t, want, build(s, c, nil, func(warning string) { t.Error(warning) }).Hosts[0].Vars["ansible_port"], selector)
	}
}

func TestAServiceThatSelectsNamesakesIsPassedOver(t *testing.T) {
	c, _ := configOf(t, `{}`)
	for namespace, want := range map[string]string{"shop": "10.0.0.1", "elsewhere": "node01"} {
		s := oneGuest(t, `nodeName: node01, interfaces: [{ipAddress: 10.0.0.1}]`)
		s.Services[1].Spec.Selector = map[string]string{"vm.kubevirt.io/name": "www"}
		clone := s.VMIs[0]
		clone.Metadata.Namespace, clone.Metadata.Name = namespace, "clone"
		s.VMIs = append(s.VMIs, clone)
		addresses := map[string]any{}
		for _, host := range build(s, c, nil, func(warning string) { t.Error(warning) }).Hosts {
			addresses[host.Name] = host.Vars["ansible_host"]
		}
		assert.Equal(t, map[string]any{"shop-web": want, namespace + "-clone": "10.0.0.1"}, addresses)
	}
}

func TestANetworkNameThatMatchesNothingWarns(t *testing.T) {
	c, _ := configOf(t, `network_name: lna`)
	var warnings []string
	built := build(oneGuest(t, `interfaces: [{name: default, ipAddress: 10.0.0.1}, {name: lan}]`), c, nil,
		func(warning string) { warnings = append(warnings, warning) })
	assert.NotContains(t, built.Hosts[0].Vars, "ansible_host")
	assert.Equal(t, []string{`network_name "lna" matches no interface, so no host has an address. The VMIs have: "default", "lan"`}, warnings)
}

func TestSnakeCase(t *testing.T) {
	for field, want := range map[string]string{
		"guestOSInfo": "guest_os_info", "VSOCKCID": "vsockcid", "currentCPUTopology": "current_cpu_topology", "ipv4Only": "ipv4only", "": "",
	} {
		assert.Equal(t, want, snakeCase(field))
	}
}

func TestNoHostReplacesTheController(t *testing.T) {
	c, _ := configOf(t, `host_format: "{name}"`)
	for _, name := range []string{"localhost", "127.0.0.1"} {
		s, warned := oneGuest(t, `phase: Running`), ""
		s.VMIs[0].Metadata.Name = name
		host := build(s, c, nil, func(warning string) { warned = warning }).Hosts[0]
		assert.Equal(t, "shop-"+name, host.Name)
		assert.Equal(t, name, host.Vars["virtgo_vm_name"])
		assert.Contains(t, warned, "name for the controller")
	}
}
