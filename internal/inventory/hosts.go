package inventory

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"virtgo.kubevirt/internal/kube/config"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/tunnel"
)

// Inventory is what the plugin feeds Ansible, which also makes the groups' names safe.
type Inventory struct {
	// Cluster is the group that holds the namespaces' groups.
	Cluster string `json:"cluster"`
	// Hosts that share a name are merged, in this order.
	Hosts []Host `json:"hosts"`
}

// Host is a VM with its VMI, or a VMI alone.
type Host struct {
	Name string `json:"name"`
	// Groups starts with that of the namespace.
	Groups []string       `json:"groups"`
	Vars   map[string]any `json:"vars"`
	Tunnel *Tunnel        `json:"tunnel,omitzero"`
}

// Tunnel is how ssh reaches a host through the API server.
type Tunnel struct {
	Alias   string `json:"alias"`
	SSHArgs string `json:"ssh_args"`
}

type key struct{ namespace, name string }

func (m *vm) key() key { return key{m.Metadata.Namespace, m.Metadata.Name} }

// builder turns a snapshot into hosts.
type builder struct {
	*settings
	domain   string
	route    tunnel.Route
	services map[selection][]*service
	// hostnameUses counts the VMIs of each host name.
	hostnameUses map[selection]int
	// connections holds the ansible_connection of each host that has one.
	connections map[string]string
	// networks are the names of the interfaces that were looked at.
	networks map[string]bool
	// variables holds the name of each status field's variable, by prefix and field.
	variables map[[2]string]string
}

// build needs no cluster. connections are those that earlier inventory sources gave their hosts.
func build(s *snapshot, c *settings, connections map[string]string, warn func(string)) Inventory {
	b := &builder{
		settings: c, domain: s.BaseDomain, services: map[selection][]*service{}, hostnameUses: map[selection]int{},
		connections: map[string]string{}, networks: map[string]bool{}, variables: map[[2]string]string{},
	}
	maps.Copy(b.connections, connections)
	if c.BaseDomain != nil {
		b.domain = *c.BaseDomain
	}
	for i := range s.Services {
		selects := s.Services[i].selects()
		b.services[selects] = append(b.services[selects], &s.Services[i])
	}
	for i := range s.VMIs {
		b.hostnameUses[s.VMIs[i].byHostname()]++
	}
	if c.SSHTunnel {
		handover := config.HandOverOptions(c.Connection)
		b.route = tunnel.NewRoute(tunnel.Placeholder, s.Server, handover)
		if len(handover.Unmet) > 0 {
			warn("ssh_tunnel cannot use the credentials in this file, because " + tunnel.HowToSupply(handover.Unmet))
		}
	}

	pairs := pairUp(s, c.Namespaces)
	inventory := Inventory{Cluster: cmp.Or(c.Name, clusterName(s.Server)), Hosts: make([]Host, len(pairs))}
	for i, pair := range pairs {
		inventory.Hosts[i] = b.host(b.nameOf(pair.metadata(), warn), pair)
	}
	if shared := collisions(inventory.Hosts, pairs); len(shared) > 0 {
		warn(fmt.Sprintf("host_format %q gives several VMs one name, so their hosts are merged: %s. Add {uid} to tell them apart",
			c.HostFormat, phrase.SomeOf(shared)))
	}
	if c.NetworkName != "" && !b.networks[c.NetworkName] && len(b.networks) > 0 {
		var names []string
		for _, name := range slices.Sorted(maps.Keys(b.networks)) {
			names = append(names, strconv.Quote(name))
		}
		warn(fmt.Sprintf("network_name %q matches no interface, so no host has an address. The VMIs have: %s", c.NetworkName, phrase.SomeOf(names)))
	}
	return inventory
}

// pair lacks at most one of the two.
type pair struct{ vm, vmi *vm }

func (p pair) metadata() *metadata { return &cmp.Or(p.vm, p.vmi).Metadata }

// pairUp orders hosts as kubevirt.core does: by namespace, and in each the lone VMIs last.
func pairUp(s *snapshot, named []string) []pair {
	pairs := make([]pair, len(s.VMs))
	places := make(map[key]int, len(s.VMs))
	for i := range s.VMs {
		pairs[i].vm, places[s.VMs[i].key()] = &s.VMs[i], i
	}
	for i := range s.VMIs {
		if place, found := places[s.VMIs[i].key()]; found {
			pairs[place].vmi = &s.VMIs[i]
		} else {
			pairs = append(pairs, pair{vmi: &s.VMIs[i]})
		}
	}
	rank := map[string]int{}
	for i, namespace := range named {
		rank[namespace] = i
	}
	slices.SortStableFunc(pairs, func(a, b pair) int {
		first, second := a.metadata().Namespace, b.metadata().Namespace
		return cmp.Or(rank[first]-rank[second], strings.Compare(first, second))
	})
	return pairs
}

// nameOf never gives a name of the controller: that host would take every task which is meant to run there.
func (b *builder) nameOf(meta *metadata, warn func(string)) string {
	name := b.hostName.apply(meta)
	if !slices.Contains([]string{"localhost", "127.0.0.1", "::1"}, name) {
		return name
	}
	other := meta.Namespace + "-" + meta.Name
	warn(fmt.Sprintf("the host of the VM %s/%s is named %s, because %s is Ansible's name for the controller", meta.Namespace, meta.Name, other, name))
	return other
}

func (b *builder) host(name string, p pair) Host {
	meta := p.metadata()
	host := Host{Name: name, Groups: []string{"namespace_" + meta.Namespace}, Vars: map[string]any{
		"virtgo_vm_name": meta.Name, "virtgo_vm_namespace": meta.Namespace,
	}}
	if p.vm != nil {
		b.describe(&host, "vm_", p.vm)
	}
	if p.vmi != nil {
		b.describe(&host, "vmi_", p.vmi)
		b.reach(&host, p.vmi)
	}
	return host
}

func (b *builder) describe(host *Host, prefix string, m *vm) {
	meta := &m.Metadata
	host.Vars[prefix+"uid"] = meta.UID
	if meta.ResourceVersion != "" {
		host.Vars[prefix+"resource_version"] = meta.ResourceVersion
	}
	if len(meta.Annotations) > 0 {
		host.Vars[prefix+"annotations"] = meta.Annotations
	}
	if len(meta.Labels) > 0 {
		host.Vars[prefix+"labels"] = meta.Labels
	}
	if b.CreateGroups {
		for _, label := range slices.Sorted(maps.Keys(meta.Labels)) {
			host.Groups = append(host.Groups, "label_"+label+"_"+meta.Labels[label])
		}
	}
	for field, value := range m.Status {
		name, known := b.variables[[2]string{prefix, field}]
		if !known {
			name = prefix + snakeCase(field)
			b.variables[[2]string{prefix, field}] = name
		}
		host.Vars[name] = value
	}
}

// snakeCase splits after a lower-case letter, and before the last capital of a run: guestOSInfo is guest_os_info.
func snakeCase(name string) string {
	between := func(i int, first, last byte) bool {
		return i >= 0 && i < len(name) && name[i] >= first && name[i] <= last
	}
	var snake strings.Builder
	for i := range len(name) {
		if between(i, 'A', 'Z') && (between(i-1, 'a', 'z') || between(i-1, 'A', 'Z') && between(i+1, 'a', 'z')) {
			snake.WriteByte('_')
		}
		snake.WriteByte(name[i])
	}
	return strings.ToLower(snake.String())
}

func clusterName(server string) string {
	return strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://")
}

// collisions describes each VM whose host has the name of an earlier one.
func collisions(hosts []Host, pairs []pair) (shared []string) {
	first := make(map[string]*metadata, len(hosts))
	for i, host := range hosts {
		meta := pairs[i].metadata()
		if earlier := first[host.Name]; earlier != nil {
			shared = append(shared, fmt.Sprintf("%s (%s/%s and %s/%s)", host.Name, earlier.Namespace, earlier.Name, meta.Namespace, meta.Name))
		} else {
			first[host.Name] = meta
		}
	}
	return shared
}
