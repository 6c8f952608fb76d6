package status

import (
	"slices"
	"strings"
	"time"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wording"
)

// PodEvents picks the events that are about a VMI's pods.
func PodEvents(vmi object.Object, events []object.Object) []object.Object {
	pods := vmi.Map("status", "activePods")
	return slices.DeleteFunc(slices.Clone(events), func(event object.Object) bool { return pods[event.String("involvedObject", "uid")] == nil })
}

// PodFault finds in a pod's events what keeps it from starting and shows nowhere else: a missing
// Secret, ConfigMap or network. An event outlasts its cause, so one that the kubelet has got past does not count.
func PodFault(events []object.Object) (verdict.Verdict, bool) {
	var fault object.Object
	var progress time.Time
	for _, event := range events {
		switch at := verdict.EventTime(event); {
		case IsPodFault(event) && !at.Before(verdict.EventTime(fault)):
			fault = event
		case slices.Contains([]string{"Pulling", "Pulled", "Created", "Started"}, event.String("reason")) && at.After(progress):
			progress = at
		}
	}
	if fault == nil || !progress.IsZero() && !progress.Before(verdict.EventTime(fault)) {
		return verdict.Verdict{}, false
	}
	return verdict.Stuckf("its pod cannot start (%s: %s)", fault.String("reason"), strings.TrimSpace(fault.String("message"))), true
}

// IsPodFault reports whether an event tells of such a fault. Mounts that time out are none, since slow storage gets there by itself.
func IsPodFault(event object.Object) bool {
	reason := event.String("reason")
	return reason == "FailedCreatePodSandBox" || reason == "FailedMount" && wording.AnyNotFound.In(event.String("message"))
}

// PodWarnings returns the warnings among a pod's events, but for those that the VMI's conditions repeat, and those that PodFault has told.
func PodWarnings(events []object.Object, faultTold bool) []object.Object {
	return slices.DeleteFunc(slices.Clone(events), func(event object.Object) bool {
		repeated := slices.Contains([]string{"FailedScheduling", "Failed"}, event.String("reason"))
		return event.String("type") != "Warning" || repeated || faultTold && IsPodFault(event)
	})
}
