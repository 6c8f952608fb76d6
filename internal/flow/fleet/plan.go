package fleet

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/guard"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// planJobs reads the cluster, checks each job against it, and settles which of them roll. It writes nothing.
func (f *Fleet) planJobs(ctx context.Context) error {
	read := f.readListed
	if !f.Given("vms") {
		read = f.readSelected
	}
	if err := read(ctx); err != nil {
		return err
	}

	if err := f.pace.each(ctx, f.members, func(m *member) { m.err = f.planJob(ctx, m) }); err != nil {
		return err
	}
	f.checkDisks(ctx)
	var faults digest[string]
	for _, m := range f.members {
		if m.err != nil {
			text := m.task.Scrub(located(m.path, m.err).Error())
			faults.add(m.subject(), text, text)
		}
	}
	if err := invalid(&faults); err != nil {
		return err
	}
	return f.placeInRoll()
}

// readListed reads each namespace that vms names, which a Role for each allows.
func (f *Fleet) readListed(ctx context.Context) error {
	byScope := map[object.Query][]*member{}
	for _, m := range f.members {
		scope := m.ref.In(m.ref.Namespace)
		byScope[scope] = append(byScope[scope], m)
	}
	var reads errgroup.Group
	reads.SetLimit(f.opts.Concurrency)
	for scope, members := range byScope {
		reads.Go(guard.Panics(func() error {
			mirrors, err := f.follow(ctx, scope)
			for _, m := range members {
				m.shared = mirrors
			}
			return err
		}))
	}
	return reads.Wait()
}

func (f *Fleet) readSelected(ctx context.Context) error {
	scope := f.selection()
	mirrors, err := f.follow(ctx, scope)
	if err != nil {
		return err
	}
	for _, stored := range mirrors.VMs.All() {
		if stored.Deleting() {
			continue
		}
		m, err := f.memberFrom("", f.optionsFor(stored.Namespace(), stored.Name()))
		if err != nil {
			return err
		}
		m.shared, m.task = mirrors, f.part()
		f.members = append(f.members, m)
	}
	if len(f.members) == 0 {
		f.warnOfNoMatch()
	}
	return nil
}

func (f *Fleet) selection() object.Query {
	query := virt.VMs.In(f.opts.Namespace)
	query.LabelSelector = f.opts.selector()
	return query
}

func (f *Fleet) warnOfNoMatch() {
	f.Warn(fmt.Sprintf("there are no %s", f.selection()))
	if f.ExpectsMatch(f.selection()) {
		f.RecordUnknown(f.selection().String())
	}
}

// follow lists the VMs of a scope. Their VMIs and disks are listed when a VM first needs them.
func (f *Fleet) follow(ctx context.Context, scope object.Query) (*vmflow.Shared, error) {
	client, poll := f.Client, f.opts.Waiting.PollInterval()
	onDemand := func(resource object.Resource) func() *wait.Mirror {
		return sync.OnceValue(func() *wait.Mirror {
			// An optional source's error stays in its mirror.
			mirrors, _ := wait.Follow(ctx, client, poll, wait.Source{Query: resource.In(scope.Namespace), Optional: true})
			return mirrors[0]
		})
	}
	mirrors, err := wait.Follow(ctx, client, poll, wait.Source{Query: scope})
	return &vmflow.Shared{
		Turn: f.pace.turns, VMs: mirrors[0], Selective: scope.LabelSelector != "",
		VMIs: onDemand(virt.VMIs), DataVolumes: onDemand(virt.DataVolumes),
	}, err
}

func (m *member) stored() object.Object { return m.shared.VMs.Get(m.ref.Namespace, m.ref.Name) }

// planJob returns what is wrong with the object that a job would write, and notes whether it would affect the guest.
// What is wrong with the VM rather than with the entry, such as being missing, is left for the job to report.
func (f *Fleet) planJob(ctx context.Context, m *member) error {
	stored := m.stored()
	if stored.Deleting() {
		stored = nil
	}
	if m.job.State == power.Absent || stored == nil && (!m.job.Describes || f.Predicted().Has(m.ref)) {
		return nil
	}
	if stored == nil {
		if err := m.job.LoadTemplate(ctx, m.task, m.shared); task.IsPredicted(err) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if err := m.job.FindRestored(ctx, m.task, stored); err != nil {
		return err
	}
	write, merged, err := m.job.Wanted(stored).Plan(m.ref, stored)
	if write == nil && err == nil {
		return nil
	}
	m.task.Guard(merged.Object)
	if err != nil {
		return err
	}
	m.editsGuest = vmspec.AffectsGuest(stored, merged.Object)
	if err := f.Redactor.RefuseMasked(object.Difference(stored, merged.Object)); err != nil {
		return fmt.Errorf("cannot write %s: %w", m.ref, err)
	}
	if f.FieldValidation == apply.Strict {
		return f.findUnknownFields(ctx, m, stored)
	}
	return nil
}

// findUnknownFields rehearses a write, since only the cluster can call a field unknown.
func (f *Fleet) findUnknownFields(ctx context.Context, m *member, stored object.Object) error {
	rehearsal := m.task.Writer
	rehearsal.CheckMode, rehearsal.DiffMode, rehearsal.Changes = true, false, &apply.ChangeSet{}
	_, err := rehearsal.Apply(ctx, apply.Goal{
		Ref: m.ref, Known: &stored, Hint: m.job.Hint,
		Plan: func(current object.Object) (*object.Write, error) {
			write, _, err := m.job.Wanted(current).Plan(m.ref, current)
			return write, err
		},
	})
	if _, unknown := errors.AsType[*apply.UnknownFieldsError](err); unknown {
		return err
	}
	return nil // Any other refusal is this VM's alone, and its job reports it.
}
