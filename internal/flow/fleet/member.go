package fleet

import (
	"context"
	"fmt"
	"reflect"
	"strings"

	"virtgo.kubevirt/internal/ansible"
	vmflow "virtgo.kubevirt/internal/flow/vm"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// member is one VM of the fleet. One goroutine at a time works on it.
type member struct {
	ref object.Ref
	// path is where the task lists it, as in "vms[3]", or "" if a selector picked it.
	path string
	task *task.Task

	// A migration has none of these.
	options vmflow.Options
	job     *vmflow.Job
	shared  *vmflow.Shared
	// editsGuest is set if the job changes what the guest is made of.
	editsGuest bool

	work func(context.Context, *member) error
	// rolls is set if the work waits for its batch. inRoll is set if its failure counts towards max_failures, as that of
	// a VM which an earlier run restarted does. awaited is set if others' restarts depend on it being ready.
	rolls, inRoll, awaited bool
	// stops is set if the guest cannot migrate and is to be stopped, and wayBack once it has been.
	stops   bool
	wayBack *WayBack

	finished bool
	err      error
	entry    Entry
	// skipped says why the VM was not restarted or migrated.
	skipped skip
}

// readEntries makes a member of each entry of vms. Its error names the faults of all.
func (f *Fleet) readEntries() error {
	// Checked by themselves first, a fault in the defaults is reported where it is, and once.
	if _, _, err := ansible.Decode[vmflow.Options](f.runner, "vm_defaults", f.opts.VMDefaults, nil); err != nil {
		return err
	}
	f.defaults = vmspec.OverDefaults(f.opts.inherited(f.runner.Given), withoutBlanks(f.opts.VMDefaults))

	var faults digest[string]
	listedAt := map[[2]string]string{}
	for i, entry := range oneNameEach(f.opts.VMs) {
		path := fmt.Sprintf("vms[%d]", i)
		m, err := f.readEntry(path, entry)
		if err != nil {
			faults.add(subject{path: path}, err.Error(), err.Error())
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

// oneNameEach reads names as a survey's text gives them: one on each line, or with a space after each comma.
func oneNameEach(entries []any) []any {
	var split []any
	for _, entry := range entries {
		text, isText := entry.(string)
		if !isText || ansible.IsBlank(text) {
			split = append(split, entry)
			continue
		}
		for line := range strings.Lines(text) {
			if name := strings.TrimSpace(line); name != "" {
				split = append(split, name)
			}
		}
	}
	return split
}

func (f *Fleet) readEntry(path string, entry any) (*member, error) {
	var own map[string]any
	switch entry := entry.(type) {
	case map[string]any:
		own = entry
	case string, int64:
		own = map[string]any{"name": entry}
	default:
		return nil, fmt.Errorf("%s must be a name, or a mapping of kubevirt_vm's options", path)
	}
	return f.memberFrom(path, vmspec.OverDefaults(f.defaults, withoutBlanks(own)))
}

// withoutBlanks keeps a blank option from cancelling a default. A blank name or namespace stays, to be
// refused: the default would be another VM's.
func withoutBlanks(options map[string]any) map[string]any {
	declaration, err := ansible.Declare(reflect.TypeFor[vmflow.Options](), nil)
	if err != nil {
		return options // for Decode to report
	}
	kept := declaration.WithoutBlanks(options)
	for _, identity := range []string{"name", "namespace"} {
		if ansible.IsBlank(options[identity]) {
			kept[identity] = nil
		}
	}
	return kept
}

// memberFrom reads the options of one VM.
func (f *Fleet) memberFrom(path string, raw map[string]any) (*member, error) {
	defaults := map[string]any{"keep_power": true, "wait": true, "wait_timeout": int64(f.opts.Waiting.WaitTimeout)}
	options, given, err := ansible.Decode[vmflow.Options](f.runner, path, raw, defaults)
	if err != nil {
		return nil, err
	}
	job, err := vmflow.Prepare(*options, func(option string) bool { return given[option] })
	if err != nil {
		return nil, located(path, err)
	}
	return &member{ref: job.Ref, path: path, options: *options, job: job}, nil
}

// located names the entry that a fault is in, if the VM was listed.
func located(path string, err error) error {
	if path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", path, err)
}

// invalid returns the error for the faults of entries, if there are any.
func invalid(faults *digest[string]) error {
	const mostShown = 10
	if faults.total == 0 {
		return nil
	}
	return fmt.Errorf("nothing was changed, because of %s: %s", counted(faults.total, "invalid entry", "invalid entries"), sentences(faults, mostShown))
}
