package access

import (
	"slices"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/status"
)

// Delivery is how far credentials have got.
type Delivery string

// The stages.
const (
	NeedsStart   Delivery = "needs_start"
	NeedsRestart Delivery = "needs_restart"
	OnItsWay     Delivery = "on_its_way"
	Synchronized Delivery = "synchronized"
)

// settled is when an edit of a Secret can be taken for applied. By then the kubelet has refreshed
// the pod's copy, KubeVirt has rewritten the credentials as it does every five minutes, and a failure would show.
const settled = 10 * time.Minute

// Lacks reports whether a VMI was made without one of the Secrets.
func Lacks(vmi object.Object, grants []Grant) bool {
	return slices.ContainsFunc(grants, func(g Grant) bool { return !g.ListedIn(vmi) })
}

// FirstSync judges whether the agent has written a VMI's credentials.
func FirstSync(vmi object.Object) verdict.Verdict {
	if status.Paused(vmi) {
		return verdict.Stuckf("the VMI is paused")
	}
	if agent := (status.Target{WaitFor: status.Agent}).Judge(vmi, vmi); agent.State != verdict.Done {
		return agent
	}
	switch condition := vmi.Condition(string(kubevirtv1.VirtualMachineInstanceAccessCredentialsSynchronized)); {
	case condition.True():
		return verdict.Donef("the guest agent has written the credentials")
	case condition.False():
		return verdict.Stuckf("the guest agent cannot write the credentials (%s); check that the user exists in the guest", condition.Cause())
	default:
		return verdict.Pendingf("the guest agent has not written the credentials yet").At("agent connected")
	}
}

// Confirmed reports whether a VMI's first sync vouches for what a Secret holds now. KubeVirt's condition names no version of it.
func Confirmed(vmi, secret object.Object, now time.Time) bool {
	made := timeAt(vmi, "metadata", "creationTimestamp")
	return !slices.ContainsFunc(secret.Items("metadata", "managedFields"), func(write object.Object) bool {
		written := timeAt(write, "time")
		return written.After(made) && now.Sub(written) < settled
	})
}

func timeAt(o object.Object, path ...string) time.Time {
	parsed, _ := time.Parse(time.RFC3339, o.String(path...)) // A missing time is the earliest.
	return parsed
}
