package vmspec

import (
	"cmp"
	"errors"
	"fmt"

	kubevirtv1 "kubevirt.io/api/core/v1"

	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/virt"
	"virtgo.kubevirt/internal/virt/power"
	"virtgo.kubevirt/internal/virt/schema"
	"virtgo.kubevirt/internal/virt/status"
)

// Request is a task's options, checked and typed. It is never changed, so it is safe for concurrent use.
type Request struct {
	Ref object.Ref
	// State is never Patched: that is Present with EditsOnly.
	State power.State
	// EditsOnly is set when the task may neither create nor start the VM.
	EditsOnly bool
	// Describes is set when the options say what the VM is made of, so that a missing one can be created.
	Describes         bool
	RestartIfRequired bool
	GracePeriod       *int64
	// Template is nil unless the task names one that is still to be read: see OverTemplate.
	Template *TemplateChoice
	// Warnings are about values that were accepted but are probably not what was meant.
	Warnings []string

	wanted Wanted
	// prefix is set when the name was generated.
	prefix string
	// strategy is the run strategy that the task gives, or "".
	strategy  kubevirtv1.VirtualMachineRunStrategy
	keepPower bool
}

// Prepare checks and types a task's options. Its error names every fault in their values at once.
func Prepare(opts Options) (*Request, error) {
	request := &Request{
		State:             cmp.Or(opts.State, power.Present),
		RestartIfRequired: opts.RestartIfRequired,
		GracePeriod:       opts.GracePeriodSeconds,
		keepPower:         opts.KeepPower || opts.Template != "",
	}
	switch request.State {
	case "running":
		request.State = power.Started
	case power.Patched:
		request.State, request.EditsOnly = power.Present, true
	default:
	}
	definition, err := readDefinition(opts.Definition)
	if err != nil {
		return nil, err
	}
	b := builder{describes: definition != nil}
	definition = b.typer.Mapping("definition", schema.VirtualMachine, "", definition)
	if err := request.identify(opts, definition); err != nil {
		return nil, err
	}
	// One task often serves for both states, and what it describes does not matter to a delete.
	if request.State == power.Absent {
		return request, nil
	}

	b.name, b.wanted = request.Ref.Name, Wanted{patch: asPatch(definition), replace: opts.Force}
	b.addMetadata("labels", opts.Labels)
	b.addMetadata("annotations", opts.Annotations)
	b.addDescription(opts)
	if choice := b.chooseTemplate(opts); !request.EditsOnly {
		request.Template = choice
	}
	request.strategy = b.addRunOption(opts, request.State)
	b.checkSwitches(opts, request.State)

	request.wanted, request.Describes, request.Warnings = b.wanted, b.describes && !request.EditsOnly, b.typer.Warnings()
	return request, b.err()
}

func (r *Request) identify(opts Options, definition object.Object) error {
	name, prefix := opts.Name, opts.GenerateName
	if name == "" && prefix == "" {
		name, prefix = definition.Name(), definition.String("metadata", "generateName")
	}
	namespace := cmp.Or(opts.Namespace, definition.Namespace())
	switch {
	case namespace == "":
		return errors.New("missing required arguments: namespace")
	case name == "" && prefix == "":
		return errors.New("one of the following is required: name, generate_name")
	case name == "" && r.State == power.Absent:
		return errors.New("state is absent but all of the following are missing: name")
	case name == "" && r.EditsOnly:
		return errors.New("state is patched but all of the following are missing: name")
	case name == "":
		name, r.prefix = object.GenerateName(prefix), prefix
	}
	r.Ref = virt.VMs.At(cmp.Or(opts.APIVersion, virt.VMs.APIVersion)).Named(namespace, name)
	return r.Ref.Validate()
}

// addRunOption returns the strategy that the task gives, in its options or in its definition.
func (b *builder) addRunOption(opts Options, state power.State) kubevirtv1.VirtualMachineRunStrategy {
	var option string
	switch {
	case opts.Running != nil:
		option = fmt.Sprintf("running: %t", *opts.Running)
		b.lay(*opts.Running, "spec", "running")
	case opts.RunStrategy != "":
		option = "run_strategy: " + opts.RunStrategy
		b.lay(opts.RunStrategy, "spec", "runStrategy")
	}
	patch := b.wanted.patch
	if !hasRunField(patch) {
		// A VM must have one of the two, so null for both can only mean "not given".
		b.wanted.patch = withoutRunFields(patch)
		return ""
	}

	strategy := status.RunStrategy(patch)
	switch {
	case !contradicts(state, strategy):
		return strategy
	case option != "":
		b.fail("state: %s contradicts %s; remove one of the two, or use run_strategy: Manual, under which the state alone decides", state, option)
		return strategy
	default:
		// The state overrides the definition.
		setRunning(patch, state != power.Stopped)
		return status.RunStrategy(patch)
	}
}

// contradicts reports whether reaching the state would rewrite the strategy, so that every run would flip it.
func contradicts(state power.State, strategy kubevirtv1.VirtualMachineRunStrategy) bool {
	switch state {
	case power.Present, power.Absent:
		return false
	case power.Stopped:
		return strategy == kubevirtv1.RunStrategyAlways || strategy == kubevirtv1.RunStrategyOnce
	default:
		return strategy == kubevirtv1.RunStrategyHalted
	}
}

func (b *builder) checkSwitches(opts Options, state power.State) {
	if opts.Force && opts.Spec == nil && opts.Definition == nil {
		b.fail("force replaces the whole spec, so it needs spec or definition (to cut a VM's power, use grace_period_seconds: 0)")
	}
	switch grace := opts.GracePeriodSeconds; {
	case grace == nil:
	case *grace < 0:
		b.fail("grace_period_seconds must be 0 or more, got %d", *grace)
	case *grace > 0 && state == power.Restarted:
		b.fail("KubeVirt takes only grace_period_seconds: 0 for a restart, got %d; remove it, or stop and then start the VM", *grace)
	}
}

// Generated reports whether the name was made up.
func (r *Request) Generated() bool { return r.prefix != "" }

// Replaces reports whether the task replaces the stored spec.
func (r *Request) Replaces() bool { return r.wanted.replace }

// GivesRunning reports whether the task itself sets spec.running.
func (r *Request) GivesRunning() bool { return r.wanted.patch.Get("spec", "running") != nil }

// Halts reports whether the task's run option says that the VM must not run.
func (r *Request) Halts() bool { return r.strategy == kubevirtv1.RunStrategyHalted }

// ExpectsGuest reports whether the task, even with state present, means the VM to run.
func (r *Request) ExpectsGuest() bool {
	return r.strategy == kubevirtv1.RunStrategyAlways || r.StartsUnasked()
}

// StartsUnasked reports whether the task starts a stopped VM only because it describes it.
func (r *Request) StartsUnasked() bool {
	return r.State == power.Present && r.Describes && r.strategy == "" && !r.keepPower
}

// Starts reports whether the task's run option would start the stored VM, which is stopped.
func (r *Request) Starts(stored object.Object) bool {
	switch r.strategy {
	case "", kubevirtv1.RunStrategyHalted, kubevirtv1.RunStrategyManual, status.RunStrategy(stored):
		return false
	default:
		return stored != nil && power.FromStatus(stored).Heading() == power.Stopped
	}
}

// Wanted returns what the task wants of the VM that is stored, or missing, with the run strategy that follows from its power.
func (r *Request) Wanted(stored object.Object) Wanted {
	wanted := r.wanted
	if wanted.patch = wanted.patch.Clone(); stored != nil {
		wanted.template = nil
	}
	switch {
	case stored == nil:
		if r.prefix != "" {
			wanted.patch.Set(r.prefix, "metadata", "generateName")
		}
		switch {
		case r.strategy != "":
		case hasRunField(wanted.template):
			copyRunFields(wanted.patch, wanted.template)
		default:
			wanted.patch.Set(r.State != power.Stopped, "spec", "running")
		}
		strategy := status.RunStrategy(wanted.patch)
		wanted.starts = r.State != power.Stopped && strategy != kubevirtv1.RunStrategyHalted &&
			(r.State != power.Present || strategy != kubevirtv1.RunStrategyManual)
	case r.EditsOnly && r.Starts(stored):
		wanted.patch = withoutRunFields(wanted.patch)
	case r.Halts() && status.Requested(stored, kubevirtv1.StartRequest):
		// KubeVirt would turn Halted into Always. Goal.Halt writes it once the request is gone.
		wanted.patch = withoutRunFields(wanted.patch)
	case r.StartsUnasked() && status.RunStrategy(stored) == kubevirtv1.RunStrategyHalted:
		copyRunFields(wanted.patch, stored)
		setRunning(wanted.patch, true)
	}
	return wanted
}

// HaltPatch returns the run field of a task that Halts, as a merge patch, and otherwise nil.
func (r *Request) HaltPatch() object.Object {
	if !r.Halts() {
		return nil
	}
	patch := r.wanted.patch
	return object.Object{"spec": map[string]any{"running": patch.Get("spec", "running"), "runStrategy": patch.Get("spec", "runStrategy")}}
}

// setRunning switches between Always and Halted in the spelling that vm has, since playbooks read that field.
func setRunning(vm object.Object, running bool) {
	switch {
	case vm.Get("spec", "runStrategy") == nil:
		vm.Set(running, "spec", "running")
	case running:
		vm.Set(string(kubevirtv1.RunStrategyAlways), "spec", "runStrategy")
	default:
		vm.Set(string(kubevirtv1.RunStrategyHalted), "spec", "runStrategy")
	}
}

func hasRunField(vm object.Object) bool {
	return vm.Get("spec", "running") != nil || vm.Get("spec", "runStrategy") != nil
}

func copyRunFields(to, from object.Object) {
	for _, key := range []string{"running", "runStrategy"} {
		if value := from.Get("spec", key); value != nil {
			to.Set(value, "spec", key)
		}
	}
}

func withoutRunFields(patch object.Object) object.Object {
	patch.Remove("spec", "running")
	patch.Remove("spec", "runStrategy")
	return patch
}
