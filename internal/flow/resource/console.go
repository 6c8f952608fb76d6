package resource

import (
	"context"
	"errors"
	"slices"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wait"
)

// consoleAfter returns the console of the guest that a wait failed on, or else of one that was still waited for.
func (r *run) consoleAfter(ctx context.Context, err error) console.Sample {
	failure, failed := errors.AsType[*wait.Error](err)
	if !failed {
		return console.Sample{}
	}
	var unready []object.Object
	for _, e := range r.entries {
		if e.ref.String() == failure.Subject {
			unready = slices.Insert(unready, 0, e.outcome.Object)
		} else if e.unfinished {
			unready = append(unready, e.outcome.Object)
		}
	}
	return console.Gather(ctx, r.Task, unready...)
}
