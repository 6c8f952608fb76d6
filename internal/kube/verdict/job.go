package verdict

import (
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
)

func job(o object.Object) Verdict {
	switch failed := o.Condition("Failed"); {
	case o.Condition("Complete").True():
		return Donef("the job is complete")
	case failed.True():
		return Failedf("the job has failed%s", phrase.InBrackets(failed.Cause()))
	case o.Bool("spec", "suspend"):
		return Donef("the job is suspended, as its spec asks")
	default:
		return Pendingf("the job is not complete (pods active: %d, succeeded: %d, failed: %d)",
			o.Int("status", "active"), o.Int("status", "succeeded"), o.Int("status", "failed"))
	}
}

// ExpiringJob tells a Job that Kubernetes deletes once it has ended.
func ExpiringJob(o object.Object) bool {
	return o.GroupKind() == "Job.batch" && o.Get("spec", "ttlSecondsAfterFinished") != nil
}

// ExpiredJob tells such a Job that has ended, so that its deletion is no fault.
func ExpiredJob(o object.Object) bool {
	return ExpiringJob(o) && (o.Condition("Complete").True() || o.Condition("Failed").True())
}

// JobByEvents returns a copy of a Job with the last condition that its events announce, if they announce one.
func JobByEvents(o object.Object, events []object.Object) (object.Object, bool) {
	for _, event := range events {
		condition := object.Object{"type": "Failed", "status": "True", "reason": event["reason"], "message": event["message"]}
		switch event.String("reason") {
		case "Completed":
			condition["type"] = "Complete"
		case "BackoffLimitExceeded", "DeadlineExceeded", "PodFailurePolicy", "FailedIndexes", "MaxFailedIndexesExceeded":
		default:
			continue
		}
		ended := o.Clone()
		ended.Set([]object.Object{condition}, "status", "conditions")
		return ended, true
	}
	return nil, false
}
