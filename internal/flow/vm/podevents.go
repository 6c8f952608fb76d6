package vm

import (
	"context"
	"time"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/status"
)

// A pod's events are read once it has been slow for eventsFirst, and less often the longer that lasts.
const (
	eventsFirst  = 2 * time.Second
	eventsRarest = 10 * time.Second
)

// podEvents paces the reading of the events of one VMI's pod.
type podEvents struct {
	vmiUID      string
	since, next time.Time
	events      []object.Object
}

// withPodFault gives the word to an event of the VMI's pod. While the pod cannot mount or get its networks, the VMI only says Scheduling.
func (c *Control) withPodFault(ctx context.Context, judged verdict.Verdict) verdict.Verdict {
	vmi, pod, now := c.pair.VMI, &c.feeds.pod, time.Now()
	if judged.State != verdict.Pending || status.Phase(vmi) != kubevirtv1.Scheduling || vmi.Deleting() || vmi.Get("status", "activePods") == nil {
		return judged
	}
	if pod.vmiUID != vmi.UID() {
		*pod = podEvents{vmiUID: vmi.UID(), since: now, next: now.Add(eventsFirst)}
	}
	if !now.Before(pod.next) {
		pod.events, pod.next = c.readPodEvents(ctx), now.Add(min(now.Sub(pod.since)/2, eventsRarest))
	}
	if fault, found := status.PodFault(pod.events); found {
		return fault.At(judged.Milestone)
	}
	return judged
}

// readPodEvents returns none if they cannot be read. The VMs of a fleet share one list.
func (c *Control) readPodEvents(ctx context.Context) []object.Object {
	query, maxAge := object.Events.In(c.ref.Namespace), eventsFirst
	query.FieldSelector = "involvedObject.kind=Pod"
	if pods := c.pair.VMI.Map("status", "activePods"); c.shared == nil && len(pods) == 1 {
		for uid := range pods {
			query.FieldSelector, maxAge = "involvedObject.uid="+uid, 0
		}
	}
	events, _ := c.FindRecent(ctx, query, maxAge)
	return status.PodEvents(c.pair.VMI, events)
}
