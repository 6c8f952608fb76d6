package lifecycle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	v1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/tests/sandbox/virtsim/virt"
)

// boot starts the pretended guest. The VMI is Running before it is Ready.
func (p *pass) boot(pod *corev1.Pod, volumes []storage) {
	vmi := p.vmi
	if p.delayed(virt.StartDelay) {
		return
	}
	if p.knob(virt.CrashOnBoot) == "true" {
		p.crash()
		return
	}
	p.reportInterfaces(pod)
	vmi.SetPhase(v1.Running)
	cpu := vmi.Spec.Domain.CPU
	vmi.Status.CurrentCPUTopology = &v1.CPUTopology{Sockets: cpu.Sockets, Cores: cpu.Cores, Threads: cpu.Threads}
	vmi.Status.Machine = &v1.Machine{Type: "pc-q35-rhel9.6.0"}
	vmi.Status.MigrationMethod, vmi.Status.MigrationTransport = v1.BlockMigration, v1.MigrationTransportUnix
	if ptr.Deref(vmi.Spec.StartStrategy, "") == v1.StartStrategyPaused {
		metav1.SetMetaDataAnnotation(&vmi.ObjectMeta, virt.Paused, "true")
	}
	p.reportMigratable(volumes)
	p.reportPaused()
	p.reportVolumes(volumes)
	p.events.Event(vmi.Raw, corev1.EventTypeNormal, "Started", "VirtualMachineInstance started.")
}

func (p *pass) crash() {
	p.vmi.SetPhase(v1.Failed)
	p.events.Event(p.vmi.Raw, corev1.EventTypeWarning, "Stopped", "The VirtualMachineInstance crashed.")
}

func (p *pass) runGuest(ctx context.Context, pod *corev1.Pod, volumes []storage) error {
	switch p.vmi.Annotations[virt.Guest] {
	case "poweroff":
		p.vmi.SetPhase(v1.Succeeded)
		return nil
	case "crash":
		p.crash()
		return nil
	}
	// Readiness follows a pause, or its end, one step later.
	if !p.reportPaused() {
		p.reportReady()
	}
	p.reportAgent()
	p.reportInterfaces(pod)
	p.reportMigratable(volumes)
	if err := p.reportHotChanges(ctx); err != nil {
		return err
	}
	p.reportVolumes(volumes)
	return p.consumeHotplugClaims(ctx, volumes)
}

func (p *pass) reportPaused() (changed bool) {
	vmi := p.vmi
	was, is := vmi.Is(v1.VirtualMachineInstancePaused), vmi.Annotations[virt.Paused] == "true"
	if is {
		vmi.SetCondition(v1.VirtualMachineInstancePaused, corev1.ConditionTrue, "PausedByUser", "VMI was paused by user")
	} else {
		vmi.RemoveCondition(v1.VirtualMachineInstancePaused)
	}
	return was != is
}

func (p *pass) reportReady() {
	vmi := p.vmi
	delay := virt.Delay(p.knob(virt.ReadyDelay))
	if probe := vmi.Spec.ReadinessProbe; probe != nil && p.knob(virt.ReadyDelay) == "" {
		delay = time.Duration(probe.InitialDelaySeconds) * time.Second
	}
	switch {
	// A guest that starts paused is Ready for a moment.
	case vmi.Is(v1.VirtualMachineInstancePaused) && vmi.Condition(ready).Reason != guestNotRunning:
		p.notReady(gatesNotReady)
	case !p.waited(virt.ReadyDelay, delay):
		p.notReady(probeNotReady)
	default:
		vmi.SetCondition(ready, corev1.ConditionTrue, "", "")
	}
}

func (p *pass) reportAgent() {
	vmi := p.vmi
	switch {
	case p.delayed(virt.AgentDelay):
		vmi.RemoveCondition(v1.VirtualMachineInstanceAgentConnected)
	case !vmi.Is(v1.VirtualMachineInstancePaused):
		vmi.SetCondition(v1.VirtualMachineInstanceAgentConnected, corev1.ConditionTrue, "", "")
		vmi.Status.GuestOSInfo = v1.VirtualMachineInstanceGuestOSInfo{
			ID: "fedora", Name: "Fedora Linux", PrettyName: "Fedora Linux 41 (Cloud Edition)", Version: "41 (Cloud Edition)", VersionID: "41",
			KernelRelease: "6.11.4-301.fc41.x86_64", Machine: "x86_64",
		}
		if p.knob(virt.GuestOS) == "mswindows" {
			vmi.Status.GuestOSInfo = v1.VirtualMachineInstanceGuestOSInfo{
				ID: "mswindows", Name: "Microsoft Windows", PrettyName: "Windows Server 2022 Standard", Version: "Microsoft Windows Server 2022", VersionID: "2022",
				KernelRelease: "20348", Machine: "x86_64",
			}
		}
	}
}

// reportInterfaces gives the pod network the pod's address. Only the agent knows those of other networks.
func (p *pass) reportInterfaces(pod *corev1.Pod) {
	vmi := p.vmi
	agent, addressed := vmi.Is(v1.VirtualMachineInstanceAgentConnected), !p.delayed(virt.IPDelay)
	before := vmi.Status.Interfaces
	vmi.Status.Interfaces = nil
	for i, nic := range vmi.Spec.Domain.Devices.Interfaces {
		inPod := !vmi.IsRunning() || onPodNetwork(&vmi.Spec, nic) || slices.ContainsFunc(before, reports(nic.Name))
		if !inPod {
			continue
		}
		// The guest gives up a NIC at once, and the pod only when a migration replaces it.
		if nic.State == v1.InterfaceStateAbsent {
			vmi.Status.Interfaces = append(vmi.Status.Interfaces, v1.VirtualMachineInstanceNetworkInterface{Name: nic.Name, InfoSource: "multus-status"})
			continue
		}
		id := sha256.Sum256([]byte(string(vmi.UID) + nic.Name))
		mac, err := net.ParseMAC(nic.MacAddress)
		if err != nil {
			mac = append(net.HardwareAddr{2}, id[:5]...)
		}
		status := v1.VirtualMachineInstanceNetworkInterface{
			Name: nic.Name, MAC: mac.String(), InfoSource: "domain", LinkState: string(cmp.Or(nic.State, v1.InterfaceStateLinkUp)), QueueCount: 1, PodInterfaceName: "eth0",
		}
		if agent {
			status.InfoSource, status.InterfaceName = "domain, guest-agent", fmt.Sprintf("eth%d", i)
		}
		onPodNetwork := onPodNetwork(&vmi.Spec, nic)
		if !onPodNetwork {
			status.InfoSource += ", multus-status"
			status.PodInterfaceName = fmt.Sprintf("pod%x", id[:6])[:14]
		}
		switch given := p.knob(virt.Addresses); {
		case !addressed:
		case i == 0 && given != "":
			status.IPs = strings.Split(strings.ReplaceAll(given, " ", ""), ",")
		case onPodNetwork:
			status.IPs = []string{pod.Status.PodIP}
		case agent:
			status.IPs = []string{fmt.Sprintf("172.%d.%d.%d", 16+i, id[0], id[1]%250+2), fmt.Sprintf("fe80::ff:fe%02x:1%03x", id[0], id[1])}
		}
		if len(status.IPs) > 0 {
			status.IP = status.IPs[0]
		}
		vmi.Status.Interfaces = append(vmi.Status.Interfaces, status)
	}
}

func onPodNetwork(spec *v1.VirtualMachineInstanceSpec, nic v1.Interface) bool {
	return slices.ContainsFunc(spec.Networks, func(n v1.Network) bool { return n.Name == nic.Name && n.Pod != nil })
}

func (p *pass) reportMigratable(volumes []storage) {
	vmi := p.vmi
	unshared := slices.IndexFunc(volumes, func(s storage) bool {
		return s.claim != nil && !slices.Contains(s.claim.Spec.AccessModes, corev1.ReadWriteMany) && !isMoved(vmi.Status.MigratedVolumes, s.volume.Name)
	})
	bridged := !metav1.HasAnnotation(vmi.ObjectMeta, v1.AllowPodBridgeNetworkLiveMigrationAnnotation) &&
		slices.ContainsFunc(vmi.Spec.Domain.Devices.Interfaces, func(nic v1.Interface) bool {
			return nic.Masquerade == nil && nic.Binding == nil && onPodNetwork(&vmi.Spec, nic)
		})
	switch {
	case unshared >= 0:
		vmi.SetCondition(v1.VirtualMachineInstanceIsMigratable, corev1.ConditionFalse, v1.VirtualMachineInstanceReasonDisksNotMigratable, fmt.Sprintf(
			"cannot migrate VMI: PVC %s is not shared, live migration requires that all PVCs must be shared (using ReadWriteMany access mode)", volumes[unshared].name))
	case bridged:
		vmi.SetCondition(v1.VirtualMachineInstanceIsMigratable, corev1.ConditionFalse, v1.VirtualMachineInstanceReasonInterfaceNotMigratable,
			"cannot migrate VMI which does not use masquerade, bridge with "+v1.AllowPodBridgeNetworkLiveMigrationAnnotation+
				" VM annotation or a migratable plugin to connect to the pod network")
	default:
		vmi.SetCondition(v1.VirtualMachineInstanceIsMigratable, corev1.ConditionTrue, "", "")
	}
	if bridged {
		vmi.SetCondition(v1.VirtualMachineInstanceIsStorageLiveMigratable, corev1.ConditionFalse, v1.VirtualMachineInstanceReasonNotMigratable,
			v1.VirtualMachineInstanceReasonInterfaceNotMigratable+": cannot migrate VMI which does not use masquerade")
	} else {
		vmi.SetCondition(v1.VirtualMachineInstanceIsStorageLiveMigratable, corev1.ConditionTrue, "", "")
	}
}
