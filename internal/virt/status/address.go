package status

import (
	"net/netip"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// Addresses returns the addresses at which a VMI can be reached, those of
// its first interface first. The list is never nil.
func Addresses(vmi object.Object) []string {
	return usable(reportedAddresses(vmi))
}

// InterfaceAddresses returns the usable addresses of one entry of status.interfaces, its primary one first.
func InterfaceAddresses(entry object.Object) []string {
	return usable(addressesOf(entry))
}

func reportedAddresses(vmi object.Object) []string {
	interfaces := vmi.Items("status", "interfaces")
	// The agent also reports the guest's inner interfaces, such as docker0. They belong to no network.
	inner := func(entry object.Object) bool { return entry.String("name") == "" }
	if attached := slices.DeleteFunc(slices.Clone(interfaces), inner); len(attached) > 0 {
		interfaces = attached
	}
	var addresses []string
	for _, entry := range interfaces {
		addresses = append(addresses, addressesOf(entry)...)
	}
	return addresses
}

func addressesOf(entry object.Object) []string {
	addresses := append([]string{entry.String("ipAddress")}, entry.Strings("ipAddresses")...)
	return slices.DeleteFunc(addresses, func(address string) bool { return address == "" })
}

func usable(reported []string) []string {
	addresses := []string{}
	for _, text := range reported {
		text, _, _ = strings.Cut(text, "/") // older KubeVirt adds the prefix length
		address, err := netip.ParseAddr(text)
		// A zone is free text from the guest, and only link-local addresses need one.
		if err == nil && address.IsGlobalUnicast() && address.Zone() == "" && !slices.Contains(addresses, text) {
			addresses = append(addresses, text)
		}
	}
	return addresses
}
