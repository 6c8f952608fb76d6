package readiness

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/wait"
)

// standard judges by kstatus, which knows the built-in kinds and the usual conditions of custom ones.
func standard(o object.Object) wait.Verdict {
	if verdict, stale := outdated(o, "Ready"); stale {
		return verdict
	}
	if verdict, found := exception(o); found {
		return verdict
	}
	computed, err := status.Compute(&unstructured.Unstructured{Object: o})
	if err != nil {
		return wait.Verdictf(wait.Stuck, "its status cannot be read (%v); say what to wait for in wait_condition", err)
	}
	summary := cmp.Or(computed.Message, "it is not ready"+phrase.InBrackets(o.Condition("Ready").Cause()))
	switch computed.Status {
	case status.CurrentStatus:
		return wait.Verdictf(wait.Done, "%s", summary)
	case status.FailedStatus:
		// Controllers go on trying after a missed progress deadline or a stall.
		return wait.Verdictf(wait.Stuck, "%s", summary)
	default:
		return wait.Verdictf(wait.Pending, "%s", summary).At(summary)
	}
}

// exception covers where kstatus answers another question than ours. It tells whether a controller has
// caught up, so it calls a failed pod and a running job current, and an unschedulable pod failed.
func exception(o object.Object) (wait.Verdict, bool) {
	switch groupKind(o) {
	case "Pod":
		return podException(o)
	case "Job.batch":
		return job(o), true
	case "Deployment.apps", "ReplicaSet.apps":
		return refusedMembers(o)
	case "StatefulSet.apps":
		ready, wanted := o.Int("status", "readyReplicas"), wantedReplicas(o)
		return wait.Verdictf(wait.Pending, "Ready: %d/%d", ready, wanted), o.String("spec", "updateStrategy", "type") == "OnDelete" && ready < wanted
	case "Service":
		unassigned := o.String("spec", "type") == "LoadBalancer" && o.Items("status", "loadBalancer", "ingress") == nil
		return wait.Verdictf(wait.Pending, "no load balancer has given it an address"), unassigned
	default:
		// Many operators, such as those of HyperConverged and NMState, say Available in place of Ready.
		verdict := holds(o, "Available")
		return verdict, verdict.State != wait.Done && o.Condition("Available").Status != "" && o.Condition("Ready").Status == ""
	}
}

func podException(pod object.Object) (wait.Verdict, bool) {
	if pod.String("status", "phase") == "Failed" {
		cause := object.Condition{Reason: pod.String("status", "reason"), Message: pod.String("status", "message")}
		return wait.Verdictf(wait.Failed, "the pod has failed%s", phrase.InBrackets(cause.Cause())), true
	}
	if scheduled := pod.Condition("PodScheduled"); scheduled.False() {
		return wait.Verdictf(wait.Pending, "the pod cannot be scheduled%s", phrase.InBrackets(scheduled.Cause())), true
	}
	for _, container := range slices.Concat(pod.Items("status", "initContainerStatuses"), pod.Items("status", "containerStatuses")) {
		waiting := container.Map("state", "waiting")
		switch cause := (object.Condition{Reason: waiting.String("reason"), Message: waiting.String("message")}); cause.Reason {
		case "ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName",
			"CreateContainerConfigError", "CreateContainerError", "RunContainerError", "CrashLoopBackOff":
			return wait.Verdictf(wait.Stuck, "the container %s does not run (%s)", container.String("name"), cause.Cause()), true
		}
	}
	return wait.Verdict{}, false
}

func job(o object.Object) wait.Verdict {
	switch failed := o.Condition("Failed"); {
	case o.Condition("Complete").True():
		return wait.Verdictf(wait.Done, "the job is complete")
	case failed.True():
		return wait.Verdictf(wait.Failed, "the job has failed%s", phrase.InBrackets(failed.Cause()))
	case o.Bool("spec", "suspend"):
		return wait.Verdictf(wait.Done, "the job is suspended, as its spec asks")
	default:
		return wait.Verdictf(wait.Pending, "the job is not complete (pods active: %d, succeeded: %d, failed: %d)",
			o.Int("status", "active"), o.Int("status", "succeeded"), o.Int("status", "failed"))
	}
}
