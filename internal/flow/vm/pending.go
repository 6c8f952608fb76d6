package vm

import (
	"cmp"
	"context"
	"slices"

	"virtgo.kubevirt/internal/flow/migration"
	"virtgo.kubevirt/internal/kube/client"
	"virtgo.kubevirt/internal/kube/object"
	"virtgo.kubevirt/internal/phrase"
	"virtgo.kubevirt/internal/virt/live"
	"virtgo.kubevirt/internal/virt/status"
	"virtgo.kubevirt/internal/virt/vmspec"
)

// runningVMI returns the VMI, or nil if there is none or it cannot be read. It reads no more than it has to.
func (r *run) runningVMI(ctx context.Context) object.Object {
	switch {
	case !r.pair.Estimated():
	case r.feeds != nil && r.feeds.vmi.Unavailable() != nil:
		return nil
	case r.shared != nil && r.shared.VMIs().Unavailable() == nil:
		return r.shared.VMIs().Get(r.ref.Namespace, r.ref.Name)
	case r.confirm(ctx) != nil || r.pair.Estimated():
		return nil
	}
	return r.pair.VMI
}

// expand returns a VM with its instancetype and preference applied, or as it is if KubeVirt will not do that.
func (r *run) expand(ctx context.Context, vm object.Object) object.Object {
	if !live.Unexpanded(vm) {
		return vm
	}
	for _, known := range r.expansions {
		if !vmspec.AffectsGuest(known[0], vm) {
			return live.WithExpansion(vm, known[1])
		}
	}
	// A missing instancetype is refused too, and the VM's own condition reports that.
	expanded, err := r.Virt.Expand(ctx, vm)
	if client.IsForbidden(err) && r.CheckMode {
		r.Warnf("restart_required of %s is a guess, since its instancetype and preference cannot be applied "+
			"without the permission to update expand-vm-spec.subresources.kubevirt.io", r.ref)
	}
	r.expansions = append(r.expansions, [2]object.Object{vm, expanded})
	return live.WithExpansion(vm, expanded)
}

// predictRestart tells whether KubeVirt will ask for a restart after an edit.
func (r *run) predictRestart(ctx context.Context, before, after object.Object) bool {
	if !vmspec.AffectsGuest(before, after) {
		return vmspec.RestartRequired(before)
	}
	from, to := r.expand(ctx, before), r.expand(ctx, after)
	if live.Unexpanded(from) || live.Unexpanded(to) {
		from, to = before, after
	}
	return live.PlugsBareNIC(from, after, to) || live.PredictRestart(from, to, r.runningVMI(ctx), r.Cluster(ctx))
}

// compare returns what a guest lacks. Whatever it has to ask the cluster it asks once for each state of the VM.
func (r *run) compare(ctx context.Context, facts live.Facts) (live.Changes, error) {
	stored := facts.VM
	if r.earlierMigration == nil {
		r.earlierMigration = new(live.EndedMigration(facts.VMI))
	}
	facts.EarlierMigration = *r.earlierMigration
	// KubeVirt has passed a new instancetype on to the VMI, unless it has just been given one or says that it has not.
	if facts.Before != nil && vmspec.AffectsGuest(facts.Before, stored) || facts.RestartRequired ||
		stored.Condition("Failure").True() || len(live.Announced(stored, false)) > 0 || len(r.expansions) > 0 {
		facts.VM = r.expand(ctx, stored)
	}
	if facts.Drifted() {
		wanted := live.AsWanted(facts.VM, facts.VMI)
		if last := r.placed; last == nil || !object.Equal(last.vmi, wanted) {
			var earlier object.Object
			if last == nil {
				earlier = facts.Before.Map("spec", "template", "spec")
			}
			fields, err := migration.Misplaced(ctx, r.Task, wanted, earlier)
			if err != nil {
				return nil, err
			}
			r.placed = &placed{wanted, fields}
		}
		facts.Misplaced = r.placed.broken
	}
	return live.Pending(facts), nil
}

// placed is which of a VMI's rules its node breaks.
type placed struct {
	vmi    object.Object
	broken []string
}

// readPending sets pending_changes from the VMI, or from the VM's conditions if that is not to be read or cannot be.
func (r *run) readPending(ctx context.Context, readsVMI bool) error {
	vm := r.pair.VM
	r.result.PendingChanges = live.Announced(vm, r.result.RestartRequired)
	if !readsVMI {
		return nil
	}
	vmi := r.runningVMI(ctx)
	if vmi == nil {
		if r.before != nil {
			r.result.PendingChanges = live.Asked(r.before, vm, r.result.RestartRequired)
		}
		return nil
	}
	changes, err := r.compare(ctx, live.Facts{VM: vm, VMI: vmi, Before: r.before, RestartRequired: r.result.RestartRequired})
	if err == nil {
		r.result.PendingChanges = changes
	}
	return err
}

func (r *run) warnOfPending(ctx context.Context) {
	changes, vm := r.result.PendingChanges, r.pair.VM
	if fields := changes.Needing(live.Restart); fields != nil {
		cause, remedy := "", "state: restarted"
		if r.result.RestartRequired {
			cause, remedy = vm.Condition("RestartRequired").Message, "restart_if_required: true or "+remedy
		} else if slices.ContainsFunc(changes, func(change live.Change) bool { return change.Immovable }) {
			cause = live.Immovable(vm)
		}
		r.Warnf("%s has changes that reach the guest only after a restart: %s%s; use %s", r.ref, phrase.SomeOf(fields), phrase.InBrackets(cause), remedy)
	}
	if fields := changes.Needing(live.Migration); fields != nil {
		remedy := "use migrate_if_required: true or state: restarted"
		if status.Paused(vm) {
			remedy = "it is paused; use migrate_if_required: true with state: started, or state: restarted"
		}
		r.Warnf("%s has changes that reach the guest only after a live migration: %s; %s", r.ref, phrase.SomeOf(fields), cmp.Or(r.stranded, remedy))
	}
	if fields := changes.Needing(live.Hotplug); fields != nil {
		r.Warnf("%s has changes that are not hot-plugged yet: %s; %s", r.ref, phrase.SomeOf(fields), cmp.Or(r.ignoredVolumes(ctx), r.hotplugAdvice()))
	}
}

// ignoredVolumes says why KubeVirt is not going to take up the pending volumes, or returns "".
func (r *run) ignoredVolumes(ctx context.Context) string {
	if !slices.ContainsFunc(r.result.PendingChanges, live.Change.AwaitsVolumeUptake) {
		return ""
	}
	return r.Cluster(ctx).IgnoresVolumes(r.pair.VM)
}

func (r *run) hotplugAdvice() string {
	switch changes := r.result.PendingChanges; {
	case r.Waiting.Wait && !changes.Has(live.Hotplug, false):
		return "KubeVirt is still at it"
	case !r.Waiting.Wait && (r.CheckMode || !changes.Has(live.Hotplug, false)):
		return "a task with wait: true waits while KubeVirt plugs them"
	case slices.ContainsFunc(changes, live.Change.AwaitsVolumeUptake):
		return "KubeVirt plugs a declared volume only under the feature gate DeclarativeHotplugVolumes without HotplugVolumes, " +
			"and once its DataVolume is filled; kubevirt_vm_disk works under either gate"
	default:
		return "the guest's operating system has not taken them up; state: restarted applies them"
	}
}
