package info

import (
	"context"
	"slices"

	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/kube/wait"
)

func isJob(resource object.Resource) bool {
	return resource.Group() == "batch" && resource.Kind == "Job"
}

// endedJobs returns the last states of the Jobs that Kubernetes deleted because they had ended.
func endedJobs(mirror *wait.Mirror) []object.Object {
	return slices.DeleteFunc(mirror.Deleted(), func(job object.Object) bool { return !verdict.ExpiredJob(job) })
}

// judgeVanishedJob judges a Job with ttlSecondsAfterFinished that no longer exists, and returns its last state. A
// watch shows how it ended. If it went before the watch began, or between two polls, only its events can tell.
func (w Watcher) judgeVanishedJob(ctx context.Context, known object.Object, mirror *wait.Mirror) (verdict.Verdict, object.Object) {
	for _, job := range endedJobs(mirror) {
		if job.UID() == known.UID() {
			return settled(w.Rule.Judge(job)), job
		}
	}
	const unseen = "the job was deleted before its end was seen"
	query := object.Events.In(known.Namespace())
	query.FieldSelector = "involvedObject.uid=" + known.UID()
	events, err := w.Task.Client.List(ctx, query)
	if client.IsForbidden(err) {
		return verdict.Failedf("%s; raise ttlSecondsAfterFinished, or give the permission to list events", unseen), known
	}
	if ended, found := verdict.JobByEvents(known, events.Items); found {
		return settled(w.Rule.Judge(ended)), known
	}
	// Events are written a moment late.
	return verdict.Stuckf("%s, and no event says how it ended", unseen), known
}

// settled is the verdict on an object that will never change again.
func settled(judged verdict.Verdict) verdict.Verdict {
	if judged.State != verdict.Done {
		judged.State = verdict.Failed
	}
	return judged
}
