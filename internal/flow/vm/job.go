// Package vm carries out what a task wants of one VM: it writes the object, sees to the
// power, waits, and reports. Run is a whole task, and a Control its power part alone.
package vm

import (
	"context"
	"slices"
	"sync"

	"virtgo.kubevirt/internal/flow/console"
	"virtgo.kubevirt/internal/flow/survey"
	"virtgo.kubevirt/internal/kube/apply"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/kube/wait"
	"virtgo.kubevirt/internal/task"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// Job is one VM's options, checked and ready to run. It serves one goroutine at a time.
type Job struct {
	*vmspec.Request
	// Waiting is for the task that runs the job.
	Waiting           wait.Options
	MigrateIfRequired bool
	deleting          *apply.DeleteOptions
	target            status.Target
	lastPlan          *plan
	// keepsPower is set when keep_power is true and no default, and idle holds the warnings about options that have no effect.
	keepsPower bool
	idle       []string
}

// Prepare finds every fault that needs no request. given tells which options the user set.
func Prepare(opts Options, given func(option string) bool) (*Job, error) {
	request, err := vmspec.Prepare(opts.VM)
	if err != nil {
		return nil, err
	}
	if err := virt.CheckName(request.Ref); err != nil {
		return nil, err
	}
	if err := opts.Waiting.Settle(given, status.TargetOptions()...); err != nil {
		return nil, err
	}
	if err := opts.Target.Settle(); err != nil {
		return nil, err
	}
	return &Job{
		Request: request, deleting: opts.DeleteOptions, Waiting: opts.Waiting, MigrateIfRequired: opts.MigrateIfRequired, target: opts.Target,
		keepsPower: opts.VM.KeepPower && given("keep_power"), idle: opts.idle(request, given),
	}, nil
}

// Result is what became of one VM. It is meaningful after a failure too.
type Result struct {
	// How the object was dealt with: `create`, `update`, `replace` or `delete`. One that was already as wanted counts as updated.
	Method object.Method `json:"method,omitzero"`
	// The VirtualMachine as it was last seen, after any power action and wait. Empty if there is none.
	Object object.Object `json:"result,omitzero"`
	// Stored is the same with nothing hidden or masked, and so not for output.
	Stored object.Object `json:"-"`
	task.Timing
	// Whether the running guest lacks changes that only a restart applies. In check mode this is a prediction.
	RestartRequired bool `json:"restart_required"`
	// What the VM asks for and its running guest still lacks. A task that neither edits nor waits goes by the VM's
	// conditions, which show less. In check mode this is a prediction. Not returned by a delete.
	PendingChanges live.Changes `json:"pending_changes,omitzero"`
	// Volumes that stay although the task lacks them or names another disk: hot-plugged ones, and those on
	// disks that a snapshot restore made. Not returned by a delete.
	KeptVolumes []string `json:"kept_volumes,omitzero"`
	// The DataVolumes and PVCs that are deleted with the VM. Returned by a delete.
	DeletedVolumes []string `json:"deleted_volumes,omitzero"`
	// The PVCs that the VM owned and that survive it, because something else uses them; or, after
	// an edit, those that an item with `state: absent` took out of it. They keep their data.
	ReleasedVolumes []string `json:"released_volumes,omitzero"`

	*Guest
	console.Evidence
}

// Guest is where a VM's VMI is. A task that waits returns it, if it may read VMIs.
type Guest struct {
	// The guest's first address that is not link-local, on the network `network_name` if that is given. Empty while there is none. Returned with a wait.
	IPAddress string `json:"ip_address"`
	// All such addresses on any network, those of the first interface first. Returned with a wait.
	IPAddresses []string `json:"ip_addresses"`
	// The node that the guest runs on. Empty while there is none. Returned with a wait.
	Node string `json:"node"`
}

func guestOf(p power.Pair, network string) *Guest {
	guest := &Guest{IPAddresses: []string{}}
	if p.LiveUID() == "" {
		return guest
	}
	guest.IPAddresses = status.Addresses(p.VMI)
	if addresses := status.NetworkAddresses(p.VMI, network); len(addresses) > 0 {
		guest.IPAddress = addresses[0]
	}
	guest.Node = p.VMI.String("status", "nodeName")
	return guest
}

// Shared is what the VMs of a fleet share. Its mirrors take the place of each VM's own first read and
// watches. They may lag: no power action is sent, and no failure reported, on their word alone.
type Shared struct {
	// Turn, if set, is held by the caller. A job lets go of it while it waits, so that others can send their requests.
	Turn sync.Locker
	VMs  *wait.Mirror
	// Selective says that VMs holds only those that match a label selector, and that every job's VM was among them.
	Selective bool
	// VMIs is called only when a job needs them, and always returns the same mirror. So is DataVolumes.
	VMIs func() *wait.Mirror
	// DataVolumes is optional. Without it, a failing import is reported without the importer's error.
	DataVolumes func() *wait.Mirror
	Survey      survey.Survey

	templates sync.Map
}

// Run does one job, and fills in result as far as it gets. shared is nil for a VM that is not part of a fleet.
func Run(ctx context.Context, t *task.Task, job *Job, shared *Shared, result *Result) (err error) {
	for _, warning := range slices.Concat(job.Warnings, job.idle) {
		t.Warn(warning)
	}
	r := &run{Control: NewControl(t, job.Ref, shared), job: job, result: result, survey: surveyOf(shared)}
	defer r.Close()

	if job.State == power.Absent {
		err = r.remove(ctx)
	} else {
		err = r.ensure(ctx)
	}
	// The feeds show that it came to a wait.
	if err != nil && r.feeds != nil {
		result.Evidence = console.Gather(ctx, t, r.lastVM).Evidence
	}
	result.Stored, result.Timing = r.lastVM, t.Timing()
	// A fleet shows no objects, so it is spared the copy.
	if result.Method != "" && shared == nil {
		result.Object = t.Redactor.Object(r.lastVM)
	}
	return err
}

// run is the state of one Run.
type run struct {
	*Control
	job    *Job
	result *Result

	// before is the VM before this task's edit, or nil if there was none.
	before object.Object
	// expansions are VMs, each with what KubeVirt has made of it.
	expansions [][2]object.Object
	placed     *placed
	// earlierMigration is set by the first look at the VMI.
	earlierMigration *string
	// stranded says why the guest is not migrated although KubeVirt is set up to, or the task asks for it.
	stranded string
	survey   *survey.Survey
}
