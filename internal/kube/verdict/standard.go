package verdict

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wording"
	"virtgo.kubevirt/internal/phrase"
)

// WantedReplicas returns spec.replicas, or its default.
func WantedReplicas(o object.Object) int64 {
	if o.Get("spec", "replicas") == nil {
		return 1
	}
	return o.Int("spec", "replicas")
}

// Outdated finds a status, or a condition in it, that describes an earlier spec.
func Outdated(o object.Object, conditionType string) (Verdict, bool) {
	observed := o.Int("status", "observedGeneration")
	for _, condition := range o.Items("status", "conditions") {
		if condition.String("type") == conditionType && observed == 0 {
			observed = condition.Int("observedGeneration")
		}
	}
	stale := observed > 0 && observed < o.Generation()
	return Pendingf("its status describes generation %d, not yet %d", observed, o.Generation()), stale
}

// Holds judges an object by one condition, which has to be true and up to date.
func Holds(o object.Object, conditionType string) Verdict {
	if verdict, stale := Outdated(o, conditionType); stale {
		return verdict
	}
	return (&Condition{Type: conditionType, Status: "True"}).Judge(o)
}

// RefusedMembers judges a controller that cannot create its members. Others' work can free a quota at any time.
func RefusedMembers(o object.Object) (Verdict, bool) {
	failure := o.Condition("ReplicaFailure")
	state := Stuck
	if wording.QuotaExceeded.In(failure.Message) {
		state = Pending
	}
	return Of(state, "its controller keeps failing%s", phrase.InBrackets(failure.Cause())), failure.True()
}

// Standard judges by kstatus, which knows the built-in kinds and the usual conditions of custom ones.
func Standard(o object.Object) Verdict {
	if verdict, stale := Outdated(o, "Ready"); stale {
		return verdict
	}
	if verdict, found := exception(o); found {
		return verdict
	}
	computed, err := status.Compute(&unstructured.Unstructured{Object: o})
	if err != nil {
		return Stuckf("its status cannot be read (%v); say what to wait for in wait_condition", err)
	}
	summary := cmp.Or(computed.Message, "it is not ready"+phrase.InBrackets(o.Condition("Ready").Cause()))
	switch computed.Status {
	case status.CurrentStatus:
		return Donef("%s", summary)
	case status.FailedStatus:
		// Controllers go on trying after a missed progress deadline or a stall.
		return Stuckf("%s", summary)
	default:
		return Pendingf("%s", summary).At(summary)
	}
}

// exception covers where kstatus answers another question than ours. It tells whether a controller has
// caught up, so it calls a failed pod and a running job current, and an unschedulable pod failed.
func exception(o object.Object) (Verdict, bool) {
	switch o.GroupKind() {
	case "Pod":
		return podException(o)
	case "Job.batch":
		return job(o), true
	case "Deployment.apps", "ReplicaSet.apps":
		return RefusedMembers(o)
	case "StatefulSet.apps":
		// kstatus does not look at one that is updated by deleting its pods.
		existing, ready, wanted := o.Int("status", "replicas"), o.Int("status", "readyReplicas"), WantedReplicas(o)
		pending := Pendingf("Ready: %d/%d, and %d exist", ready, wanted, existing)
		return pending.At(pending.Summary), o.String("spec", "updateStrategy", "type") == "OnDelete" && (ready != wanted || existing > wanted)
	case "Service":
		unassigned := o.String("spec", "type") == "LoadBalancer" && o.Items("status", "loadBalancer", "ingress") == nil
		return Pendingf("no load balancer has given it an address"), unassigned
	default:
		// Many operators, such as those of HyperConverged and NMState, say Available in place of Ready.
		verdict := Holds(o, "Available")
		return verdict, verdict.State != Done && o.Condition("Available").Status != "" && o.Condition("Ready").Status == ""
	}
}

func podException(pod object.Object) (Verdict, bool) {
	if pod.String("status", "phase") == "Failed" {
		cause := object.Condition{Reason: pod.String("status", "reason"), Message: pod.String("status", "message")}
		return Failedf("the pod has failed%s", phrase.InBrackets(cause.Cause())), true
	}
	if scheduled := pod.Condition("PodScheduled"); scheduled.False() {
		return Pendingf("the pod cannot be scheduled%s", phrase.InBrackets(scheduled.Cause())), true
	}
	for _, container := range slices.Concat(pod.Items("status", "initContainerStatuses"), pod.Items("status", "containerStatuses")) {
		waiting := container.Map("state", "waiting")
		switch cause := (object.Condition{Reason: waiting.String("reason"), Message: waiting.String("message")}); cause.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
			"CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff":
			return Stuckf("the container %s does not run (%s)", container.String("name"), cause.Cause()), true
		}
	}
	return Verdict{}, false
}
