package lifecycle

import (
	"context"
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// multusPatience is how long a network controller gets to change the running pod. KubeVirt gives it 15 s.
const multusPatience = 500 * time.Millisecond

func reports(name string) func(v1.VirtualMachineInstanceNetworkInterface) bool {
	return func(status v1.VirtualMachineInstanceNetworkInterface) bool { return status.Name == name }
}

func findNIC(spec *v1.VirtualMachineInstanceSpec, name string) *v1.Interface {
	nics := spec.Domain.Devices.Interfaces
	if i := slices.IndexFunc(nics, func(nic v1.Interface) bool { return nic.Name == name }); i >= 0 {
		return &nics[i]
	}
	return nil
}

func findNetwork(spec *v1.VirtualMachineInstanceSpec, name string) (network v1.Network) {
	if i := slices.IndexFunc(spec.Networks, func(n v1.Network) bool { return n.Name == name }); i >= 0 {
		network = spec.Networks[i]
	}
	return network
}

// networkMoved marks a VMI whose pod is still on a NIC's earlier network.
const networkMoved = "sandbox.virtgo.kubevirt/network-moved"

// movesNetwork reports whether KubeVirt follows a NIC to another Multus network without a restart.
func movesNetwork(wanted, current v1.Network, settings virt.Settings) bool {
	return !settings.Before(9) && wanted.Multus != nil && current.Multus != nil &&
		wanted.Multus.Default == current.Multus.Default && wanted.Multus.NetworkName != current.Multus.NetworkName
}

func moveNetworks(template *v1.VirtualMachineInstanceSpec, vmi *virt.VMI, settings virt.Settings) {
	for i, current := range vmi.Spec.Networks {
		if wanted := findNetwork(template, current.Name); movesNetwork(wanted, current, settings) {
			vmi.Spec.Networks[i] = wanted
			metav1.SetMetaDataAnnotation(&vmi.ObjectMeta, networkMoved, "true")
		}
	}
}

// keepsInterfaces reports whether a template only adds secondary NICs to a VMI, and changes the state of others.
func keepsInterfaces(template, instance *v1.VirtualMachineInstanceSpec) bool {
	for _, nic := range instance.Domain.Devices.Interfaces {
		wanted := findNIC(template, nic.Name)
		if wanted == nil {
			return false
		}
		if nic.State = wanted.State; !reflect.DeepEqual(nic, *wanted) || !reflect.DeepEqual(findNetwork(template, nic.Name), findNetwork(instance, nic.Name)) {
			return false
		}
	}
	return !slices.ContainsFunc(template.Networks, func(n v1.Network) bool { return n.Pod != nil && findNIC(instance, n.Name) == nil })
}

// plugInterfaces passes new NICs and states on to the VMI. Nothing takes back the state absent.
func plugInterfaces(template, instance *v1.VirtualMachineInstanceSpec) {
	for _, wanted := range template.Domain.Devices.Interfaces {
		switch nic := findNIC(instance, wanted.Name); {
		case nic != nil && nic.State != v1.InterfaceStateAbsent:
			nic.State = wanted.State
		case nic == nil && wanted.State != v1.InterfaceStateAbsent && (wanted.Bridge != nil || wanted.SRIOV != nil) && !onPodNetwork(template, wanted):
			instance.Domain.Devices.Interfaces = append(instance.Domain.Devices.Interfaces, wanted)
			instance.Networks = append(instance.Networks, findNetwork(template, wanted.Name))
		}
	}
}

// forgetUnplugged removes from a spec the absent NICs that the VMI, which may be nil, no longer reports.
func forgetUnplugged(spec *v1.VirtualMachineInstanceSpec, vmi *virt.VMI) {
	spec.Domain.Devices.Interfaces = slices.DeleteFunc(spec.Domain.Devices.Interfaces, func(nic v1.Interface) bool {
		gone := nic.State == v1.InterfaceStateAbsent && (vmi == nil || !slices.ContainsFunc(vmi.Status.Interfaces, reports(nic.Name)))
		if gone {
			spec.Networks = slices.DeleteFunc(spec.Networks, func(n v1.Network) bool { return n.Name == nic.Name })
		}
		return gone
	})
}

// renewPodNetworks has the status show a pod that was made from the present spec.
func renewPodNetworks(vmi *virt.VMI) {
	for _, nic := range vmi.Spec.Domain.Devices.Interfaces {
		if nic.State == v1.InterfaceStateAbsent {
			vmi.Status.Interfaces = slices.DeleteFunc(vmi.Status.Interfaces, reports(nic.Name))
		} else if !slices.ContainsFunc(vmi.Status.Interfaces, reports(nic.Name)) {
			vmi.Status.Interfaces = append(vmi.Status.Interfaces, v1.VirtualMachineInstanceNetworkInterface{Name: nic.Name, InfoSource: "multus-status"})
		}
	}
	forgetUnplugged(&vmi.Spec, vmi)
	delete(vmi.Annotations, networkMoved)
}

func (p *pass) reportMigrationRequired(ctx context.Context) error {
	const required = v1.VirtualMachineInstanceMigrationRequired
	vmi := p.vmi
	outdated := slices.ContainsFunc(vmi.Spec.Domain.Devices.Interfaces, func(nic v1.Interface) bool {
		return slices.ContainsFunc(vmi.Status.Interfaces, reports(nic.Name)) == (nic.State == v1.InterfaceStateAbsent)
	})
	moved := metav1.HasAnnotation(vmi.ObjectMeta, networkMoved)
	if !outdated && !moved {
		delete(p.since, string(required))
		vmi.RemoveCondition(required)
		return nil
	}
	switch settings, err := virt.ReadSettings(ctx, p.Host, vmi.Namespace); {
	case err != nil || settings.Before(6):
		return err
	case moved || p.waited(string(required), multusPatience):
		vmi.SetCondition(required, corev1.ConditionTrue, v1.VirtualMachineInstanceReasonAutoMigrationDueToLiveUpdate, "")
	default:
		vmi.SetCondition(required, corev1.ConditionFalse, v1.VirtualMachineInstanceReasonAutoMigrationPending, "")
	}
	return nil
}
