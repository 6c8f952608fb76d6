package live

import (
	"cmp"
	"slices"
	"strings"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
)

func isAbsent(nic object.Object) bool {
	return nic.String("state") == string(kubevirtv1.InterfaceStateAbsent)
}

// plugsNIC reports whether a NIC that only the template or only the VMI has can come or go while the guest runs.
func (c *comparison) plugsNIC(name string) bool {
	want, have := named(c.want, interfaces, name), named(c.have, interfaces, name)
	if want == nil || have != nil {
		return want == nil && isAbsent(have)
	}
	return isAbsent(want) || (want["bridge"] != nil || want["sriov"] != nil) && named(c.want, networks, name).Get("pod") == nil
}

// interfaces compares the template's NICs with those that the guest has.
func (c *comparison) interfaces() {
	if !c.Drifted() {
		return
	}
	required := c.VMI.Condition(migrationRequired)
	found, leaving := len(c.changes), slices.ContainsFunc(c.have.Items(keys(interfaces)...), isAbsent)
	for _, want := range c.want.Items(keys(interfaces)...) {
		name := want.String("name")
		nic, have, reported := field{interfaces, name}, named(c.have, interfaces, name), named(c.VMI, "status.interfaces", name)
		inGuest := strings.Contains(reported.String("infoSource"), "domain")
		link, wantedLink := reported.String("linkState"), cmp.Or(want.String("state"), string(kubevirtv1.InterfaceStateLinkUp))
		switch {
		case isAbsent(want):
			if inGuest {
				c.hotplug(nic, isAbsent(have))
			}
		// KubeVirt takes no unplugging back: the NIC has to leave the pod before it can return.
		case isAbsent(have):
			c.migrate(nic, true)
		case have == nil && c.plugsNIC(name):
			c.migrate(nic, false)
		case have == nil:
		case inGuest && link != "" && link != wantedLink:
			c.hotplug(nic, want["state"] == have["state"])
		case inGuest || named(c.have, networks, name).Get("pod") != nil:
		case reported == nil || want["sriov"] != nil:
			c.migrate(nic, required.True() || required.False())
		default:
			c.hotplug(nic, true)
		}
	}
	// The VMI's status does not show which network a NIC is on, and the condition comes a moment after the edit.
	for _, old := range templateSpec(c.Before).Items(networks) {
		now := named(c.have, networks, old.String("name"))
		moved := now["multus"] != nil && !object.Equal(now, old) && object.Equal(now, named(c.want, networks, old.String("name")))
		if moved && (required.True() || c.VMI.String("status", "migrationState", "migrationUid") == c.EarlierMigration) {
			c.migrate(field{networks, old.String("name")}, required.True())
		}
	}
	// What is left is a NIC that an earlier task has put on another network.
	if required.True() && len(c.changes) == found && !leaving {
		c.migrate(field{path: networks}, true)
	}
}

// keepsNICs reports whether a template differs from a VMI's NICs only in ways that KubeVirt applies live.
func keepsNICs(want, have object.Object, cluster Cluster) bool {
	for _, nic := range have.Items(keys(interfaces)...) {
		name := nic.String("name")
		free := object.Object{"state": nil}
		if wanted := named(want, interfaces, name); wanted == nil || !object.Equal(object.Merge(wanted, free), object.Merge(nic, free)) {
			return false
		}
		if free = (object.Object{}); cluster.MovesNICs() && named(have, networks, name).Get("multus") != nil {
			free.Set("any", "multus", "networkName")
		}
		if !object.Equal(object.Merge(named(want, networks, name), free), object.Merge(named(have, networks, name), free)) {
			return false
		}
	}
	return !slices.ContainsFunc(want.Items(networks), func(network object.Object) bool {
		return network["pod"] != nil && named(have, networks, network.String("name")) == nil
	})
}

func isNIC(change Change) bool {
	return strings.HasPrefix(change.Field, field{path: interfaces}.String()+"[")
}

// PlugsBareNIC reports whether a VM gets a new NIC to which its preference adds settings. KubeVirt
// plugs it without them, and then asks for a restart because they are missing.
func PlugsBareNIC(before, after, expanded object.Object) bool {
	return slices.ContainsFunc(templateSpec(after).Items(keys(interfaces)...), func(nic object.Object) bool {
		name := nic.String("name")
		return named(templateSpec(before), interfaces, name) == nil && !object.Equal(nic, named(templateSpec(expanded), interfaces, name))
	})
}
