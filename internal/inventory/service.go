package inventory

import (
	"cmp"
	"net/netip"
	"slices"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/virt/status"
)

const domainLabel = "kubevirt.io/domain"

type service struct {
	Metadata struct {
		Namespace string `json:"namespace"`
	} `json:"metadata"`
	Spec struct {
		Type     string            `json:"type"`
		Selector map[string]string `json:"selector"`
		Ports    []servicePort     `json:"ports"`
	} `json:"spec"`
	Status struct {
		LoadBalancer struct {
			Ingress []struct {
				Hostname string `json:"hostname,omitzero"`
				IP       string `json:"ip,omitzero"`
			} `json:"ingress,omitzero"`
		} `json:"loadBalancer"`
	} `json:"status"`
}

type servicePort struct {
	Protocol   string             `json:"protocol,omitzero"`
	Port       int                `json:"port"`
	NodePort   int                `json:"nodePort,omitzero"`
	TargetPort intstr.IntOrString `json:"targetPort"`
}

// selection is the label by which a Service picks a guest.
type selection struct{ namespace, label, value string }

func (m *vm) byHostname() selection {
	return selection{m.Metadata.Namespace, status.HostnameLabel, status.Hostname(m.Metadata.Name, m.Spec.Hostname)}
}

// selects is zero for a Service that picks no guest.
func (s *service) selects() selection {
	for _, label := range []string{domainLabel, status.IDLabel, status.HostnameLabel} {
		// kubevirt.core passes over a Service with several ports, and its hosts must keep their addresses.
		if value := s.Spec.Selector[label]; value != "" && (label != domainLabel || len(s.Spec.Ports) == 1) {
			return selection{s.Metadata.Namespace, label, value}
		}
	}
	return selection{}
}

func (s *service) leadsToGuest() bool {
	return (s.Spec.Type == "LoadBalancer" || s.Spec.Type == "NodePort") && s.selects() != selection{} &&
		cmp.Or(s.portTo(portSSH), s.portTo(portWinRMHTTP), s.portTo(portWinRMHTTPS)) != nil
}

func (s *service) portTo(target int) *servicePort {
	i := slices.IndexFunc(s.Spec.Ports, func(port servicePort) bool {
		return int(port.TargetPort.IntVal) == target && cmp.Or(port.Protocol, "TCP") == "TCP"
	})
	if i < 0 {
		return nil
	}
	return &s.Spec.Ports[i]
}

// serviceAddress is empty if there is no Service for the ports, or the first one has no address yet.
func (b *builder) serviceAddress(vmi *vm, targets []int) (address string, port, guestPort int) {
	meta := &vmi.Metadata
	selections := []selection{
		{meta.Namespace, domainLabel, meta.Labels[domainLabel]},
		{meta.Namespace, status.IDLabel, status.ID(meta.Name)},
	}
	// A Service that selects several VMIs with one host name, such as a VM and its clone, leads to any of them.
	if byHostname := vmi.byHostname(); b.hostnameUses[byHostname] == 1 {
		selections = append(selections, byHostname)
	}
	for _, picked := range selections {
		for _, target := range targets {
			for _, candidate := range b.services[picked] {
				if found := candidate.portTo(target); found != nil {
					address, port = b.addressOf(candidate, found, statusField[string](vmi, "nodeName"))
					return address, port, target
				}
			}
		}
	}
	return "", 0, 0
}

func (b *builder) addressOf(s *service, port *servicePort, node string) (string, int) {
	switch ingress := s.Status.LoadBalancer.Ingress; {
	case s.Spec.Type == "LoadBalancer" && len(ingress) > 0:
		if address := cmp.Or(ingress[0].Hostname, ingress[0].IP); isHost(address) {
			return address, port.Port
		}
	case s.Spec.Type == "NodePort" && port.NodePort != 0 && isHost(node):
		if b.AppendBaseDomain {
			node = b.qualify(node)
		}
		return node, port.NodePort
	}
	return "", 0
}

// isHost keeps text that ssh could take for an option out of ansible_host: a VMI's status is not validated.
func isHost(text string) bool {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Zone() == "" && !address.IsLinkLocalUnicast()
	}
	return len(validation.IsDNS1123Subdomain(text)) == 0
}
