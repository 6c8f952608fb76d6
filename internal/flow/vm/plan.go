package vm

import (
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// plan is what a job makes of one version of the stored VM.
type plan struct {
	uid, resourceVersion string

	write  *object.Write
	merged vmspec.Merged
	err    error
}

// Planner is a vm.Wanted whose job remembers the last plan. A fleet plans each job before it runs any, and
// planning is the largest part of a job's computing.
type Planner struct {
	vmspec.Wanted
	job *Job
}

// Wanted returns what the job wants of the VM that is stored, or missing.
func (j *Job) Wanted(stored object.Object) Planner { return Planner{j.Request.Wanted(stored), j} }

// Plan is that of vm.Wanted, except that the merged object is left out when there is nothing to write.
func (p Planner) Plan(ref object.Ref, stored object.Object) (*object.Write, vmspec.Merged, error) {
	last := p.job.lastPlan
	if last == nil || last.uid != stored.UID() || last.resourceVersion != stored.ResourceVersion() {
		last = &plan{uid: stored.UID(), resourceVersion: stored.ResourceVersion()}
		if last.write, last.merged, last.err = p.Wanted.Plan(ref, stored); last.write == nil && last.err == nil {
			last.merged.Object = nil
		}
		p.job.lastPlan = last
	}
	return last.write, last.merged, last.err
}
