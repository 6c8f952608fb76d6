// Package launcher reads the events of virt-launcher pods. While a pod cannot mount a Secret or get
// its networks, its VMI only says Scheduling, and its VM Starting.
package launcher

import (
	"context"
	"slices"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/status"
)

// A pod's events are read once it has been slow for firstRead, and less often the longer that lasts.
const (
	firstRead  = 2 * time.Second
	rarestRead = 10 * time.Second
)

// Events serves the waits of one goroutine. If the task may not list events, it finds none.
type Events struct {
	Task *task.Task
	// Alone says that the task waits for one VMI. Otherwise all its waits share one list of the namespace's events.
	Alone bool

	slow map[string]*slowStart
}

// slowStart is what is known of one VM or VMI that is waiting for its pod.
type slowStart struct {
	since, next time.Time
	events      []object.Object
}

// Judge turns a pending verdict into a stuck one if the pod of subject cannot start. subject may be of any kind, or nil.
func (e *Events) Judge(ctx context.Context, subject object.Object, judged verdict.Verdict) verdict.Verdict {
	if judged.State != verdict.Pending || !awaitsPod(subject) {
		delete(e.slow, subject.UID())
		return judged
	}
	if e.slow == nil {
		e.slow = map[string]*slowStart{}
	}
	start, now := e.slow[subject.UID()], time.Now()
	if start == nil {
		start = &slowStart{since: now, next: now.Add(firstRead)}
		e.slow[subject.UID()] = start
	}
	if !now.Before(start.next) {
		start.events, start.next = e.read(ctx, subject), now.Add(min(now.Sub(start.since)/2, rarestRead))
	}
	if fault, found := status.PodFault(start.events); found {
		judged.State, judged.Summary = fault.State, judged.Summary+"; "+fault.Summary
	}
	return judged
}

// Warnings returns, for a wait that has failed, those of a VMI's pod that Judge has not told.
func (e *Events) Warnings(ctx context.Context, vmi object.Object) []object.Object {
	if status.Phase(vmi) != kubevirtv1.Scheduling {
		return nil
	}
	told := false
	if start := e.slow[vmi.UID()]; start != nil {
		_, told = status.PodFault(start.events)
	}
	return status.PodWarnings(e.read(ctx, vmi), told)
}

func awaitsPod(subject object.Object) bool {
	switch {
	case subject.Deleting():
		return false
	case subject.Kind() == virt.VMs.Kind:
		return status.Printable(subject) == kubevirtv1.VirtualMachineStatusStarting
	default:
		return status.Phase(subject) == kubevirtv1.Scheduling && subject.Get("status", "activePods") != nil
	}
}

func (e *Events) read(ctx context.Context, subject object.Object) []object.Object {
	query, maxAge := object.Events.In(subject.Namespace()), firstRead
	query.FieldSelector = "involvedObject.kind=Pod"
	if pods := subject.Map("status", "activePods"); e.Alone && len(pods) == 1 {
		for uid := range pods {
			query.FieldSelector, maxAge = "involvedObject.uid="+uid, 0
		}
	}
	events, _ := e.Task.FindRecent(ctx, query, maxAge)
	if subject.Kind() != virt.VMs.Kind {
		return status.PodEvents(subject, events)
	}
	// Only the VMI names its pod, and that is worth a request only if some pod has a fault.
	if !slices.ContainsFunc(events, status.IsPodFault) {
		return nil
	}
	vmis, _ := e.Task.FindRecent(ctx, virt.VMIs.In(subject.Namespace()), firstRead)
	for _, vmi := range vmis {
		if vmi.Name() == subject.Name() && awaitsPod(vmi) {
			return status.PodEvents(vmi, events)
		}
	}
	return nil
}
