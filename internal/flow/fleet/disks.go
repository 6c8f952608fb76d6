package fleet

import (
	"context"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/power"
)

// checkDisks lets each job know of the others' writes, and notes those that would put two VMs on one disk.
func (f *Fleet) checkDisks(ctx context.Context) {
	type change struct{ before, after object.Object }
	planned := map[*member]change{}
	for _, m := range f.members {
		stored := m.stored()
		if stored.Deleting() {
			stored = nil
		}
		if m.job.State == power.Absent {
			m.shared.Survey.Leaving(m.ref, m.options.DeleteOptions)
		} else if m.err == nil && (stored != nil || m.job.Describes) {
			if write, merged, _ := m.job.Wanted(stored).Plan(m.ref, stored); write != nil {
				planned[m] = change{stored, merged.Object}
				m.shared.Survey.Expect(merged.Object)
			}
		}
	}
	for _, m := range f.members {
		if c, writes := planned[m]; writes {
			m.err = m.shared.Survey.CheckWrite(ctx, m.task, c.before, c.after)
		}
	}
}
