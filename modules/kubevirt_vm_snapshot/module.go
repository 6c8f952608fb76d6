// Package kubevirt_vm_snapshot takes, deletes and restores snapshots of a VM, or takes one of each of many.
//
// KubeVirt reports success for a snapshot that leaves out a disk whose storage has no snapshots. This module fails
// and names the disk, unless `allow_partial` is set.
//
// A restore is an action, and always a change. It discards what was written to the disks since the snapshot, and
// puts the VM on new PVCs, which `kubevirt_vm` then keeps. A run that was cut off rejoins its restore.
//
// A snapshot is neither deleted nor pruned while a restore or clone still needs it.
//
// It needs KubeVirt's feature gate `Snapshot`.
package kubevirt_vm_snapshot

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	// `absent` deletes the snapshot, and `restored` puts the VM back as the snapshot has it.
	State     string             `option:"state" default:"present" choices:"present,absent,restored"`
	Snapshot  snapshot.Request   `option:",group"`
	Selection snapshot.Selection `option:",group"`
	Common    task.Options       `option:",group"`
}

func (*options) Rules() ansible.Rules {
	return ansible.Rules{
		MutuallyExclusive: [][]string{{"name", "generate_name"}, {"vm", "label_selectors"}},
		RequiredIf: []ansible.RequiredIf{
			{Option: "state", Value: "present", Requires: []string{"vm", "label_selectors"}, Any: true},
			{Option: "state", Value: "present", Requires: []string{"name", "generate_name"}, Any: true},
			{Option: "state", Value: "absent", Requires: []string{"name"}},
			{Option: "latest", Value: true, Requires: []string{"vm"}},
		},
	}
}

// check finds the faults that Rules cannot express.
func (o *options) check(many bool) error {
	switch request := o.Snapshot; {
	case request.KeepLast != nil && *request.KeepLast < 1:
		return fmt.Errorf("keep_last must be 1 or more, got %d", *request.KeepLast)
	case request.FailureDeadline != nil && *request.FailureDeadline < 0:
		return errors.New("failure_deadline must be 0 or more seconds")
	case many && o.State != "present":
		return errors.New("label_selectors only takes snapshots; to delete or restore one, give its name")
	case request.Latest && o.State != "restored":
		return errors.New("latest needs state: restored")
	case o.State == "restored" && request.Latest == (request.Name != ""):
		return errors.New("state: restored needs either name or latest: true")
	default:
		return nil
	}
}

type result struct {
	snapshot.Result
	snapshot.Summary
}

// Module declares kubevirt_vm_snapshot.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_snapshot"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *result) error {
	many := runner.Given("label_selectors")
	if err := opts.check(many); err != nil {
		return err
	}
	do, needWait := snapshot.Take, []string{"keep_last"}
	switch opts.State {
	case "absent":
		do, needWait = snapshot.Remove, nil
	case "restored":
		do, needWait = snapshot.Restore, nil
	}
	t, err := task.Open(runner, opts.Common, needWait...)
	if err != nil {
		return err
	}
	if many {
		out.Summary, err = snapshot.TakeMany(ctx, t, opts.Snapshot, opts.Selection)
		out.Snapshot, out.Timing = object.Object{}, t.Timing()
	} else {
		out.Result, err = do(ctx, t, opts.Snapshot)
	}
	return err
}
