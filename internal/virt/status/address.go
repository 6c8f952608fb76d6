package status

import (
	"net/netip"
	"slices"
	"strings"

	"virtgo.kubevirt/internal/kube/object"
)

// Addresses returns the addresses at which a VMI can be reached, those of
// its first interface first. The list is never nil.
func Addresses(vmi object.Object) []string { return NetworkAddresses(vmi, "") }

// NetworkAddresses is Addresses for the network of that name, or for all if it is empty.
func NetworkAddresses(vmi object.Object, network string) []string {
	var reported []string
	for _, entry := range interfacesOn(vmi, network) {
		reported = append(reported, outerAddresses(entry, podNetworkOf(vmi))...)
	}
	return usable(reported)
}

func podNetworkOf(vmi object.Object) object.Object {
	for _, network := range vmi.Items("spec", "networks") {
		if pod := network.Map("pod"); pod != nil {
			return pod
		}
	}
	return nil
}

// outerAddresses leaves out the address that masquerade gives every guest inside its pod: the second of a range that the
// pod network may change. The agent reports it, and it leads nowhere from outside. A Multus network may use it for real.
func outerAddresses(entry, podNetwork object.Object) []string {
	addresses := addressesOf(entry)
	if strings.Contains(entry.String("infoSource"), "multus-status") {
		return addresses
	}
	for _, cidr := range []string{"10.0.2.0/24", "fd10:0:2::/120", podNetwork.String("vmNetworkCIDR"), podNetwork.String("vmIPv6NetworkCIDR")} {
		if inner, err := netip.ParsePrefix(cidr); err == nil {
			guest := inner.Masked().Addr().Next().Next().String()
			addresses = slices.DeleteFunc(addresses, func(address string) bool { return address == guest || strings.HasPrefix(address, guest+"/") })
		}
	}
	return addresses
}

func interfacesOn(vmi object.Object, network string) []object.Object {
	interfaces := vmi.Items("status", "interfaces")
	// The agent also reports the guest's inner interfaces, such as docker0. They belong to no network.
	attached := slices.DeleteFunc(slices.Clone(interfaces), func(entry object.Object) bool {
		return entry.String("name") == "" || network != "" && entry.String("name") != network
	})
	if len(attached) > 0 || network != "" {
		return attached
	}
	return interfaces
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
