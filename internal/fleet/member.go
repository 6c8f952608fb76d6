package fleet

import (
	"context"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"virtgo.kubevirt/internal/ansible"
	"virtgo.kubevirt/internal/cluster"
	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmtask"
)

// member is one machine of the fleet. One goroutine at a time works on it.
type member struct {
	ref cluster.Ref
	// path is where the task lists it, as in "vms[3]", or "" if a selector picked it.
	path string
	log  log

	// A migration has none of these.
	options vmtask.Options
	job     *vmtask.Job
	mirrors *vmtask.Mirrors
	// editsGuest is set if the job changes what the guest is made of.
	editsGuest bool

	work func(context.Context, *member) error
	// rolls is set if the work waits for its batch. inRoll is set if its failure counts towards max_failures, as that of
	// a machine which an earlier run restarted does. awaited is set if others' restarts depend on it being ready.
	rolls, inRoll, awaited bool

	finished bool
	err      error
	entry    Entry
	// skipped says why the machine was not restarted or migrated.
	skipped string
}

// log collects what one machine has to report. With masks of its own, its messages are not searched for
// the secrets of a thousand others.
type log struct {
	*ansible.Task
	fleet *ansible.Task
}

// MarkChanged tells the fleet's task at once, so that an interrupted one knows.
func (l log) MarkChanged() {
	l.Task.MarkChanged()
	l.fleet.MarkChanged()
}

func (f *Fleet) newMember(ref cluster.Ref) *member {
	return &member{ref: ref, log: log{Task: &ansible.Task{DiffMode: f.task.DiffMode}, fleet: f.task}}
}

func (f *Fleet) writerOf(m *member) *converge.Writer {
	writer := *f.writer
	writer.Recorder = m.log
	return &writer
}

// readEntries makes a member of each entry of vms. Its error names the faults of all.
func (f *Fleet) readEntries() error {
	// Checked by themselves first, a fault in the defaults is reported where it is, and once.
	if _, _, err := ansible.Decode[vmtask.Options](f.task, "vm_defaults", f.opts.VMDefaults, nil); err != nil {
		return err
	}
	defaults := vm.OverDefaults(f.opts.inherited(f.task.Given), f.opts.VMDefaults)

	var faults digest[string]
	listedAt := map[[2]string]string{}
	for i, entry := range f.opts.VMs {
		path := fmt.Sprintf("vms[%d]", i)
		m, err := f.readEntry(path, defaults, entry)
		if err != nil {
			faults.add(subject{path: path}, located(path, err), located(path, err))
			continue
		}
		identity := [2]string{m.ref.Namespace, m.ref.Name}
		if first, listed := listedAt[identity]; listed {
			twice := fmt.Sprintf("%s: %s is listed already, as %s", path, m.ref, first)
			faults.add(m.subject(), twice, twice)
			continue
		}
		listedAt[identity] = path
		f.members = append(f.members, m)
	}
	return invalid(&faults)
}

func (f *Fleet) readEntry(path string, defaults map[string]any, entry any) (*member, error) {
	var own map[string]any
	switch entry := entry.(type) {
	case map[string]any:
		own = entry
	case string, int64:
		own = map[string]any{"name": entry}
	default:
		return nil, fmt.Errorf("%s must be a name, or a mapping of kubevirt_vm's options", path)
	}
	m, err := f.memberFrom(path, vm.OverDefaults(defaults, own))
	if err == nil && len(validation.IsDNS1123Subdomain(m.ref.Name)) > 0 {
		return nil, fmt.Errorf("%q is not a valid name: use lower-case letters, digits, hyphens and dots, with a letter or digit at each end", m.ref.Name)
	}
	return m, err
}

// memberFrom reads the options of one machine.
func (f *Fleet) memberFrom(path string, raw map[string]any) (*member, error) {
	defaults := map[string]any{"keep_power": true, "wait": true, "wait_timeout": int64(f.opts.Waiting.WaitTimeout)}
	options, given, err := ansible.Decode[vmtask.Options](f.task, path, raw, defaults)
	if err != nil {
		return nil, err
	}
	job, err := vmtask.Prepare(*options, func(option string) bool { return given[option] })
	if err != nil {
		return nil, err
	}
	m := f.newMember(job.Ref)
	m.path, m.options, m.job = path, *options, job
	return m, nil
}

// located words an entry's fault so that it names the entry once.
func located(path string, err error) string {
	if strings.Contains(err.Error(), path) {
		return err.Error()
	}
	return path + ": " + err.Error()
}

// invalid returns the error for the faults of entries, if there are any.
func invalid(faults *digest[string]) error {
	const mostShown = 10
	if faults.total == 0 {
		return nil
	}
	return fmt.Errorf("nothing was changed, because of %s: %s", counted(faults.total, "invalid entry", "invalid entries"), sentences(faults, mostShown))
}
