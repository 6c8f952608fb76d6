package vm

import (
	"cmp"
	"fmt"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// idle returns a warning for each option that is given and has no effect under the task's state.
// What describes the VM is exempt under absent, since one task often serves both to create and to delete.
func (o Options) idle(request *vmspec.Request, given func(option string) bool) []string {
	state := request.State
	deletes, stops := state == power.Absent, state == power.Stopped
	var warnings []string
	for _, rule := range []struct {
		option string
		idle   bool
		advice string
	}{
		{"grace_period_seconds", o.VM.GracePeriodSeconds != nil && deletes, "stop the VM first, with state: stopped"},
		{"grace_period_seconds", o.VM.GracePeriodSeconds != nil && !deletes && !stops && state != power.Restarted, "it is for the states stopped and restarted"},
		{"delete_options", o.DeleteOptions != nil && !deletes, "it is for state: absent"},
		{"template", o.VM.Template != "" && request.EditsOnly, "a template only creates a VM"},
		{"force", o.VM.Force && deletes, "it replaces a spec, and does not hasten a delete"},
		{"keep_power", o.VM.KeepPower && state == power.Started, "state: patched edits a VM without starting it"},
		{"wait_for", o.Target.WaitFor != "" && (deletes || stops || state == power.Paused), "it is for a guest that runs"},
		{"wait_condition", o.Target.WaitCondition != nil && deletes, "the task waits until the VM is gone"},
	} {
		if rule.idle && given(rule.option) {
			warnings = append(warnings, fmt.Sprintf("%s has no effect with state: %s; %s", rule.option, cmp.Or(o.VM.State, state), rule.advice))
		}
	}
	return warnings
}

// keepPower sees to it that a stopped VM stays stopped where the task says so, or says why it does not.
func (r *run) keepPower(outcome apply.Outcome) {
	job := r.job
	switch {
	case job.Starts(outcome.Before) && job.EditsOnly:
		r.Warnf("%s is stopped and keeps its run strategy %s: the one in the task would start it, and state: patched never does",
			r.ref, status.RunStrategy(outcome.Object))
	case !job.keepsPower || outcome.Before == nil || job.State == power.Started:
	case job.Starts(outcome.Before):
		r.Warnf("%s was stopped, and the run strategy in the task starts it in spite of keep_power; state: patched never starts a VM", r.ref)
	case job.State != power.Present && job.State != power.Stopped && r.pair.Heading() == power.Stopped:
		r.Warnf("%s is stopped, so it is not %s: keep_power leaves it as it is", r.ref, job.State)
		request := *job.Request
		request.State = power.Present
		r.job = &Job{Request: &request, Waiting: job.Waiting}
	}
}
