// Package vmtask carries out what a task wants of one virtual machine: it
// writes the object, sees to the power, waits, and reports. The decisions are
// internal/vm's. Runner.Run is a whole task; Runner.Control is its power part alone.
package vmtask

import (
	"context"
	"sync"

	"virtgo.kubevirt/internal/converge"
	"virtgo.kubevirt/internal/object"
	"virtgo.kubevirt/internal/storage"
	"virtgo.kubevirt/internal/vm"
	"virtgo.kubevirt/internal/vmstate"
	"virtgo.kubevirt/internal/wait"
)

// Options are all that a task says about one virtual machine: everything but the connection and the form of the output.
type Options struct {
	Machine vm.Options `option:",group"`
	// How to delete, when `state` is `absent`.
	DeleteOptions *converge.DeleteOptions `option:"delete_options"`

	Waiting wait.Options   `option:",group"`
	Target  vmstate.Target `option:",group"`
}

// Secrets returns the credentials in the URLs and headers that disks are imported with.
func (o Options) Secrets() []string {
	sources := []any{o.Machine.Definition, object.Copy(o.Machine.DataVolumeTemplates)}
	for _, volume := range o.Machine.DataVolumes {
		sources = append(sources, volume.Source)
	}
	return storage.Credentials(sources)
}

// Job is one virtual machine's options, checked and ready to run. It serves one goroutine at a time.
type Job struct {
	*vm.Request
	deleting *converge.DeleteOptions
	waiting  wait.Options
	target   vmstate.Target
	lastPlan *plan
}

// Prepare finds every fault that needs no request. given tells which options the user set.
func Prepare(opts Options, given func(option string) bool) (*Job, error) {
	request, err := vm.Prepare(opts.Machine)
	if err != nil {
		return nil, err
	}
	if err := opts.Waiting.Settle(given, vmstate.TargetOptions()...); err != nil {
		return nil, err
	}
	if err := opts.Target.WaitCondition.Settle(); err != nil {
		return nil, err
	}
	return &Job{Request: request, deleting: opts.DeleteOptions, waiting: opts.Waiting, target: opts.Target}, nil
}

// Result is what became of one virtual machine. It is meaningful after a failure too.
type Result struct {
	// How the object was dealt with: `create`, `update`, `replace` or `delete`. One that was already as wanted counts as updated.
	Method converge.Method `json:"method,omitzero"`
	// The VirtualMachine as it was last seen, after any power action and wait. Empty if there is none.
	Object object.Object `json:"result,omitzero"`
	// Stored is the same with nothing hidden or masked, and so not for output.
	Stored object.Object `json:"-"`
	// Whole seconds that the task took. Returned with a wait, but not in check mode.
	Duration *int `json:"duration,omitzero"`
	// Whether the running guest lacks changes that only a restart applies. In check mode this is a prediction.
	RestartRequired bool `json:"restart_required"`
	// Volumes that stay although the task lacks them or names another disk: hot-plugged ones, and those on
	// disks that a snapshot restore made. Not returned by a delete.
	KeptVolumes []string `json:"kept_volumes,omitzero"`
	// The DataVolumes and claims that are deleted with the virtual machine. Returned by a delete.
	DeletedVolumes []string `json:"deleted_volumes,omitzero"`

	*Guest
}

// Guest is where a machine's instance is. A task that waits returns it, if it may read instances.
type Guest struct {
	// The guest's first address that is not link-local. Empty while there is none. Returned with a wait.
	IPAddress string `json:"ip_address"`
	// All such addresses, those of the first interface first. Returned with a wait.
	IPAddresses []string `json:"ip_addresses"`
	// The node that the guest runs on. Empty while there is none. Returned with a wait.
	Node string `json:"node"`
}

func guestOf(m vm.Machine) *Guest {
	guest := &Guest{IPAddresses: []string{}}
	if m.LiveUID() == "" {
		return guest
	}
	if guest.IPAddresses = vmstate.Addresses(m.VMI); len(guest.IPAddresses) > 0 {
		guest.IPAddress = guest.IPAddresses[0]
	}
	guest.Node = m.VMI.String("status", "nodeName")
	return guest
}

// Runner runs jobs. It is safe for concurrent use if the writer's Recorder is.
type Runner struct {
	Writer *converge.Writer
	// Progress is the task's Progress, or nil.
	Progress func(line string)
	// Shared, if set, takes the place of each machine's own first read and watches.
	Shared *Mirrors
	// Turn, if set, is held by the caller. A job lets go of it while it waits, so that others can send their requests.
	Turn sync.Locker
	// OmitObject spares the copying of each VM into a result that is not going to show it.
	OmitObject bool
}

// Mirrors are copies of the cluster that cover many machines. They may lag: no power action is sent, and no
// failure reported, on their word alone.
type Mirrors struct {
	VMs *wait.Mirror
	// Selective says that VMs holds only those that match a label selector, and that every job's VM was among them.
	Selective bool
	// Instances is called only when a job needs them, and always returns the same mirror. So is DataVolumes.
	Instances func() *wait.Mirror
	// DataVolumes is optional. Without it, a failing import is reported without the importer's error.
	DataVolumes func() *wait.Mirror
}

// Run does one job, and fills in result as far as it gets.
func (r Runner) Run(ctx context.Context, job *Job, result *Result) error {
	for _, warning := range job.Warnings {
		r.Writer.Recorder.Warn(warning)
	}
	control := r.Control(job.Ref, job.waiting)
	defer control.Close()

	var err error
	run := &run{Control: control, job: job, result: result}
	if job.State == vm.Absent {
		err = run.remove(ctx)
	} else {
		err = run.ensure(ctx)
	}
	if result.Method != "" && !r.OmitObject {
		result.Object, result.Stored = r.Writer.View.Object(control.lastVM), control.lastVM
	}
	if job.waiting.Wait && !r.Writer.CheckMode {
		result.Duration = new(control.waiter.Seconds())
	}
	return err
}

// run is the state of one Run.
type run struct {
	*Control
	job    *Job
	result *Result
}
