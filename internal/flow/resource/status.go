package resource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/verdict"
	"virtgo.kubevirt/internal/virt/schema"
)

const transitionTime = "lastTransitionTime"

// statusChange is the options status and conditions, checked.
type statusChange struct {
	fields     object.Object
	conditions []object.Object
}

func newStatusChange(status map[string]any, conditions []map[string]any) (*statusChange, error) {
	change := &statusChange{fields: object.Object(status).Clone()}
	// An empty list or null stays among the fields, and so removes every condition.
	if change.conditions = change.fields.Items("conditions"); change.conditions != nil {
		delete(change.fields, "conditions")
	}
	for _, condition := range conditions {
		change.conditions = append(change.conditions, object.Object(condition).Clone())
	}

	var typer schema.Typer
	typeGeneration := func(option string, fields object.Object) {
		if given := fields["observedGeneration"]; given != nil {
			fields["observedGeneration"] = typer.Value(option+".observedGeneration", schema.VirtualMachine, "metadata.generation", given)
		}
	}
	typeGeneration("status", change.fields)

	seen := map[string]bool{}
	for _, condition := range change.conditions {
		spelled := verdict.Condition{Type: condition.String("type"), Status: fmt.Sprint(condition["status"])}
		switch {
		case spelled.Type == "":
			return nil, errors.New("each of conditions needs a type, such as Ready")
		case seen[spelled.Type]:
			return nil, fmt.Errorf("the condition %s is given twice", spelled.Type)
		case spelled.Settle() != nil:
			return nil, fmt.Errorf("the condition %s needs a status of True, False or Unknown", spelled.Type)
		}
		seen[spelled.Type], condition["status"] = true, spelled.Status
		typeGeneration("conditions", condition)
	}
	return change, typer.Err()
}

// over returns the stored status with the change made.
func (c *statusChange) over(stored object.Object, now time.Time) object.Object {
	status := object.Merge(stored, c.fields)
	if c.conditions == nil {
		return status
	}
	all := status.Items("conditions")
	for _, given := range c.conditions {
		condition := object.Merge(object.Object{transitionTime: now.UTC().Format(time.RFC3339)}, given)
		at := slices.IndexFunc(all, func(old object.Object) bool { return old["type"] == given["type"] })
		if at < 0 {
			all = append(all, condition)
			continue
		}
		if old := all[at]; old["status"] == given["status"] && given[transitionTime] == nil {
			condition = object.Merge(condition, object.Object{transitionTime: old[transitionTime]})
		}
		all[at] = condition
	}
	status.Set(all, "conditions")
	return status
}

func (r *run) writeStatus(ctx context.Context, e *entry) error {
	if r.status == nil {
		return nil
	}
	current := e.outcome.Object
	if r.CheckMode && e.outcome.Before == nil {
		// There is no object for a dry run to work on.
		current.Set(r.status.over(nil, time.Now()), "status")
		r.Record(e.ref.String(), nil, object.Object{"status": current["status"]})
		return nil
	}
	outcome, err := r.Apply(ctx, apply.Goal{Ref: e.ref, Known: &current, Plan: func(stored object.Object) (*object.Write, error) {
		if stored == nil {
			return nil, fmt.Errorf("cannot set the status of %s: it has just been deleted", e.ref)
		}
		write := object.UpdateStatus(stored, r.status.over(stored.Map("status"), time.Now()))
		if write == nil {
			return nil, nil
		}
		// Without the subresource the server answers that the object does not exist.
		if served, err := r.Client.HasStatus(ctx, e.ref.Resource); err == nil && !served {
			return nil, fmt.Errorf("cannot set the status of %s: that kind has no status subresource", e.ref)
		}
		return write, nil
	}})
	e.outcome.Changed = e.outcome.Changed || outcome.Changed
	if outcome.Changed && r.CheckMode {
		current.Set(outcome.Object["status"], "status") // that dry run knows nothing of the one before it
	} else if outcome.Object != nil {
		e.outcome.Object = outcome.Object
	}
	return err
}
