package fleet

import (
	"cmp"
	"context"
	"slices"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
)

// Each does another flow's work for every VM that opts select, with a fleet's pace and summary. Of opts it reads the
// namespace, the selectors and the concurrency. It also returns what work returned, in the order of the result's entries.
func Each[T any](ctx context.Context, t *task.Task, opts Options, work func(context.Context, *task.Task, object.Ref) (T, error)) (Result, []T, error) {
	if err := cmp.Or(opts.checkConcurrency(), opts.checkSelectors()); err != nil {
		return Result{}, nil, err
	}
	f := &Fleet{Task: t, opts: opts, pace: newPace(opts.Concurrency)}
	vms, err := t.Client.Find(ctx, f.selection())
	if vms = slices.DeleteFunc(vms, object.Object.Deleting); len(vms) == 0 && err == nil {
		f.warnOfNoMatch()
	}
	outputs := make([]T, len(vms))
	for i, vm := range vms {
		m := &member{ref: virt.VMs.Named(vm.Namespace(), vm.Name()), task: f.part()}
		m.work = func(ctx context.Context, m *member) (err error) {
			outputs[i], err = work(ctx, m.task.Within(t.Waiting), m.ref)
			return err
		}
		f.members = append(f.members, m)
	}
	if err == nil {
		err = f.together(ctx, f.members)
	}
	var result Result
	err = f.report(&result, err)
	return result, outputs, err
}
