// Package kubevirt_vm_snapshot takes, deletes and restores snapshots of a VM.
//
// KubeVirt reports success for a snapshot that leaves out a disk whose storage has no snapshots. This module fails
// and names the disk, unless `allow_partial` is set.
//
// A restore is an action, and always a change. It discards what was written to the disks since the snapshot, and
// puts the VM on new PVCs, which `kubevirt_vm` then keeps. A run that was cut off rejoins its restore.
//
// It needs KubeVirt's feature gate `Snapshot`.
package kubevirt_vm_snapshot

import (
	"context"
	"errors"
	"fmt"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/flow/snapshot"
	"virtgo.kubevirt/internal/task"
)

type options struct {
	// `absent` deletes the snapshot, and `restored` puts the VM back as the snapshot has it.
	State    string           `option:"state" default:"present" choices:"present,absent,restored"`
	Snapshot snapshot.Request `option:",group"`
	Common   task.Options     `option:",group"`
}

func (*options) Rules() ansible.Rules {
	return ansible.Rules{
		MutuallyExclusive: [][]string{{"name", "generate_name"}},
		RequiredIf: []ansible.RequiredIf{
			{Option: "state", Value: "present", Requires: []string{"vm"}},
			{Option: "state", Value: "present", Requires: []string{"name", "generate_name"}, Any: true},
			{Option: "state", Value: "absent", Requires: []string{"name"}},
			{Option: "state", Value: "restored", Requires: []string{"name"}},
		},
	}
}

// Module declares kubevirt_vm_snapshot.
func Module() ansible.Module { return ansible.Define(task.Spec("kubevirt_vm_snapshot"), run) }

func run(ctx context.Context, runner *ansible.Runner, opts *options, out *snapshot.Result) error {
	if keep := opts.Snapshot.KeepLast; keep != nil && *keep < 1 {
		return fmt.Errorf("keep_last must be 1 or more, got %d", *keep)
	}
	if deadline := opts.Snapshot.FailureDeadline; deadline != nil && *deadline < 0 {
		return errors.New("failure_deadline must be 0 or more seconds")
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
	*out, err = do(ctx, t, opts.Snapshot)
	return err
}
