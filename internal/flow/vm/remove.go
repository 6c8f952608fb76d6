package vm

import (
	"context"

	"virtgo.kubevirt/internal/flow/survey"
)

func (r *run) remove(ctx context.Context) error {
	stored, err := r.stored(ctx)
	if err != nil {
		return err
	}
	outcome, fate, err := r.survey.DeleteVM(ctx, r.Task, r.ref, stored, r.job.deleting)
	r.lastVM = outcome.Object
	r.result.Method, r.result.DeletedVolumes, r.result.ReleasedVolumes = outcome.Method, fate.Deleted, fate.Released
	if err != nil || stored == nil || !r.Waits() {
		return err
	}
	return r.awaitGone(ctx, stored)
}

// surveyOf returns the one that a fleet shares, or a new one for a VM that is not part of a fleet.
func surveyOf(shared *Shared) *survey.Survey {
	if shared == nil {
		return &survey.Survey{}
	}
	return &shared.Survey
}
