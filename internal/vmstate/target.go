// Package vmstate reads how virtual machines and their instances stand: an
// object in, a verdict or a fact out, without any request.
package vmstate

import (
	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/wait"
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
	// A status condition to wait for, in place of readiness. With `wait_for`, both must hold. Implies `wait`.
	WaitCondition *wait.Condition `option:"wait_condition"`
}

// TargetOptions names the options of Target, for wait.Options.Settle.
func TargetOptions() []string { return []string{"wait_for", "wait_condition"} }

// Aim completes "waiting for the VM to ...".
func (t Target) Aim() string {
	aim := "be ready"
	switch t.WaitFor {
	case IP:
		aim = "have an IP address"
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

// Judge tells whether an instance, which may be missing, has reached the target.
// The condition is looked for on holder: the instance itself, or its VM.
func (t Target) Judge(vmi, holder object.Object) wait.Verdict {
	guest := t.judgeStage(vmi)
	if t.WaitCondition == nil || t.WaitFor != "" && guest.State != wait.Done {
		return guest
	}
	condition := t.WaitCondition.Judge(holder)
	if condition.State != wait.Done && guest.State != wait.Done {
		// What keeps the guest from running most likely keeps the condition away too.
		guest.Summary = condition.Summary + "; " + guest.Summary
		return guest
	}
	return condition
}

func (t Target) judgeStage(vmi object.Object) wait.Verdict {
	verdict := Instance(vmi)
	// A probe may test the very service that the playbook needs the address to install.
	onlyProbeIsMissing := Running(vmi) && vmi.Get("spec", "readinessProbe") != nil
	if verdict.State != wait.Done && !onlyProbeIsMissing {
		return verdict
	}
	switch t.WaitFor {
	case IP:
		return judgeAddress(vmi)
	case Agent:
		if AgentConnected(vmi) {
			return wait.Verdictf(wait.Done, "the guest agent is connected")
		}
		return wait.Verdictf(wait.Pending, "the guest runs, but no guest agent has connected; the image needs qemu-guest-agent").At("guest runs")
	default:
		return verdict
	}
}

func judgeAddress(vmi object.Object) wait.Verdict {
	if addresses := Addresses(vmi); len(addresses) > 0 {
		return wait.Verdictf(wait.Done, "the guest has the address %s", addresses[0])
	}
	summary := "the guest runs, but reports no address"
	if len(reportedAddresses(vmi)) > 0 {
		summary = "the guest runs, but reports only link-local addresses"
	}
	if !AgentConnected(vmi) {
		summary += "; addresses on secondary networks need the guest agent, which has not connected"
	}
	return wait.Verdictf(wait.Pending, "%s", summary).At("guest runs")
}

// AgentConnected reports whether the instance's guest agent answers.
func AgentConnected(vmi object.Object) bool {
	return vmi.Condition(string(kubevirtv1.VirtualMachineInstanceAgentConnected)).True()
}
