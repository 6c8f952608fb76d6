package fleet

import (
	"context"
	"fmt"
	"time"

	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// skip is why a VM is not restarted or migrated. The zero value is no reason.
type skip struct {
	stopped bool
	reason  string
}

func (s skip) applies() bool { return s.reason != "" }

var isStopped = skip{stopped: true, reason: "it is stopped"}

// placeInRoll settles which jobs wait for their batch: those that may take a running guest down.
func (f *Fleet) placeInRoll() error {
	for _, m := range f.members {
		m.work = f.runJob
		stored, state := m.stored(), m.job.State
		switch {
		case stored == nil || stored.Deleting() || state == power.Absent || state == power.Stopped:
		case state == power.Restarted || state == power.Rebooted:
			pair, err := f.mirrored(m, stored)
			if err != nil {
				return err
			}
			m.skipped = f.reasonToSkip(m, pair)
			m.rolls, m.inRoll = !m.skipped.applies(), !m.skipped.stopped
			if m.rolls {
				m.work = f.restart
			}
		case m.job.MigrateIfRequired && power.FromStatus(stored).Heading() != power.Stopped:
			m.inRoll = true
			m.rolls = vmspec.HasGuest(stored) && (m.editsGuest || live.MayLack(stored))
		case m.job.RestartIfRequired && power.FromStatus(stored).Heading() != power.Stopped:
			m.inRoll = true
			m.rolls = vmspec.HasGuest(stored) && (m.editsGuest || vmspec.RestartRequired(stored) || !vmspec.EditSeen(stored, stored.Generation()))
		}
		if m.rolls && m.job.EditsOnly && !f.Given("vms") {
			m.work = f.whileSelected(m.work)
		}
	}
	return nil
}

// mirrored returns a VM as the lists show it, with its real VMI only if started_before needs that.
func (f *Fleet) mirrored(m *member, stored object.Object) (power.Pair, error) {
	if f.startedBefore.IsZero() {
		return power.FromStatus(stored), nil
	}
	vmis := m.shared.VMIs()
	if err := vmis.Unavailable(); err != nil {
		return power.Pair{}, fmt.Errorf("started_before needs the VMIs: %w", err)
	}
	return power.Pair{VM: stored, VMI: vmis.Get(m.ref.Namespace, m.ref.Name)}, nil
}

// reasonToSkip says why a VM is not to be restarted or rebooted.
func (f *Fleet) reasonToSkip(m *member, pair power.Pair) skip {
	if pair.Heading() == power.Stopped {
		return isStopped
	}
	if f.startedBefore.IsZero() || m.job.State != power.Restarted {
		return skip{}
	}
	if pair.VMI == nil {
		return skip{reason: "it is between VMIs"}
	}
	made, err := time.Parse(time.RFC3339, pair.VMI.CreationTimestamp())
	if err == nil && !made.Before(f.startedBefore) && pair.Staying() {
		return skip{reason: "its VMI dates from " + made.UTC().Format(time.RFC3339)}
	}
	return skip{}
}

// reasonToDrop says why a VM is no longer the task's to change.
func (f *Fleet) reasonToDrop(vm object.Object) skip {
	switch {
	case vm == nil || vm.Deleting():
		return skip{reason: "it has been deleted"}
	case !f.opts.selects(vm):
		return skip{reason: "it no longer matches label_selectors"}
	default:
		return skip{}
	}
}

// restart looks at a VM again when its batch has come, which may be hours after the list.
func (f *Fleet) restart(ctx context.Context, m *member) error {
	control := vmflow.NewControl(m.task.Within(m.options.Waiting), m.ref, m.shared)
	defer control.Close()
	if err := control.Read(ctx); err != nil {
		return err
	}
	pair := control.Pair()
	if m.skipped = f.reasonToDrop(pair.VM); m.skipped.applies() {
		return nil
	}
	m.skipped = f.reasonToSkip(m, pair)
	return f.runJob(ctx, m)
}

func (f *Fleet) runJob(ctx context.Context, m *member) error {
	job, err := m.adjustedJob()
	if err != nil {
		return err
	}
	var result vmflow.Result
	err = vmflow.Run(ctx, m.task.Within(job.Waiting), job, m.shared, &result)
	m.entry = Entry{
		Method: result.Method, RestartRequired: result.RestartRequired, PendingChanges: result.PendingChanges,
		KeptVolumes: result.KeptVolumes, DeletedVolumes: result.DeletedVolumes, ReleasedVolumes: result.ReleasedVolumes, Guest: result.Guest,
		Evidence: result.Evidence,
	}
	return err
}

// adjustedJob returns the job without its restart if that is skipped, and with a wait if the roll needs one.
func (m *member) adjustedJob() (*vmflow.Job, error) {
	options := m.options
	if !m.skipped.applies() && (options.Waiting.Wait || !m.awaited) {
		return m.job, nil
	}
	options.Waiting.Wait = options.Waiting.Wait || m.awaited
	if m.skipped.applies() {
		options.VM.State, options.VM.KeepPower, options.VM.RestartIfRequired = power.Present, true, false
	}
	if m.skipped.stopped {
		options.Target = status.Target{}
	}
	return vmflow.Prepare(options, func(string) bool { return false })
}
