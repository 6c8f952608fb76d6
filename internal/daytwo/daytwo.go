// Package daytwo is what the operations on an existing virtual machine share:
// migration, snapshots, cloning, hot-plug and Services.
package daytwo

import (
	"context"
	"errors"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/connection"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/view"
	"virtgo.kubevirt/internal/wait"
)

// Options are the options that all of these modules have.
type Options struct {
	Waiting    wait.Options       `option:",group"`
	Output     view.Options       `option:",group"`
	Connection connection.Options `option:",group"`
}

// Spec declares a module that waits by default.
func Spec(name string) ansible.Spec {
	return ansible.Spec{Name: name, Defaults: map[string]any{"wait": true, "wait_timeout": 600}}
}

// Timing is the result key that all of these modules have.
type Timing struct {
	// Whole seconds that the task took. Returned with a wait, but not in check mode.
	Duration *int `json:"duration,omitzero"`
}

// Task is one operation's way to the cluster, and its deadline. It serves one goroutine.
type Task struct {
	*converge.Writer
	Waiting wait.Options
	Waiter  *wait.Waiter
	// Progress is the Ansible task's Progress, or nil.
	Progress func(line string)
}

// New starts the deadline of one operation. Many can share a writer.
func New(writer *converge.Writer, waiting wait.Options, progress func(line string)) *Task {
	return &Task{Writer: writer, Waiting: waiting, Waiter: wait.Start(waiting, progress), Progress: progress}
}

// Open connects a module. needWait names its options that make no sense without a wait.
func Open(task *ansible.Task, opts Options, needWait ...string) (*Task, error) {
	writer, err := converge.Open(task, opts.Connection, opts.Output)
	if err != nil {
		return nil, err
	}
	if err := opts.Waiting.Settle(task.Given, needWait...); err != nil {
		return nil, err
	}
	return New(writer, opts.Waiting, task.Progress), nil
}

// Waits reports whether the task is to wait for its outcome.
func (t *Task) Waits() bool { return t.Waiting.Wait && !t.CheckMode }

// Timing returns how long the task has taken.
func (t *Task) Timing() Timing {
	if !t.Waits() {
		return Timing{}
	}
	return Timing{Duration: new(t.Waiter.Seconds())}
}

// Warnf adds a warning to the result.
func (t *Task) Warnf(format string, args ...any) { t.Recorder.Warn(fmt.Sprintf(format, args...)) }

// Require reads an object that has to be there, and to stay.
func (t *Task) Require(ctx context.Context, ref cluster.Ref) (object.Object, error) {
	found, err := t.Client.Get(ctx, ref)
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, fmt.Errorf("%s not found: check the name and namespace", ref)
	case found.Deleting():
		return nil, fmt.Errorf("%s is being deleted", ref)
	}
	return found, nil
}

// Create makes an object unless it exists, and returns it. A field that the cluster does not
// know fails it: KubeVirt would otherwise do something other than what was asked.
func (t *Task) Create(ctx context.Context, ref cluster.Ref, fields object.Object) (object.Object, error) {
	strict := *t.Writer
	strict.FieldValidation = converge.Strict
	var unknown string
	note := func(path string) string {
		unknown = path
		return ""
	}
	outcome, err := strict.Apply(ctx, converge.Goal{Ref: ref, Known: new(object.Object), Hint: note, Plan: func(stored object.Object) (*converge.Write, error) {
		if stored != nil {
			return nil, nil //nolint:nilnil // no write
		}
		return converge.Create(object.Merge(ref.Stub(), fields)), nil
	}})
	if unknown != "" {
		return nil, fmt.Errorf("cannot create %s: the cluster's KubeVirt is too old to know the field %s", ref, unknown)
	}
	// After a lost reply, KubeVirt's webhook refuses the second attempt on account of the first.
	if cluster.AsError(err).Uncertain {
		if made, _ := t.Client.Get(ctx, ref); made != nil {
			t.Record(ref.String(), nil, made.Content())
			return made, nil
		}
	}
	return outcome.Object, ExplainGate(err)
}

// Edit applies a change to a copy of an existing object, writes what differs, and returns the outcome.
// change is called again after a lost race.
func (t *Task) Edit(ctx context.Context, ref cluster.Ref, change func(object.Object) error) (object.Object, error) {
	outcome, err := t.Apply(ctx, converge.Goal{Ref: ref, Plan: func(stored object.Object) (*converge.Write, error) {
		if stored == nil {
			return nil, fmt.Errorf("%s has been deleted", ref)
		}
		wanted := stored.Clone()
		if err := change(wanted); err != nil {
			return nil, err
		}
		return converge.Update(stored, wanted), nil
	}})
	return outcome.Object, err
}

// Discard removes the record of an operation that has ended, and waits until it is gone. That is tidying, and no change.
func (t *Task) Discard(ctx context.Context, ref cluster.Ref, ended object.Object) error {
	_, err := t.Client.Delete(ctx, ref, *metav1.NewPreconditionDeleteOptions(ended.UID()))
	if err != nil && !cluster.IsNotFound(err) && !cluster.IsConflict(err) {
		return err
	}
	return t.Waiter.UntilGone(ctx, t.Client, ref, ended.UID())
}

// Reference returns the form in which KubeVirt's operations name their source or target.
func Reference(ref cluster.Ref) object.Object {
	return object.Object{"apiGroup": ref.Group(), "kind": ref.Kind, "name": ref.Name}
}

// Until waits on one object, and returns its last state, or known if it saw none.
func (t *Task) Until(ctx context.Context, ref cluster.Ref, known object.Object, aim string, judge func(object.Object) wait.Verdict) (object.Object, error) {
	if judge(known).State == wait.Done {
		return known, nil
	}
	last, err := t.Waiter.UntilObject(ctx, t.Client, ref, aim, judge)
	if last == nil {
		last = known
	}
	return last, err
}

// Unlocked returns a VM once no snapshot holds it. Until then KubeVirt refuses changes to its disks and power.
func (t *Task) Unlocked(ctx context.Context, vm object.Object) (object.Object, error) {
	if t.CheckMode {
		return vm, nil
	}
	ref := cluster.VirtualMachines.Named(vm.Namespace(), vm.Name())
	return t.Until(ctx, ref, vm, "be released", func(vm object.Object) wait.Verdict {
		if snapshot := vm.String("status", "snapshotInProgress"); snapshot != "" {
			return wait.Verdictf(wait.Pending, "the snapshot %s holds it", snapshot)
		}
		return wait.Verdictf(wait.Done, "no snapshot holds it")
	})
}

// LeftRunning reports whether a wait ended while what it waited for may still succeed.
func LeftRunning(err error) bool {
	ended, isWait := errors.AsType[*wait.Error](err)
	return err != nil && (!isWait || ended.Ending == wait.TimedOut || ended.Ending == wait.Interrupted)
}

// ExplainGate adds to a refusal for want of a feature gate which gate it is, and where it is set.
func ExplainGate(err error) error {
	var gate string
	switch message := strings.ToLower(cluster.AsError(err).Status.Message); {
	case !strings.Contains(message, "feature gate"):
		return err
	case strings.Contains(message, "hotplugvolumes"):
		gate = "DeclarativeHotplugVolumes"
	case strings.Contains(message, "snapshot"):
		gate = "Snapshot"
	default:
		return err
	}
	return fmt.Errorf("%w (an administrator has to turn on the feature gate %s, under spec.configuration.developerConfiguration in the KubeVirt resource)", err, gate)
}
