package fleet

import (
	"context"
	"fmt"
	"time"

	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/vmtask"
)

const isStopped = "it is stopped"

// placeInRoll settles which jobs wait for their batch: those that may take a running guest down.
func (f *Fleet) placeInRoll() error {
	for _, m := range f.members {
		m.work = f.runJob
		stored, state := m.stored(), m.job.State
		switch {
		case stored == nil || stored.Deleting() || state == vm.Absent || state == vm.Stopped:
		case state == vm.Restarted || state == vm.Rebooted:
			machine, err := f.mirrored(m, stored)
			if err != nil {
				return err
			}
			m.skipped = f.reasonToSkip(m, machine)
			m.rolls, m.inRoll = m.skipped == "", m.skipped != isStopped
			if m.rolls {
				m.work = f.restart
			}
		case m.job.RestartIfRequired && vm.FromStatus(stored).Heading() != vm.Stopped:
			m.inRoll = true
			m.rolls = vm.HasGuest(stored) && (m.editsGuest || vm.RestartRequired(stored) || !vm.EditSeen(stored, stored.Generation()))
		}
	}
	return nil
}

// mirrored returns a machine as the lists show it, with its real instance only if started_before needs that.
func (f *Fleet) mirrored(m *member, stored object.Object) (vm.Machine, error) {
	if f.startedBefore.IsZero() {
		return vm.FromStatus(stored), nil
	}
	instances := m.mirrors.Instances()
	if err := instances.Unavailable(); err != nil {
		return vm.Machine{}, fmt.Errorf("started_before needs the instances: %w", err)
	}
	return vm.Machine{VM: stored, VMI: instances.Get(m.ref.Namespace, m.ref.Name)}, nil
}

// reasonToSkip says why a machine is not to be restarted or rebooted, or returns "".
func (f *Fleet) reasonToSkip(m *member, machine vm.Machine) string {
	if machine.Heading() == vm.Stopped {
		return isStopped
	}
	if f.startedBefore.IsZero() || m.job.State != vm.Restarted {
		return ""
	}
	if machine.VMI == nil {
		return "it is between instances"
	}
	made, err := time.Parse(time.RFC3339, machine.VMI.String("metadata", "creationTimestamp"))
	if err == nil && !made.Before(f.startedBefore) && machine.Staying() {
		return "its instance dates from " + made.UTC().Format(time.RFC3339)
	}
	return ""
}

// restart looks at a machine again when its batch has come, which may be hours after the list.
func (f *Fleet) restart(ctx context.Context, m *member) error {
	control := f.runnerOf(m).Control(m.ref, m.options.Waiting)
	defer control.Close()
	if err := control.Read(ctx); err != nil {
		return err
	}
	machine := control.Machine()
	if machine.VM == nil || machine.VM.Deleting() {
		m.skipped = "it has been deleted"
		return nil
	}
	if !f.opts.selects(machine.VM) {
		m.skipped = "it no longer matches label_selectors"
		return nil
	}
	m.skipped = f.reasonToSkip(m, machine)
	return f.runJob(ctx, m)
}

func (f *Fleet) runJob(ctx context.Context, m *member) error {
	job, err := m.adjustedJob()
	if err != nil {
		return err
	}
	var result vmtask.Result
	err = f.runnerOf(m).Run(ctx, job, &result)
	m.entry = Entry{
		Method: result.Method, RestartRequired: result.RestartRequired,
		KeptVolumes: result.KeptVolumes, DeletedVolumes: result.DeletedVolumes, Guest: result.Guest,
	}
	return err
}

// adjustedJob returns the job without its restart if that is skipped, and with a wait if the roll needs one.
func (m *member) adjustedJob() (*vmtask.Job, error) {
	options := m.options
	if m.skipped == "" && (options.Waiting.Wait || !m.awaited) {
		return m.job, nil
	}
	options.Waiting.Wait = options.Waiting.Wait || m.awaited
	if m.skipped != "" {
		options.Machine.State, options.Machine.KeepPower, options.Machine.RestartIfRequired = vm.Present, true, false
	}
	if m.skipped == isStopped {
		options.Target = vmstate.Target{}
	}
	return vmtask.Prepare(options, func(string) bool { return false })
}

func (f *Fleet) runnerOf(m *member) vmtask.Runner {
	return vmtask.Runner{Writer: f.writerOf(m), Progress: f.progressOf(m), Shared: m.mirrors, Turn: f.pace.turns, OmitObject: true}
}
