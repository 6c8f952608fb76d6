package status

import (
	"slices"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/phrase"
)

// Stage is how far a guest must have come.
type Stage string

// The choices of wait_for.
const (
	Ready Stage = "ready"
	IP    Stage = "ip"
	Agent Stage = "agent"
)

// Target is the options that say what a wait for a running guest waits for.
type Target struct {
	// What to wait for: `ready`, which is the default, an `ip` address other than
	// a link-local one, or a connected guest `agent`. The last two do not wait for
	// a readiness probe to pass. Implies `wait`.
	WaitFor Stage `option:"wait_for" choices:"ready,ip,agent"`
	// The network, by its name in the VM's `networks`, on which to wait for an address. Implies `wait`, and
	// `wait_for: ip` unless that option is given.
	NetworkName string `option:"network_name"`
	// A status condition to wait for, in place of readiness. With `wait_for`, both must hold. Implies `wait`.
	WaitCondition *verdict.Condition `option:"wait_condition"`
}

// TargetOptions names the options of Target, for wait.Options.Settle.
func TargetOptions() []string { return []string{"wait_for", "network_name", "wait_condition"} }

// Settle checks the values, and fills in what they imply.
func (t *Target) Settle() error {
	if t.NetworkName != "" && t.WaitFor == "" {
		t.WaitFor = IP
	}
	return t.WaitCondition.Settle()
}

// Aim completes "waiting for the VM to ...".
func (t Target) Aim() string {
	aim := "be ready"
	switch t.WaitFor {
	case IP:
		if aim = "have an IP address"; t.NetworkName != "" {
			aim += " on the network " + t.NetworkName
		}
	case Agent:
		aim = "have a connected guest agent"
	case Ready:
	}
	switch {
	case t.WaitCondition == nil:
		return aim
	case t.WaitFor == "":
		return "have the condition " + t.WaitCondition.String()
	default:
		return aim + " and have the condition " + t.WaitCondition.String()
	}
}

// Judge tells whether a VMI, which may be missing, has reached the target.
// The condition is looked for on holder: the VMI itself, or its VM.
func (t Target) Judge(vmi, holder object.Object) verdict.Verdict {
	if fault := t.UnknownNetwork(vmi, holder); fault != "" && vmi.Get("spec") != nil {
		return verdict.Failedf("%s", fault)
	}
	guest := t.judgeStage(vmi)
	if t.WaitCondition == nil || t.WaitFor != "" && guest.State != verdict.Done {
		return guest
	}
	condition := t.WaitCondition.Judge(holder)
	if condition.State != verdict.Done && guest.State != verdict.Done {
		// What keeps the guest from running most likely keeps the condition away too.
		guest.Summary = condition.Summary + "; " + guest.Summary
		return guest
	}
	return condition
}

func (t Target) judgeStage(vmi object.Object) verdict.Verdict {
	judged := VMIReady(vmi)
	// A probe may test the very service that the playbook needs the address to install.
	onlyProbeIsMissing := Running(vmi) && vmi.Get("spec", "readinessProbe") != nil
	if judged.State != verdict.Done && !onlyProbeIsMissing {
		return judged
	}
	switch t.WaitFor {
	case IP:
		return judgeAddress(vmi, t.NetworkName)
	case Agent:
		if AgentConnected(vmi) {
			return verdict.Donef("the guest agent is connected")
		}
		return verdict.Pendingf("the guest runs, but no guest agent has connected; the image needs qemu-guest-agent").At("guest runs")
	default:
		return judged
	}
}

// UnknownNetwork says that neither a VM nor its VMI, which may be missing, has the target's network. It is "" otherwise.
func (t Target) UnknownNetwork(vmi, vm object.Object) string {
	known := networkNames(vmi, vm)
	if known == nil && vmi == nil {
		known = []string{kubevirtv1.DefaultPodNetwork().Name}
	}
	if t.NetworkName == "" || slices.Contains(known, t.NetworkName) {
		return ""
	}
	return "it has no network " + t.NetworkName + " (network_name); its networks are: " + phrase.SomeOf(known)
}

// networkNames includes those that only the VM has yet.
func networkNames(vmi, vm object.Object) (names []string) {
	for _, network := range slices.Concat(vmi.Items("spec", "networks"), vm.Items("spec", "template", "spec", "networks")) {
		if name := network.String("name"); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func judgeAddress(vmi object.Object, network string) verdict.Verdict {
	if addresses := NetworkAddresses(vmi, network); len(addresses) > 0 {
		return verdict.Donef("the guest has the address %s", addresses[0])
	}
	summary := "the guest runs, but reports no address"
	switch entries := interfacesOn(vmi, network); {
	case network != "" && len(entries) == 0:
		return verdict.Pendingf("the guest runs, but has no NIC on that network yet; one that was added later needs migrate_if_required or a restart").At("guest runs")
	case slices.ContainsFunc(entries, func(entry object.Object) bool { return len(addressesOf(entry)) > 0 }):
		summary = "the guest runs, but reports only link-local addresses, or masquerade's inner one"
	}
	if !AgentConnected(vmi) {
		summary += "; addresses on secondary networks need the guest agent, which has not connected"
	}
	return verdict.Pendingf("%s", summary).At("guest runs")
}

// AgentConnected reports whether the VMI's guest agent answers.
func AgentConnected(vmi object.Object) bool {
	return vmi.Condition(string(kubevirtv1.VirtualMachineInstanceAgentConnected)).True()
}
